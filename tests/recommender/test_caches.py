from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import generate_catalog, graph_from_lists, greedy_cache, paper_cache
from recommender.caches.replacement import empty_cache, request
from recommender.caches.room import Room
from recommender.catalog.catalog import default_cache_size, default_trending_size


def test_paper_cache_takes_trending_then_their_most_viewed_neighbours():
    graph = graph_from_lists([[2, 3, 1], [4], [], [], [5], []])
    views = np.array([1, 1, 5, 9, 7, 100.0])
    assert paper_cache(graph, views, np.array([0, 1]), 4).tolist() == [0, 1, 3, 4]


@given(st.integers(2, 5000))
def test_default_sizes_leave_both_kinds_of_video(videos):
    assert 1 <= default_trending_size(videos) <= default_cache_size(videos) < videos


def test_default_sizes_are_the_papers_on_a_large_catalog():
    assert (default_trending_size(1000), default_cache_size(1000)) == (50, 500)


@pytest.mark.parametrize("kind", ["lru", "lfu"])
@given(requests=st.lists(st.integers(0, 11), max_size=80), size=st.integers(0, 7))
def test_changing_caches_keep_the_most_recent_or_most_frequent(kind, requests, size):
    cache = empty_cache(kind, 12, size)
    counts, last = Counter(), {}
    for clock, video in enumerate(requests):
        request(cache, video)
        counts[video] += kind == "lfu"
        last[video] = clock
        best = sorted(last, key=lambda v: (-counts[v], -last[v]))[:size]
        assert set(np.flatnonzero(cache.cached)) == set(best)


@given(
    requests=st.lists(st.integers(0, 7), max_size=60),
    sizes=st.lists(st.integers(1, 9), min_size=8, max_size=8),
    capacity=st.integers(0, 30),
)
def test_lru_in_bytes_evicts_the_oldest_until_a_video_fits(requests, sizes, capacity):
    cache, kept = empty_cache("lru", 8, Room(capacity, np.array(sizes))), []
    for video in requests:
        request(cache, video)
        if sizes[video] <= capacity:
            kept = [*(other for other in kept if other != video), video]
        while sum(sizes[other] for other in kept) > capacity:
            del kept[0]
        assert np.flatnonzero(cache.cached).tolist() == sorted(kept)


def test_a_video_that_is_too_large_leaves_its_room_to_the_next():
    assert Room(10, np.array([11, 6, 5, 3, 2, 1])).filled_from(np.arange(6)).tolist() == [1, 3, 5]


def test_greedy_cache_is_near_the_best_of_all_caches():
    graph = generate_catalog(14, related=4, seed=3).graph
    demand = np.random.default_rng(0).dirichlet(np.ones(14))
    weights = np.array([0.7, 0.3])

    def hit_ratio(cache):
        found = [len(set(graph.related[graph.list_of(v)]) & set(cache)) for v in range(14)]
        return sum(
            share * weights[:count].sum() for share, count in zip(demand, found, strict=True)
        )

    best = max(map(hit_ratio, combinations(range(14), 3)))
    assert hit_ratio(greedy_cache(graph, demand, 3, weights, depth=1)) >= 0.95 * best
