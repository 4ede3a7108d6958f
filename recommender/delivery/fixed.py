"""The paper's delivery: an uncached video stalls on a fixed beat."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.compiled import lean_kernel
from recommender.delivery.delivery import Delivery, QosEstimates
from recommender.delivery.networks import single_routes
from recommender.delivery.plans import END_MARGIN_S, PLAYBACK, StallPlan
from recommender.delivery.stars import StarMap, impairments


@dataclass(frozen=True)
class Beat:
    """A stall after each `every_s` of content. A shorter video stalls once, at its midpoint."""

    every_s: float = 8
    stall_ms: int = 1000
    startup_ms: int = 0

    @property
    def stall_ratio(self) -> float:
        """A beat is rated at this, whatever the video's length, as it was in the paper."""
        return self.stall_ms / 1000 / self.every_s

    def stalls(self, duration_s: Any) -> Any:
        """How many a video has, or each of an array of them."""
        beats = np.ceil((duration_s - END_MARGIN_S) / self.every_s) - 1
        return np.maximum(beats, 1).astype(int) * (self.stall_ms > 0)

    def plan(self, duration_s: float) -> StallPlan:
        gap_s = self.every_s if duration_s - END_MARGIN_S > self.every_s else duration_s / 2
        positions = (round(gap_s * (n + 1), 3) for n in range(self.stalls(duration_s)))
        return StallPlan(self.startup_ms, tuple((at_s, self.stall_ms) for at_s in positions))


def fixed_plan(
    duration_s: float, every_s: float = 8, stall_ms: int = 1000, startup_ms: int = 0
) -> StallPlan:
    return Beat(every_s, stall_ms, startup_ms).plan(duration_s)


@dataclass(frozen=True)
class FixedDelivery(Delivery):
    beat: Beat = field(default_factory=Beat)

    def play(self, sessions: Sessions) -> np.ndarray:
        playback = np.empty(sessions.count, PLAYBACK)
        _look_up(self._uncached, sessions.now, playback)
        return playback

    def stall_plan(
        self, video: int, duration_s: float, *, network: int = 0, seed: int = 0, step: int = 1
    ) -> StallPlan:
        return self.beat.plan(duration_s)

    @cached_property
    def by_cache_state(self) -> QosEstimates:
        best, kept = self.star_map.best, 1 - self._uncached["impairment"]
        stars = np.full((1, 1), best, np.float32)
        return QosEstimates(best, stars, kept, single_routes(1, 0), float(kept.max()))

    @cached_property
    def _uncached(self) -> np.ndarray:
        beat, duration_s = self.beat, self.assumed_duration_s
        table = np.empty(len(duration_s), PLAYBACK)
        table["duration_s"], table["height_px"] = duration_s, self.height_px
        table["startup_ms"], table["stalls"] = beat.startup_ms, beat.stalls(duration_s)
        table["stall_ms"] = beat.stalls(duration_s) * beat.stall_ms
        ratios = beat.stall_ratio, beat.startup_ms / 1000 / duration_s
        table["impairment"] = impairments(self.star_map, *ratios, self.picture)
        return table


def papers_delivery(videos: int) -> FixedDelivery:
    """1 s after every 8 s, for videos of unknown length."""
    unlowered = np.zeros(videos, np.int32), np.ones(videos, np.float32)
    return FixedDelivery(np.full(videos, np.nan), *unlowered, StarMap())


@lean_kernel
def _look_up(uncached: np.ndarray, now: np.ndarray, playback: np.ndarray) -> None:
    for index in range(len(now)):
        own, missed, miss = playback[index], uncached[now[index]["video"]], 1 - now[index]["cached"]
        own["duration_s"], own["impairment"] = missed["duration_s"], miss * missed["impairment"]
        own["stalls"], own["stall_ms"] = miss * missed["stalls"], miss * missed["stall_ms"]
        own["startup_ms"], own["height_px"] = (
            miss * missed["startup_ms"],
            miss * missed["height_px"],
        )
