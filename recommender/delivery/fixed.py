"""The paper's delivery: a cached video is flawless, and an uncached one follows a script."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.compiled import lean_kernel
from recommender.delivery.delivery import Delivery, Ladder, Viewing
from recommender.delivery.estimates import QosEstimates, qos_estimates
from recommender.delivery.networks import single_routes
from recommender.delivery.scripts import Script
from recommender.quality.model import picture_factors, stars_of, waits_factors
from recommender.quality.star_map import TYPICAL_DURATION_S, TYPICAL_HEIGHT_PX, Judge
from recommender.streaming.plans import END_MARGIN_S, PLAYBACK, PlaybackPlan, Spell

# A long spell is cut into pieces of about this, so that a browser can load it as it goes.
PIECE_S = 4.0


@dataclass(frozen=True)
class FixedDelivery(Delivery):
    """A beat is rated as on a video of typical length. The paper's viewers, to whom the simulated
    ones are fitted, rated the beat itself, on videos whose lengths were not recorded."""

    script: Script = field(default_factory=Script)

    def play(self, sessions: Sessions) -> np.ndarray:
        playback = np.empty(sessions.count, PLAYBACK)
        _look_up(self._playback, sessions.now, playback)
        return playback

    def plan(self, viewing: Viewing) -> PlaybackPlan:
        video, duration_s = viewing.video, viewing.duration_s
        played = self._playback[int(viewing.cached), video]
        if viewing.cached:
            return PlaybackPlan().summed_up(played)
        if duration_s != played["duration_s"]:
            [played] = self._uncached(self._heights_of(video), np.array([duration_s], float))
        waits = self.script.waits(duration_s)
        return replace(waits, quality=self._quality(video, duration_s)).summed_up(played)

    @property
    def switches_quality(self) -> bool:
        return bool(self.script.quality)

    def ladder(self, video: int, cached: bool) -> Ladder | None:
        duration_s = float(self.assumed_duration_s[video])
        if cached or not (quality := self._quality(video, duration_s)):
            return None
        starts_s = [spell.start_s for spell in quality]
        cuts_s = (
            np.linspace(start_s, end_s, max(round((end_s - start_s) / PIECE_S), 1), endpoint=False)
            for start_s, end_s in zip(starts_s, [*starts_s[1:], duration_s], strict=True)
        )
        rungs = sorted({(spell.height_px, spell.kbps) for spell in quality})
        return Ladder(tuple(rungs), tuple(np.concatenate(list(cuts_s)).round(3).tolist()))

    @cached_property
    def expected(self) -> QosEstimates:
        level = self.judge.star_map.level
        kept = 1 - self.judge.star_map.impairment(self.judge.model.best - self._playback["stars"])
        kept[1] = 1
        return qos_estimates(np.full((2, 1), level), kept, single_routes(1, 0))

    def _quality(self, video: int, duration_s: float) -> tuple[Spell, ...]:
        if not self.script.quality:
            return ()
        spells = self._spells(*self._heights_of(video))
        return spells[: _spells_in(spells, duration_s)]

    def _spells(self, source_px: int, lowered_px: int) -> tuple[Spell, ...]:
        source_px = source_px or TYPICAL_HEIGHT_PX
        return self.script.spells(lowered_px or source_px, source_px)

    @cached_property
    def _playback(self) -> np.ndarray:
        """Every video's: uncached, and then cached."""
        duration_s, (heights, places) = self.assumed_duration_s, self._heights
        table = np.zeros((2, len(duration_s)), PLAYBACK)
        table[1]["duration_s"], table[1]["stars"] = duration_s, self.judge.model.best
        for place in np.unique(places[0]):
            own = places[0] == place
            table[0, own] = self._uncached(heights[place], duration_s[own])
        return table

    def _uncached(self, heights: tuple[int, int], duration_s: np.ndarray) -> np.ndarray:
        """A PLAYBACK for each length of a video with this source_px and lowered_px."""
        script, model, played = self.script, self.judge.model, np.zeros(len(duration_s), PLAYBACK)
        played["duration_s"], played["startup_ms"] = duration_s, script.startup_ms
        played["stalls"] = script.stalls_in(duration_s)
        played["stall_ms"] = script.stall_ms_in(duration_s)
        spells, source_px = self._spells(*heights), heights[0] // 2 * 2
        start_s, height_px, kbps = np.array(spells, float).T.copy()
        counts = _spells_in(spells, duration_s)
        scores = self.judge.picture(height_px, kbps, source_px)
        picture = picture_factors(model, start_s, scores, _from_0(counts), duration_s)
        played["stars"] = stars_of.py_func(model, picture, self._waits_factors(duration_s))
        if not script.quality:
            played["height_px"] = heights[1]
            return played
        last = played["switches"] = counts - 1
        lines = np.cumsum([0.0, *(np.diff(start_s) * height_px[:-1])])[last]
        lines += (duration_s - start_s[last]) * height_px[last]
        played["mean_height_px"] = np.round(lines / duration_s)
        played["top_height_px"] = source_px or TYPICAL_HEIGHT_PX
        return played

    def _waits_factors(self, duration_s: np.ndarray) -> np.ndarray:
        script = self.script
        rated_s = np.array([TYPICAL_DURATION_S]) if script.is_beat else duration_s
        stalls = np.array(script.waits(rated_s.max()).stalls, float).reshape(-1, 2) / [1, 1000]
        startup_s = np.full(len(rated_s), script.startup_ms / 1000)
        spans = _from_0(script.stalls_in(rated_s))
        return waits_factors(self.judge.model, startup_s, stalls, spans, rated_s)


def _spells_in(spells: tuple[Spell, ...], duration_s: float | np.ndarray) -> np.ndarray:
    starts_s = [spell.start_s for spell in spells]
    return np.maximum(np.searchsorted(starts_s, duration_s - END_MARGIN_S), 1)


def _from_0(counts: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros_like(counts), counts])


def papers_delivery(videos: int) -> FixedDelivery:
    """1 s after every 8 s, for videos of unknown length."""
    no_heights = np.zeros(videos, np.int32)
    return FixedDelivery(np.full(videos, np.nan), no_heights, no_heights, Judge())


@lean_kernel
def _look_up(table: np.ndarray, now: np.ndarray, playback: np.ndarray) -> None:
    for index in range(len(now)):
        playback[index] = table[np.uint8(now[index]["cached"]), now[index]["video"]]
