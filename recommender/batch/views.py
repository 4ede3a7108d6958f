"""Sessions as a researcher's own classes see them: plain objects, with videos as their ids."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class View(NamedTuple):
    """One video that a participant watched. The manual's "Extending qosrec" describes each field.

    The playback is the plan for the whole video, which the site and the simulator share.
    """

    step: int
    video: str
    cached: bool
    origin: str
    position: int | None
    nudged: bool
    relevance: float | None
    probability: float | None
    duration_s: float | None
    startup_ms: int
    stalls: int
    stall_ms: int
    height_px: int | None
    watched_s: float
    interest: int | None
    qos: int | None
    qor: int | None
    qoe: int | None
    slate: tuple[str, ...]
    clicked: str | None
    region: str
    network: str | None
    answers: Mapping[str, str | None]
    kbps: int | None = None
    switches: int = 0
    playback_stars: float | None = None


@dataclass(slots=True)
class Participant:
    """`probability` is what the policy attached to the video being watched. `traits` belongs to
    a researcher's viewers."""

    region: str
    network: str | None = None
    answers: Mapping[str, str | None] = field(default_factory=dict)
    history: tuple[View, ...] = ()
    probability: float | None = None
    traits: dict[str, Any] = field(default_factory=dict)
