"""What tops up a related list that is too short for a slate. Nothing here sees a cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recommender.catalog.graph import RelatedGraph, empty_graph, graph_of_rows
from recommender.catalog.reach import reconnect
from recommender.catalog.search import Search, contains, forget, insert_ranked, new_search, spread
from recommender.compiled import inlined, kernel

# Lists are filled this far past a slate, to stand in for videos that a session has watched.
STAND_INS = 10
# Entries read from one list, so that a video which thousands link to costs no more than another.
WIDTH = 50


class Fill(NamedTuple):
    """`lists` holds what follows each short related list. A session that excludes even those
    videos gets `reserve`, which holds the whole catalog."""

    lists: RelatedGraph
    reserve: np.ndarray


class _Rows(NamedTuple):
    """Row r is the list of video[r] while it is filled: its first length[r] entries are set."""

    video: np.ndarray
    entries: np.ndarray
    relevance: np.ndarray
    length: np.ndarray


def fill_for(
    graph: RelatedGraph,
    trending: ArrayLike = (),
    slate: int = 5,
    *,
    weak: RelatedGraph | None = None,
    groups: Sequence[np.ndarray] = (),
    own: np.ndarray | None = None,
) -> Fill:
    """Fill each short list from the nearest videos.

    The evidence is, in order: a second hop, a link back, further hops either way, an entry in
    `weak`, a shared label in each of `groups` (below 0 for none), and none at all. Only the first
    carries relevance. Videos marked in `own` come before all others. Then a video that nothing
    leads to from `trending` takes a slot that can be spared.
    """
    own = np.ones(graph.size, bool) if own is None else own
    rng = np.random.default_rng(0)
    order = rng.permutation(graph.size).astype(np.int32)
    order = order[np.argsort(~own[order], kind="stable")]
    members, length, listed = order[: own.sum()], slate + STAND_INS, np.diff(graph.start)
    # Where a region has videos enough, only a related list leads out of it.
    can_be_met = own | (len(members) < enough_videos(slate))
    can_be_met[graph.related] = True
    short = np.flatnonzero((listed < length) & can_be_met)
    shape = (len(short), length)
    rows = _Rows(short, np.full(shape, -1, np.int32), np.zeros(shape, np.float32), listed[short])
    if len(short):
        back = _links_back(graph, own, short, order)
        weak = empty_graph(graph.size) if weak is None else weak
        _add_nearest(rows, graph, back, weak, own, new_search(graph, 2, WIDTH))
        # Scattered steps spread a list over a large pool, and the run after them uses a small one.
        steps = np.r_[rng.integers(2**31, size=length), np.arange(2 * length)]
        alike = np.zeros(graph.size, np.int32)
        for labels in (*groups, alike):
            _add_from_pool(rows, labels, members, steps)
        _add_from_pool(rows, alike, order, steps)
    added = (np.arange(length) >= listed[short, None]) & (rows.entries >= 0)
    video = np.repeat(short, added.sum(axis=1))
    lists = graph_of_rows(graph.size, video, rows.entries[added], rows.relevance[added])
    if (listed[short] < slate).any():
        starts = np.array(trending, np.int32)
        reconnect(graph, lists, slate, starts if len(starts) else order[:1], members)
    return Fill(lists, order)


def enough_videos(slate: int) -> int:
    """A region with this many videos of its own can fill every list from them."""
    return slate + STAND_INS + 1


def filled_graph(graph: RelatedGraph, fill: Fill, slate: int) -> RelatedGraph:
    """The graph with each short list filled to a slate's length, for policies to search."""
    video, lists = fill.lists.sources(), fill.lists
    shown = np.diff(graph.start)[video] + np.arange(len(video)) - lists.start[video] < slate
    if not shown.any():
        return graph
    return graph_of_rows(
        graph.size,
        np.r_[graph.sources(), video[shown]],
        np.r_[graph.related, lists.related[shown]],
        np.r_[graph.relevance, lists.relevance[shown]],
    )


def _links_back(
    graph: RelatedGraph, own: np.ndarray, short: np.ndarray, order: np.ndarray
) -> RelatedGraph:
    """For each video of `short`, those of `own` that list it, best first and then in `order`."""
    source = graph.sources()
    edges = np.flatnonzero(own[source] & np.isin(graph.related, short, kind="table"))
    edges = edges[np.lexsort((np.argsort(order)[source[edges]], -graph.relevance[edges]))]
    return graph_of_rows(graph.size, graph.related[edges], source[edges], graph.relevance[edges])


@inlined
def _add(rows: _Rows, row: int, other: int, relevance: float) -> None:
    count = rows.length[row]
    is_new = other != rows.video[row] and not contains(rows.entries[row], count, other)
    if is_new and count < rows.entries.shape[1]:
        rows.entries[row, count], rows.relevance[row, count] = other, relevance
        rows.length[row] += 1


@inlined
def _add_list(rows: _Rows, row: int, graph: RelatedGraph, video: int, own: np.ndarray) -> None:
    for edge in range(graph.start[video], min(graph.start[video + 1], graph.start[video] + WIDTH)):
        if own[graph.related[edge]]:
            _add(rows, row, graph.related[edge], 0.0)


@kernel
def _add_nearest(
    rows: _Rows,
    graph: RelatedGraph,
    back: RelatedGraph,
    weak: RelatedGraph,
    own: np.ndarray,
    search: Search,
) -> None:
    length = rows.entries.shape[1]
    nearest, product = np.empty(length, np.int32), np.empty(length, np.float32)
    for row, video in enumerate(rows.video):
        for place in range(rows.length[row]):
            rows.entries[row, place] = graph.related[graph.start[video] + place]
        reached, found = spread(graph, video, search), 0
        for other in search.queue[:reached]:
            if own[other]:
                found = insert_ranked(nearest, product, found, other, search.best[other])
        forget(search, reached)
        for index in range(found):
            _add(rows, row, nearest[index], product[index])
        _add_list(rows, row, back, video, own)
        # The row is its own queue, in a breadth-first search that follows links both ways.
        head = 0
        while head < rows.length[row] < length:
            _add_list(rows, row, graph, rows.entries[row, head], own)
            _add_list(rows, row, back, rows.entries[row, head], own)
            head += 1
        _add_list(rows, row, weak, video, own)


def _add_from_pool(rows: _Rows, labels: np.ndarray, pool: np.ndarray, steps: np.ndarray) -> None:
    """Videos of `pool` with the row's label. They stand in a ring, and each row takes those at the
    same steps from its own place, so all are taken equally often."""
    pool = pool[labels[pool] >= 0]
    pool = pool[np.argsort(labels[pool], kind="stable")]
    first, end = (np.searchsorted(labels[pool], labels[rows.video], s) for s in ("left", "right"))
    place = np.arange(len(labels))
    place[pool] = np.arange(len(pool))
    _add_at_steps(rows, pool, first, end - first, place[rows.video], steps)


@kernel
def _add_at_steps(
    rows: _Rows,
    pool: np.ndarray,
    first: np.ndarray,
    size: np.ndarray,
    place: np.ndarray,
    steps: np.ndarray,
) -> None:
    for row in np.flatnonzero(size):
        for step in steps:
            if rows.length[row] == rows.entries.shape[1]:
                break
            _add(rows, row, pool[first[row] + (place[row] + step) % size[row]], 0.0)
