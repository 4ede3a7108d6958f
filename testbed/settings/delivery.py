"""Settings of the playback that a study lays down for uncached videos."""

from itertools import pairwise
from typing import Annotated, Literal, NotRequired

from pydantic import AfterValidator, Field, with_config
from typing_extensions import TypedDict

from recommender.delivery.scripts import Script
from testbed.settings.section import STRICT, Section, setting

MOST_SCRIPTED = 1000
# Every spell must hold a few frames.
SHORTEST_SPELL_S = 0.25
_Position = Annotated[float, Field(ge=0, le=86_400)]


@with_config(STRICT)
class ScriptedStall(TypedDict):
    at_s: _Position
    stall_ms: Annotated[int, Field(ge=50, le=60_000)]


@with_config(STRICT)
class ScriptedQuality(TypedDict):
    from_s: _Position
    to_s: _Position
    height_px: Annotated[int, Field(ge=32, le=4320)]
    kbps: NotRequired[Annotated[float, Field(ge=10, le=1e6)]]


def _in_order(stalls: list[ScriptedStall]) -> list[ScriptedStall]:
    stalls = sorted(stalls, key=lambda stall: stall["at_s"])
    if stalls and stalls[0]["at_s"] < SHORTEST_SPELL_S:
        raise ValueError("a wait at the very start is startup_ms")
    _keep_apart([stall["at_s"] for stall in stalls])
    return stalls


def _in_turn(quality: list[ScriptedQuality]) -> list[ScriptedQuality]:
    quality = sorted(quality, key=lambda spell: spell["from_s"])
    if any(spell["to_s"] <= spell["from_s"] for spell in quality):
        raise ValueError("to_s must come after from_s")
    for one, other in pairwise(quality):
        if one["to_s"] > other["from_s"]:
            raise ValueError(f"two entries overlap at {other['from_s']:g} s")
    _keep_apart(sorted({0, *(at_s for one in quality for at_s in (one["from_s"], one["to_s"]))}))
    return quality


def _keep_apart(times_s: list[float]) -> None:
    for one, other in pairwise(times_s):
        if round(other - one, 3) < SHORTEST_SPELL_S:
            raise ValueError(f"{one:g} s and {other:g} s must be {SHORTEST_SPELL_S:g} s apart")


Stalls = Annotated[list[ScriptedStall], Field(max_length=MOST_SCRIPTED), AfterValidator(_in_order)]
Quality = Annotated[
    list[ScriptedQuality], Field(max_length=MOST_SCRIPTED), AfterValidator(_in_turn)
]
SCRIPT_KEYS = {"stalls": ScriptedStall.__annotations__, "quality": ScriptedQuality.__annotations__}
EXAMPLE_STALLS = [{"at_s": 5, "stall_ms": 2000}]
EXAMPLE_QUALITY = [{"from_s": 10, "to_s": 20, "height_px": 240}]


class DeliverySettings(Section):
    stall_every_s: float = setting(
        8.0, "An uncached video stalls after this much content, again and again.", ge=0.5
    )
    stall_ms: int = setting(1000, "Length of each stall; 0 for none.", ge=0, le=60_000)
    startup_ms: int = setting(0, "Start-up delay of an uncached video.", ge=0, le=60_000)
    height_px: int | None = setting(
        None,
        "Show uncached videos at this lower resolution. For your own files only.",
        example=240,
        ge=32,
        le=2160,
    )
    stalls: Stalls | None = setting(
        None, "Stalls at given times, in place of the beat.", example=EXAMPLE_STALLS
    )
    quality: Quality | None = setting(
        None,
        "Drops in quality at given times, in place of the beat. Each may also have kbps. For your "
        "own files only.",
        example=EXAMPLE_QUALITY,
    )
    device: Literal["desktop", "tablet", "phone"] = setting(
        "desktop", "The screen on which the qoe policy and simulated viewers judge a picture."
    )
    quality_model: str | None = setting(
        None,
        "A model from `fit-quality`, which turns playback into stars. By default qosrec's own.",
        example="quality.json",
    )
    stars_from: str | None = setting(
        None,
        "A viewer model from `calibrate`, whose level and slope the qoe policy uses to expect qos "
        "ratings. By default those of the paper's viewers.",
        example="viewers.json",
    )

    @property
    def script(self) -> Script:
        stalls = tuple((round(one["at_s"], 3), one["stall_ms"]) for one in self.stalls or ())
        quality = tuple(
            (round(one["from_s"], 3), round(one["to_s"], 3), one["height_px"], one.get("kbps", 0.0))
            for one in self.quality or ()
        )
        beat = self.stall_every_s, self.stall_ms, self.startup_ms
        return Script(*beat, None if self.stalls is None else stalls, quality)
