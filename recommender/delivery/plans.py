"""What the player is told to do to one video."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# A stall this near the end would look like the end of the video.
END_MARGIN_S = 0.25


@dataclass(frozen=True)
class StallPlan:
    """A start-up delay, and stalls as (position in the content in s, length in ms)."""

    startup_ms: int = 0
    stalls: tuple[tuple[float, int], ...] = ()


def fixed_plan(
    duration_s: float, every_s: float = 8, stall_ms: int = 1000, startup_ms: int = 0
) -> StallPlan:
    """The paper's impairment: a stall after each `every_s` of content.

    A video too short for that stalls once, at its midpoint.
    """
    if stall_ms == 0:
        return StallPlan(startup_ms)
    beats = range(1, int(whole_beats(duration_s, every_s)) + 1)
    positions = [beat * every_s for beat in beats] or [duration_s / 2]
    return StallPlan(startup_ms, tuple((round(at_s, 3), stall_ms) for at_s in positions))


def whole_beats(duration_s: ArrayLike, every_s: float) -> np.ndarray:
    """How many times `every_s` of content passes before a video's end."""
    return np.maximum(np.ceil((np.asarray(duration_s) - END_MARGIN_S) / every_s) - 1, 0)
