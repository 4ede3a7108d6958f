"""Caches that are chosen once. Each rule returns the indices of as many videos as `size` holds."""

import heapq
from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import Sessions, mark_cached
from recommender.caches.room import Room, room_of
from recommender.catalog.catalog import most_viewed
from recommender.catalog.filling import Fill, fill_for, filled_graph
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.search import forget, new_search, spread
from recommender.demand import Demand, session_demand
from recommender.policies.bfs import Bfs
from recommender.recommending import Recommender

# The greedy cache plans for this many of the most watched videos, which bounds its memory.
GREEDY_SOURCES = 5000
GREEDY_ROUNDS = 4


class StaticCache(NamedTuple):
    is_cached: np.ndarray

    def serve(self, sessions: Sessions) -> None:
        mark_cached(self.is_cached, sessions.now)


def paper_cache(
    graph: RelatedGraph, views: np.ndarray, trending: np.ndarray, size: int | Room, width: int = 50
) -> np.ndarray:
    """The trending videos, then the most viewed among the first `width` related to each."""
    lists = [graph.related[graph.list_of(video)][:width] for video in trending]
    neighbours = np.setdiff1d(np.concatenate([trending, *lists]), trending)
    return room_of(size).filled_from(np.concatenate([trending, most_viewed(views, neighbours)]))


def popular_cache(views: np.ndarray, size: int | Room, own: np.ndarray | None = None) -> np.ndarray:
    """The most viewed videos, with those marked in `own` before all others."""
    ranked = most_viewed(views)
    ranked = ranked if own is None else ranked[np.argsort(~own[ranked], kind="stable")]
    return room_of(size).filled_from(ranked)


def greedy_cache(
    graph: RelatedGraph,
    demand: np.ndarray,
    size: int | Room,
    slot_weights: np.ndarray,
    depth: int = 2,
    width: int = 50,
) -> np.ndarray:
    """The cache C that serves a nudger: lazy greedy on sum_i p_i sum_{n <= |C & L_i|} v_n.

    p is the demand, L_i what the search reaches from i, and v the slots' click weights, which
    must not rise. Returns diminish, so the result is within 1 - 1/e of the best. Where videos
    differ in size it goes by gain for each byte, which has no such guarantee.
    """
    from scipy import sparse

    sources = np.argsort(-demand, kind="stable")[: min(GREEDY_SOURCES, np.count_nonzero(demand))]
    search = new_search(graph, depth, width)
    reach = []
    for source in sources:
        count = spread(graph, source, search)
        reach.append(np.sort(search.queue[:count]))
        forget(search, count)
    start = np.cumsum([0, *map(len, reach)])
    reached_from = sparse.csr_array(
        (np.ones(start[-1], bool), np.concatenate(reach), start), shape=(len(sources), graph.size)
    ).tocsc()
    weight, next_slot = demand[sources], np.append(slot_weights, 0)
    filled = np.zeros(len(sources), int)

    def served(video: int) -> np.ndarray:
        return reached_from.indices[reached_from.indptr[video] : reached_from.indptr[video + 1]]

    room = room_of(size)
    sizes, left = room.sizes_of(np.arange(graph.size)), room.capacity
    first_gain, smallest = (reached_from.T @ weight) * next_slot[0] / sizes, sizes.min()
    # Ties, and the space that is left once nothing gains, go to the videos in most demand.
    heap = list(zip(-first_gain, -demand, range(graph.size), strict=True))
    heapq.heapify(heap)
    chosen: list[int] = []
    while heap and left >= smallest:
        _, tie, video = heapq.heappop(heap)
        if sizes[video] > left:
            continue
        rows = served(video)
        entry = (-(weight[rows] @ next_slot[filled[rows]]) / sizes[video], tie, video)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            chosen.append(video)
            left -= sizes[video]
            filled[rows] = np.minimum(filled[rows] + 1, len(slot_weights))
    return np.array(chosen, int)


def nudger_cache(
    graph: RelatedGraph,
    start: np.ndarray,
    trending: np.ndarray,
    size: int | Room,
    slate: int = 5,
    views: int = 5,
    width: int = 50,
    fill: Fill | None = None,
) -> np.ndarray:
    """The greedy cache for BFS, in sessions that begin with chances `start` and click uniformly.

    Nudging moves demand towards the cache, so the choice is repeated on the demand seen so far,
    and the round with the best exact hit ratio wins.
    """
    slots, fill = np.ones(slate), fill or fill_for(graph, trending, slate)
    filled = filled_graph(graph, fill, slate)

    def played(cached: np.ndarray) -> Demand:
        nudger = Recommender.build(
            Bfs(width=width), filled, cached, slate=slate, views=0, fill=fill
        )
        return session_demand(nudger, start, np.ones(views), slots)

    demand, rounds = played(np.zeros(0, int)).views, []
    for _ in range(GREEDY_ROUNDS):
        cached = greedy_cache(filled, demand, size, slots, width=width)
        outcome = played(cached)
        rounds.append((outcome.hits, cached))
        demand = demand + outcome.views
    return max(rounds, key=lambda result: result[0])[1]
