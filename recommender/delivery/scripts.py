"""Playback that a researcher lays down, whatever the network: the paper's beat, or a script."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recommender.streaming.plans import END_MARGIN_S, PlaybackPlan, Spell, spells_of


@dataclass(frozen=True)
class Script:
    """By default a beat: a stall after each `every_s` of content, or one at the midpoint of a
    shorter video. It gives way to `stalls`, as (position_s, length_ms), and to `quality`, as
    (from_s, to_s, height_px, kbps) with 0 for any bitrate. Both are in order.
    """

    every_s: float = 8
    stall_ms: int = 1000
    startup_ms: int = 0
    stalls: tuple[tuple[float, int], ...] | None = None
    quality: tuple[tuple[float, float, int, float], ...] = ()

    @property
    def is_beat(self) -> bool:
        return self.stalls is None and not self.quality and self.stall_ms > 0

    def stalls_in(self, duration_s: Any) -> Any:
        """How many a video has, or each of an array of them."""
        if self.is_beat:
            return np.maximum(np.ceil((duration_s - END_MARGIN_S) / self.every_s) - 1, 1).astype(
                int
            )
        return np.searchsorted([at_s for at_s, _ in self.stalls or ()], duration_s - END_MARGIN_S)

    def stall_ms_in(self, duration_s: np.ndarray) -> np.ndarray:
        if self.is_beat:
            return self.stalls_in(duration_s) * self.stall_ms
        return np.cumsum([0, *(ms for _, ms in self.stalls or ())])[self.stalls_in(duration_s)]

    def waits(self, duration_s: float) -> PlaybackPlan:
        count = self.stalls_in(duration_s)
        if not self.is_beat:
            return PlaybackPlan(self.startup_ms, (self.stalls or ())[:count])
        gap_s = self.every_s if duration_s - END_MARGIN_S > self.every_s else duration_s / 2
        positions = (round(gap_s * (n + 1), 3) for n in range(count))
        return PlaybackPlan(self.startup_ms, tuple((at_s, self.stall_ms) for at_s in positions))

    def spells(self, usual_px: int, source_px: int) -> tuple[Spell, ...]:
        """For a video of any length, which shows `usual_px` wherever the script says nothing."""
        parts = {0.0: (usual_px // 2 * 2, 0.0)}
        for from_s, to_s, height_px, kbps in self.quality:
            parts[float(from_s)] = min(height_px, source_px) // 2 * 2, float(kbps)
            parts[float(to_s)] = usual_px // 2 * 2, 0.0
        return spells_of([Spell(start_s, *quality) for start_s, quality in parts.items()])


def fixed_plan(
    duration_s: float, every_s: float = 8, stall_ms: int = 1000, startup_ms: int = 0
) -> PlaybackPlan:
    return Script(every_s, stall_ms, startup_ms).waits(duration_s)
