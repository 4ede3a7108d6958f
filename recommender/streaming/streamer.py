"""A player, made ready to stream any number of requests."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recommender.quality.star_map import Judge
from recommender.streaming.abr.mpc import HORIZON, STAGE
from recommender.streaming.abr.own_rule import play_by
from recommender.streaming.abr.rules import buffer_levels, rule_of
from recommender.streaming.links import NO_LINK, Links
from recommender.streaming.plans import PLAYBACK, PlaybackPlan, Spell, spells_of
from recommender.streaming.player import Player
from recommender.streaming.playing import SEGMENT, play_all
from recommender.streaming.state import REQUEST, STREAM, Ladders, Setup, segments_in

# Gives a researcher's rule, ready to be called until the context ends.
OwnRule = Callable[[], AbstractContextManager[Any]]
_NO_LOG = np.zeros(0, SEGMENT)


@dataclass(frozen=True)
class Streamer:
    """There is a ladder for each (source_px, lowered_px) of `heights`. `sizes_kbps` is as in Setup,
    and by default one row of nominal sizes. `own_rule` replaces the player's."""

    player: Player
    judge: Judge
    heights: Sequence[tuple[int, int]] = ((0, 0),)
    sizes_kbps: np.ndarray | None = field(default=None, repr=False)
    own_rule: OwnRule | None = None

    def play(
        self, requests: np.ndarray, access: Links, origin: Links, log: np.ndarray = _NO_LOG
    ) -> np.ndarray:
        """A PLAYBACK for each REQUEST."""
        playback, rule = np.zeros(len(requests), PLAYBACK), self.player.abr
        if self.own_rule or callable(rule):
            with self.own_rule() if self.own_rule else nullcontext(rule) as function:
                assert callable(function)
                play_by(function, self._setup, (access, origin), requests, log, playback)
        else:
            room = np.zeros(2, STREAM), np.zeros(HORIZON, STAGE)
            play_all(self._setup, access, origin, requests, *room, log, playback)
        return playback

    def plan(
        self, request: np.ndarray, access: Links, origin: Links
    ) -> tuple[PlaybackPlan, np.ndarray]:
        """The plan of one request, and a SEGMENT for each of its segments."""
        player, (duration_s, ladder) = self.player, request[["duration_s", "ladder"]].item()
        log = np.zeros(segments_in.py_func(duration_s, player.segment_s), SEGMENT)
        [played] = self.play(request, access, origin, log)
        starts_s = [round(n * player.segment_s, 3) for n in range(len(log))]
        startup_ms, *waits_ms = log["wait_ms"].tolist()
        stalls = tuple(wait for wait in zip(starts_s[1:], waits_ms, strict=True) if wait[1])
        rungs, picked = player.rungs(*self.heights[ladder]), log["rung"].tolist()
        quality = [Spell(at_s, *rungs[rung]) for at_s, rung in zip(starts_s, picked, strict=True)]
        spells = spells_of(quality) if player.adapts else ()
        return PlaybackPlan(startup_ms, stalls, spells).summed_up(played), log

    @cached_property
    def _setup(self) -> Setup:
        player, kbps = self.player, np.array(self.player.bitrates_kbps)
        own = np.zeros((3, len(self.heights), len(kbps)))
        counts = np.zeros(len(self.heights), np.int64)
        top_px = np.array([player.rungs(source_px)[-1][0] for source_px, _ in self.heights])
        for ladder, (source_px, lowered_px) in enumerate(self.heights):
            height_px, own_kbps = np.array(player.rungs(source_px, lowered_px)).T
            # With one rung the file itself is shown, and the bitrate only loads the link.
            picture = self.judge.picture(height_px, own_kbps * player.adapts, source_px)
            counts[ladder] = len(own_kbps)
            own[:, ladder, : len(own_kbps)] = height_px, picture, buffer_levels(player, own_kbps)
        first = np.minimum(max((kbps <= player.first_kbps).sum(), 1), counts) - 1
        return Setup(
            rule_of(player),
            float(player.segment_s),
            float(player.buffer_s),
            float(player.max_stall_s),
            player.request_ms / 1000,
            Ladders(kbps, counts, first, top_px, *own),
            kbps[None] if self.sizes_kbps is None else np.ascontiguousarray(self.sizes_kbps, float),
            self.judge.model,
        )


def new_requests(count: int, duration_s: float, rows: int = 1) -> np.ndarray:
    """For the first ladder and the first rows of sizes, over no link yet."""
    requests = np.zeros(count, REQUEST)
    requests["duration_s"], requests["rows"] = duration_s, rows
    requests["access"] = requests["origin"] = NO_LINK
    return requests
