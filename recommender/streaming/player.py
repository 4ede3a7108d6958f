"""The emulated player's settings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from recommender.errors import RecommenderError
from recommender.quality.star_map import TYPICAL_HEIGHT_PX

RULES = ("buffer", "rate", "bola", "mpc")
DEFAULT_RULE = "bola"
# The bitrates of Mao et al. (2017), as (height_px, kbps).
DEFAULT_LADDER = ((240, 300), (360, 750), (480, 1200), (720, 1850), (720, 2850), (1080, 4300))
MAX_RUNGS = 12
Rung = tuple[int, float]


@dataclass(frozen=True)
class Player:
    """It fetches one segment at a time, and starts once it has the first.

    `abr` picks each segment's rung of the `ladder`: one of RULES, or a function of a PlayerState.
    The rules start on the highest rung up to `first_kbps`. With `bitrate_kbps` there is one rung.
    No wait exceeds `max_stall_s`, so that a dead link cannot trap a participant. `request_ms` is
    added to each fetch while traces stand still, as in Pensieve's simulator.
    """

    bitrate_kbps: float | None = None
    segment_s: float = 4.0
    buffer_s: float = 30.0
    max_stall_s: float = 10.0
    abr: str | Callable[[Any], int] = DEFAULT_RULE
    ladder: Sequence[Sequence[float]] = DEFAULT_LADDER
    first_kbps: float = 750.0
    request_ms: float = 0.0

    def __post_init__(self) -> None:
        bitrate_kbps = 1 if self.bitrate_kbps is None else self.bitrate_kbps
        if not all(value > 0 for value in (bitrate_kbps, self.segment_s, self.max_stall_s)):
            raise RecommenderError("bitrate_kbps, segment_s and max_stall_s must be above 0")
        if not self.buffer_s >= self.segment_s:
            raise RecommenderError("buffer_s must be at least segment_s")
        if not 0 <= self.request_ms < math.inf:
            raise RecommenderError("request_ms must be 0 or more")
        if not (callable(self.abr) or self.abr in RULES):
            raise RecommenderError(f"abr is {', '.join(RULES)} or a function, not {self.abr!r}")
        if not 1 <= len(self.ladder) <= MAX_RUNGS or not all(map(_is_rung, self.ladder)):
            raise RecommenderError(
                f"a ladder has 1 to {MAX_RUNGS} rungs, each a height of 32 to 4320 px and a "
                "bitrate of 10 to 1,000,000 kbps, as in [360, 750]"
            )
        if not all(low[0] <= high[0] and low[1] < high[1] for low, high in pairwise(self.ladder)):
            raise RecommenderError("a ladder's bitrates must rise, and its heights must not fall")

    @property
    def adapts(self) -> bool:
        return self.bitrate_kbps is None

    @property
    def bitrates_kbps(self) -> list[float]:
        return (
            [float(self.bitrate_kbps)] if self.bitrate_kbps else [float(r[1]) for r in self.ladder]
        )

    def rungs(self, source_px: int = 0, lowered_px: int = 0) -> list[Rung]:
        """Those that a video has, if its own height is `source_px` and it may show `lowered_px`.

        None is enlarged: the first rung that is too tall has the video's own height, and is the
        last. A height of 0 is unknown, or no limit.
        """
        if self.bitrate_kbps:
            return [(lowered_px or source_px or TYPICAL_HEIGHT_PX, float(self.bitrate_kbps))]
        limit_px = (lowered_px or source_px) // 2 * 2 or math.inf
        ladder = [(int(height_px) // 2 * 2, float(kbps)) for height_px, kbps in self.ladder]
        kept = [rung for rung in ladder if rung[0] <= limit_px]
        if len(kept) < len(ladder) and (not kept or kept[-1][0] < limit_px):
            kept.append((int(limit_px), ladder[len(kept)][1]))
        return kept


def _is_rung(rung: Sequence[float]) -> bool:
    return len(rung) == 2 and 32 <= rung[0] <= 4320 and 10 <= rung[1] <= 1e6
