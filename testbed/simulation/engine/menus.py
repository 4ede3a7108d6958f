"""A menu is a slate as a viewer and the totals need it, in two flat rows.

Most views get the same slate as everyone else on that video, so a long run makes each video's menu
once, with `make_slate`, and makes a new one only when the session's history bears on it.
"""

from typing import NamedTuple

import numpy as np

from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.compiled import inlined, lean_kernel, uniform
from recommender.policies.candidates import Candidates
from recommender.policies.search import contains
from recommender.slates import SlateBuffer, SlateRules, Viewing, make_slate
from testbed.simulation.viewers.behaviour import Behaviour

# A row of `facts` starts with these sums and means. Three numbers for each slot follow.
SIZE, CACHED, NUDGED, FILLED, RELEVANCE, BASELINE_RELEVANCE = range(6)
NUDGED_SHARE, USUAL_RELEVANCE, _SLOTS = range(6, 9)
_RUNNING_WEIGHT, _SLOT_RELEVANCE, _SLOT_NUDGED, _PER_SLOT = range(4)


class Menus(NamedTuple):
    """A row of `videos` holds the slate and then the baseline, padded with -1."""

    videos: np.ndarray
    facts: np.ndarray


def new_menus(rows: int, slate: int) -> Menus:
    return Menus(
        np.empty((rows, 2 * slate), np.int32),
        np.empty((rows, _SLOTS + _PER_SLOT * slate), np.float32),
    )


@inlined
def write_menu(
    videos: np.ndarray,
    facts: np.ndarray,
    slate: SlateBuffer,
    size: int,
    cached: np.ndarray,
    viewer: Behaviour,
    watched: np.ndarray,
    watched_count: int,
) -> None:
    in_cache, nudged, filled, weights = 0, 0, 0, 0.0
    relevance, baseline = np.float32(0), np.float32(0)
    for place in range(size):
        video, slot = slate.video[place], _SLOTS + _PER_SLOT * place
        weight = viewer.position_weights[place] * (viewer.nudged_odds if slate.nudged[place] else 1)
        if watched_count and contains(watched, watched_count, video):
            weight *= viewer.watched_odds
        weights += weight
        videos[place], videos[size + place] = video, slate.baseline[place]
        facts[slot + _RUNNING_WEIGHT], facts[slot + _SLOT_NUDGED] = weights, slate.nudged[place]
        facts[slot + _SLOT_RELEVANCE] = slate.relevance[place]
        in_cache, nudged = in_cache + cached[video], nudged + slate.nudged[place]
        filled += slate.relevance[place] == 0
        relevance += slate.relevance[place]
        baseline += slate.baseline_relevance[place]
    for place in range(2 * size, len(videos)):
        videos[place] = -1
    facts[SIZE], facts[CACHED], facts[NUDGED], facts[FILLED] = size, in_cache, nudged, filled
    facts[RELEVANCE], facts[BASELINE_RELEVANCE] = relevance, baseline
    facts[NUDGED_SHARE], facts[USUAL_RELEVANCE] = nudged / max(size, 1), baseline / max(size, 1)


@lean_kernel
def write_usual_menus(
    menus: Menus,
    graph: RelatedGraph,
    fill: Fill,
    cached: np.ndarray,
    candidates: Candidates,
    rules: SlateRules,
    viewer: Behaviour,
    slate: SlateBuffer,
) -> None:
    """Each video's menu for a session with no history."""
    unread = fill.reserve
    for video in range(len(cached)):
        viewing = Viewing(video, unread, 0, 0, 0, 0.0)
        size = make_slate(graph, fill, cached, candidates, video, None, rules, viewing, slate)
        write_menu(menus.videos[video], menus.facts[video], slate, size, cached, viewer, unread, 0)


@inlined
def lists_any(videos: np.ndarray, watched: np.ndarray, count: int) -> bool:
    found = False
    for index in range(count):
        found |= contains(videos, len(videos), watched[index])
    return found


@inlined
def click(facts: np.ndarray, size: int, bits: int) -> tuple[int, float, bool]:
    """The place that is clicked, from 0, with its relevance and whether it is nudged."""
    mark, chosen = uniform(bits) * facts[_SLOTS + _PER_SLOT * (size - 1) + _RUNNING_WEIGHT], 0
    for place in range(size - 1):
        chosen += facts[_SLOTS + _PER_SLOT * place + _RUNNING_WEIGHT] <= mark
    slot = _SLOTS + _PER_SLOT * chosen
    return chosen, np.float64(facts[slot + _SLOT_RELEVANCE]), facts[slot + _SLOT_NUDGED] > 0
