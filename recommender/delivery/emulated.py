"""Delivery over emulated networks: the buffer model decides an uncached video's waits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.batch.sessions import PHASE_DRAWS, Sessions
from recommender.compiled import draw, inlined, lean_kernel, uniform
from recommender.delivery.buffer import Player, network_plan, play, waits_by_route
from recommender.delivery.delivery import Delivery, QosEstimates
from recommender.delivery.networks import Links, Routes, route_of
from recommender.delivery.plans import PLAYBACK, StallPlan
from recommender.delivery.stars import StarMap, impairment, qos_stars, typical_duration_s

_NO_WAITS = np.zeros(0, np.int64)
_ROUTES_SAMPLED = 10_000
_QUINTILE_MIDPOINTS = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class EmulatedDelivery(Delivery):
    player: Player
    routes: Routes
    links: Links

    def play(self, sessions: Sessions) -> np.ndarray:
        playback = np.zeros(sessions.count, PLAYBACK)
        videos = self.assumed_duration_s, self.height_px, self.picture
        network = self.player, self.routes, self.links
        _play(*network, *videos, self.star_map, sessions.now, sessions.step, _NO_WAITS, playback)
        return playback

    def stall_plan(
        self, video: int, duration_s: float, *, network: int = 0, seed: int = 0, step: int = 1
    ) -> StallPlan:
        route = route_of(self.routes, network, video)
        return network_plan(self.player, self.links, route, duration_s, _phase(seed, step))

    @cached_property
    def by_cache_state(self) -> QosEstimates:
        """Any route may be like any of the study's."""
        duration_s, links = typical_duration_s(self.duration_s), self.links
        every = max(len(links.response_time_s) // _ROUTES_SAMPLED, 1)
        startups, stalls = waits_by_route(self.player, links, duration_s, every).T / duration_s
        each = qos_stars(self.star_map, stalls / 1000, startups / 1000)
        stars = np.quantile(each, _QUINTILE_MIDPOINTS)[None].astype(np.float32)
        return QosEstimates(self.star_map.best, stars, self.picture, self.routes)


@inlined
def _phase(seed: int, step: int) -> float:
    """Where in its trace a view begins."""
    return uniform(draw(seed, PHASE_DRAWS + step))


@lean_kernel
def _play(
    player: Player,
    routes: Routes,
    links: Links,
    durations_s: np.ndarray,
    heights_px: np.ndarray,
    picture: np.ndarray,
    star_map: StarMap,
    now: np.ndarray,
    step: int,
    no_waits: np.ndarray,
    playback: np.ndarray,
) -> None:
    for index in range(len(now)):
        session, own = now[index], playback[index]
        video = session["video"]
        duration_s = own["duration_s"] = durations_s[video]
        if not session["cached"]:
            route, phase = (
                route_of(routes, session["network"], video),
                _phase(session["seed"], step),
            )
            startup_ms, stalls, stall_ms = play(player, links, route, phase, duration_s, no_waits)
            own["startup_ms"], own["stalls"], own["stall_ms"] = startup_ms, stalls, stall_ms
            own["height_px"], per_ms = heights_px[video], 0.001 / duration_s
            own["impairment"] = impairment(
                star_map, stall_ms * per_ms, startup_ms * per_ms, picture[video]
            )
