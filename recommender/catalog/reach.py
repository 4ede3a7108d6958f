"""Which videos the baselines lead to, and how filled slots are made to lead to the rest."""

from typing import NamedTuple

import numpy as np

from recommender.catalog.graph import RelatedGraph
from recommender.compiled import inlined, kernel


def within_reach(graph: RelatedGraph, starts: np.ndarray, slate: int, clicks: int) -> np.ndarray:
    """Marks the videos that up to `clicks` clicks on the top `slate` of each list lead to."""
    reached = np.zeros(graph.size, bool)
    reached[starts] = True
    newest = np.flatnonzero(reached)
    for _ in range(clicks):
        shown = graph.heads(newest, slate)
        newest = np.unique(shown[~reached[shown]])
        reached[newest] = True
    return reached


class _Tour(NamedTuple):
    """The videos reached so far, in order. A filled slot is free if its video was reached before
    the slot was: `free` marks these, and `free_slots` counts them for each video."""

    reached: np.ndarray
    videos: np.ndarray
    free: np.ndarray
    free_slots: np.ndarray


@kernel
def reconnect(
    graph: RelatedGraph, fill: RelatedGraph, slate: int, starts: np.ndarray, wanted: np.ndarray
) -> None:
    """Change `fill` so that baselines lead from `starts` to every video of `wanted`, as far as
    filled slots can be spared. Where every list is shorter than a slate, they always can."""
    size = len(graph.start) - 1
    tour = _Tour(
        np.zeros(size, np.bool_),
        np.empty(size + 1, np.int32),
        np.zeros(len(fill.related), np.bool_),
        np.zeros(size, np.int32),
    )
    count = 0
    for video in starts:
        count = _reach(tour, count, video)
    count = _follow(tour, graph, fill, slate, 0, count)
    # Hosts take turns, so that each gives up its last slot before any gives up two.
    hosts, turn = list(tour.videos[:count]), 0
    for missed in wanted:
        if tour.reached[missed]:
            continue
        host = _first_host(tour, graph, missed)
        host = host if host >= 0 else _first_host(tour, fill, missed)
        while host < 0 and turn < len(hosts):
            if tour.free_slots[hosts[turn]]:
                host = hosts[turn]
                hosts.append(hosts[turn])
            turn += 1
        if host < 0:
            return
        _give_slot(tour, fill, host, missed)
        before, count = count, _follow(tour, graph, fill, slate, count, _reach(tour, count, missed))
        hosts.extend(tour.videos[before:count])


@inlined
def _reach(tour: _Tour, count: int, video: int) -> int:
    tour.videos[count], is_new = video, not tour.reached[video]
    tour.reached[video] = True
    return count + is_new


@inlined
def _follow(
    tour: _Tour, graph: RelatedGraph, fill: RelatedGraph, slate: int, first: int, count: int
) -> int:
    """Reach all that the tour's videos from `first` on lead to. Related entries go before filled
    ones, which leaves as many of those free as it can."""
    by_related, by_fill = first, first
    while by_fill < count:
        video = tour.videos[by_related if by_related < count else by_fill]
        listed = min(graph.start[video + 1] - graph.start[video], slate)
        if by_related < count:
            for edge in range(graph.start[video], graph.start[video] + listed):
                count = _reach(tour, count, graph.related[edge])
            by_related += 1
        else:
            end = min(fill.start[video + 1], fill.start[video] + slate - listed)
            for slot in range(fill.start[video], end):
                tour.free[slot] = tour.reached[fill.related[slot]]
                tour.free_slots[video] += tour.free[slot]
                count = _reach(tour, count, fill.related[slot])
            by_fill += 1
    return count


@inlined
def _give_slot(tour: _Tour, fill: RelatedGraph, host: int, video: int) -> None:
    """Put `video` in the host's last free slot. If it stood lower in the list, the two swap."""
    slot, relevance = fill.start[host + 1] - 1, np.float32(0)
    while not tour.free[slot]:
        slot -= 1
    for lower in range(slot + 1, fill.start[host + 1]):
        if fill.related[lower] == video:
            relevance = fill.relevance[lower]
            fill.related[lower], fill.relevance[lower] = fill.related[slot], fill.relevance[slot]
    fill.related[slot], fill.relevance[slot], tour.free[slot] = video, relevance, False
    tour.free_slots[host] -= 1


@inlined
def _first_host(tour: _Tour, lists: RelatedGraph, video: int) -> int:
    """The first entry in the video's own list that has a free slot, or -1."""
    for edge in range(lists.start[video], lists.start[video + 1]):
        if tour.free_slots[lists.related[edge]]:
            return lists.related[edge]
    return -1
