"""Delivery over emulated links. Every video crosses the viewer's access link, and an uncached one
also the route to its origin."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import PHASE_DRAWS, Sessions, one_session
from recommender.compiled import draw, lean_kernel, uniform
from recommender.delivery.delivery import Delivery, Ladder, Viewing
from recommender.delivery.estimates import QosEstimates, qos_estimates
from recommender.delivery.networks import Routes, access_of, route_of
from recommender.delivery.sampling import Sampler, fifths
from recommender.quality.star_map import TYPICAL_DURATION_S
from recommender.streaming.links import NO_LINK, Links
from recommender.streaming.plans import PlaybackPlan
from recommender.streaming.player import Player
from recommender.streaming.state import REQUEST, segments_in
from recommender.streaming.streamer import OwnRule, Streamer, new_requests

# Views that are played to estimate a typical video, and to compare each kind of video with it.
TYPICAL_SAMPLE, KIND_SAMPLE = 1000, 60
# A smaller difference between two videos is within the sample's noise.
KEPT_STEP = 0.05


class SegmentSizes(NamedTuple):
    """`kbps` has a row for each segment: every rung's size over the segment's length.

    Video v takes `rows[v]` of them in turn, from `first_row[v]`. The first `shared_rows` serve
    all the videos that have none of their own.
    """

    kbps: np.ndarray
    first_row: np.ndarray
    rows: np.ndarray
    shared_rows: int

    def total_kbps(self, top_rung: int | np.ndarray) -> np.ndarray:
        """For each video, the mean over its rows of the sum of its rungs up to this one."""
        totals = np.pad(self.kbps.cumsum(axis=1).cumsum(axis=0), ((1, 0), (0, 0)))
        first, end = self.first_row, self.first_row + self.rows
        return (totals[end, top_rung] - totals[first, top_rung]) / self.rows


def nominal_sizes(player: Player, videos: int) -> SegmentSizes:
    rows = np.zeros(videos, np.int32), np.ones(videos, np.int32)
    return SegmentSizes(np.array([player.bitrates_kbps]), *rows, 1)


def stored_bytes(
    player: Player, sizes: SegmentSizes, source_px: np.ndarray, duration_s: np.ndarray
) -> np.ndarray:
    """Each video in all the rungs that it has."""
    heights_px, places = np.unique(source_px, return_inverse=True)
    top = np.array([len(player.rungs(height_px)) - 1 for height_px in heights_px.tolist()])[places]
    return np.ceil(sizes.total_kbps(top) * duration_s * 1000 / 8).astype(np.int64)


def ladder_of(player: Player, source_px: int, lowered_px: int, duration_s: float) -> Ladder:
    count = segments_in.py_func(duration_s, player.segment_s)
    cuts_s = tuple(round(n * player.segment_s, 3) for n in range(count))
    return Ladder(tuple(player.rungs(source_px, lowered_px)), cuts_s)


@dataclass(frozen=True)
class EmulatedDelivery(Delivery):
    """`origin` has a link for each route. With no `access` links, that side has no limit."""

    player: Player
    sizes: SegmentSizes
    routes: Routes
    origin: Links
    access: Links
    own_rule: OwnRule | None = None

    def play(self, sessions: Sessions) -> np.ndarray:
        requests = self._requests(sessions.now, sessions.step)
        playback = self._streamer.play(requests, self.access, self.origin)
        if not self.player.adapts:
            playback["mean_height_px"] = playback["top_height_px"] = 0
            playback["height_px"] = self.lowered_px[sessions.now["video"]] * ~sessions.now["cached"]
        return playback

    def plan(self, viewing: Viewing) -> PlaybackPlan:
        now = one_session(viewing.video, seed=viewing.seed, network=viewing.network).now
        now["cached"] = viewing.cached
        request = self._requests(now, viewing.step)
        request["duration_s"] = viewing.duration_s
        return self._streamer.plan(request, self.access, self.origin)[0]

    @property
    def switches_quality(self) -> bool:
        return self.player.adapts

    @cached_property
    def built_in(self) -> Delivery:
        return replace(self, own_rule=None) if self.own_rule else self

    def ladder(self, video: int, cached: bool) -> Ladder | None:
        if not self.player.adapts:
            return None
        source_px, lowered_px = self._heights_of(video)
        duration_s = float(self.assumed_duration_s[video])
        return ladder_of(self.player, source_px, 0 if cached else lowered_px, duration_s)

    @cached_property
    def expected(self) -> QosEstimates:
        """Any viewer may have any of the study's access links, and any route be like any other."""
        typical = np.array([self.sampler.request] * 2)
        uncached, cached = self._sampled(typical, np.array([False, True]), TYPICAL_SAMPLE)
        stars = fifths(np.array([cached, uncached]))
        most_kept = 4 / max(stars.max() - 1, 1e-3)
        return qos_estimates(stars, np.minimum(self._kept(), most_kept), self.routes)

    def expected_by_route(self, kbps: np.ndarray, response_time_s: np.ndarray) -> QosEstimates:
        """Each route has a row of equally likely throughputs, and of response times."""
        by_route, usual = self.sampler.over_steady_routes(kbps, response_time_s), self.expected
        cached = usual.stars[:1] if by_route.shape[1] > 1 else usual.stars[:1].mean(keepdims=True)
        most_kept = 4 / max(by_route.max() - 1, cached.max() - 1, 1e-3)
        return qos_estimates(
            np.r_[cached, by_route], np.minimum(usual.kept, most_kept), self.routes
        )

    @cached_property
    def sampler(self) -> Sampler:
        """For a typical video: of the median length, the commonest height and the shared sizes."""
        known = self.duration_s[~np.isnan(self.duration_s)]
        duration_s = float(np.median(known)) if len(known) else TYPICAL_DURATION_S
        [request] = new_requests(1, duration_s, self.sizes.shared_rows)
        request["ladder"] = np.bincount(self._heights[1][1]).argmax()
        return Sampler(self._streamer, self.access, request)

    def _kept(self) -> np.ndarray:
        """Each video's stars above one as a share of a typical video's, over the same links.

        Only its ladder and its sizes count. Length makes a difference of hundredths of a star, for
        which the min rule would give up relevance and steer everyone to long videos.
        """
        typical, shares = np.array([self.sampler.request]), []
        # Videos whose sizes are within a step of each other are played as one.
        heft = self.sizes.total_kbps(self.sizes.kbps.shape[1] - 1)
        size_steps = np.round(np.log(heft / heft.min()) / KEPT_STEP).astype(np.int64)
        for cached, videos in enumerate(self._videos):
            kinds = videos["ladder"] << 32 | size_steps
            _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
            requests = np.r_[videos[firsts], typical]
            requests["duration_s"] = typical["duration_s"]
            stars = self._sampled(requests, np.full(len(requests), cached), KIND_SAMPLE)
            above_one = stars.mean(axis=1) - 1 + 1e-3
            shares.append(above_one[places] / above_one[-1])
        return np.round(np.array(shares) / KEPT_STEP) * KEPT_STEP

    def _sampled(self, requests: np.ndarray, cached: np.ndarray, count: int) -> np.ndarray:
        routes = np.linspace(0, len(self.origin.response_time_s), count, endpoint=False).astype(int)
        crossed = np.where(cached[:, None], NO_LINK, routes)
        return self.sampler.qos(requests, self.origin, crossed)

    def _requests(self, now: np.ndarray, step: int) -> np.ndarray:
        requests, accesses = np.empty(len(now), REQUEST), len(self.access.response_time_s)
        _request(self._videos, self.routes, accesses, now, step, requests)
        return requests

    @cached_property
    def _videos(self) -> np.ndarray:
        """Every video's REQUEST without its links: uncached, and then cached."""
        table = np.zeros((2, len(self.duration_s)), REQUEST)
        table["duration_s"], table["ladder"] = self.assumed_duration_s, self._heights[1]
        table["first_row"], table["rows"] = self.sizes.first_row, self.sizes.rows
        return table

    @cached_property
    def _streamer(self) -> Streamer:
        return Streamer(self.player, self.judge, self._heights[0], self.sizes.kbps, self.own_rule)


@lean_kernel
def _request(
    videos: np.ndarray,
    routes: Routes,
    accesses: int,
    now: np.ndarray,
    step: int,
    requests: np.ndarray,
) -> None:
    for index in range(len(now)):
        session = now[index]
        requests[index] = videos[np.uint8(session["cached"]), session["video"]]
        own, phases = requests[index], draw(session["seed"], PHASE_DRAWS + step)
        own["origin_phase"], own["access_phase"] = uniform(phases), uniform(phases >> 32)
        own["access"] = access_of(session["seed"], accesses) if accesses else NO_LINK
        route = route_of(routes, session["network"], session["video"])
        own["origin"] = NO_LINK if session["cached"] else route
