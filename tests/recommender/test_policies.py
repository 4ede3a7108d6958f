from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import (
    Bfs,
    Custom,
    CustomClass,
    Myopic,
    Optimal,
    Recommender,
    RecommenderError,
    Related,
    generate_catalog,
    graph_from_edges,
    graph_from_lists,
    least_miss_ratio,
    session_demand,
)
from recommender.policies.built_in import BUILT_IN
from recommender.policies.least_misses import expected_misses


def cached_first(video, context):
    return sorted(context.related(video), key=lambda other: other not in context.cached)


class AtRandom:
    def recommend(self, video, context):
        return context.random.choices(list(context.videos), k=6)


def build(name, graph, cached, **options):
    ids = [str(index) for index in range(graph.size)]
    policy = {
        **{name: policy() for name, policy in BUILT_IN.items()},
        "deep bfs": Bfs(depth=4, width=2),
        "low floor": Myopic(floor=0.7),
        "deep optimal": Optimal(floor=0.7, depth=2),
        "custom": Custom(cached_first, ids, np.array([0])),
        "class": CustomClass(AtRandom, ids),
    }[name]
    return Recommender.build(policy, graph, cached, **options)


def videos(slate):
    return [slot.video for slot in slate]


@st.composite
def states(draw):
    size = draw(st.integers(1, 14))
    video = st.integers(0, size - 1)
    return {
        "lists": draw(st.lists(st.lists(video, max_size=8), min_size=size, max_size=size)),
        "cached": draw(st.lists(video, unique=True)),
        "video": draw(video),
        "watched": draw(st.lists(video, unique=True, max_size=4)),
        "slate": draw(st.integers(1, 6)),
        "seed": draw(st.integers(0, 2**62)),
    }


@pytest.mark.parametrize(
    "name", [*BUILT_IN, "deep bfs", "low floor", "deep optimal", "custom", "class"]
)
@given(state=states(), cap=st.integers(0, 6), shuffle=st.booleans())
def test_every_policy_keeps_the_contract(name, state, cap, shuffle):
    graph = graph_from_lists(state["lists"])
    video, watched = state["video"], state["watched"]
    recommender = build(
        name, graph, state["cached"], slate=state["slate"], max_nudged=cap, shuffle=shuffle
    )
    slate = recommender.slate(video, watched, seed=state["seed"])
    plain = build("related", graph, [], slate=state["slate"]).slate(video, watched)

    allowed = set(range(graph.size)) - {video, *watched}
    assert len(slate) == len(set(videos(slate))) == min(state["slate"], len(allowed))
    assert set(videos(slate)) <= allowed
    assert [slot.baseline for slot in slate] == videos(plain)
    assert all(slot.nudged == (slot.video not in videos(plain)) for slot in slate)
    assert sum(slot.nudged for slot in slate) <= cap
    assert all(0 <= slot.relevance <= 1 for slot in slate)
    assert slate == recommender.slate(video, watched, seed=state["seed"])


@given(state=states(), depth=st.integers(1, 3), width=st.integers(1, 8))
def test_bfs_matches_a_plain_search(state, depth, width):
    graph = graph_from_lists(state["lists"])
    recommender = Recommender.build(Bfs(depth, width), graph, state["cached"], slate=state["slate"])
    filled = recommender.regional.filled
    lists = [filled.related[filled.list_of(video)].tolist() for video in range(graph.size)]
    video, order, level = state["video"], [], [state["video"]]
    for _ in range(depth):
        level = [other for parent in level for other in lists[parent][:width]]
        order += level
    slate = recommender.slate(video, state["watched"])
    ranked = [v for v in order if v in state["cached"]] + [slot.baseline for slot in slate]
    expected = [v for v in dict.fromkeys(ranked) if v not in (video, *state["watched"])]
    assert videos(slate) == expected[: state["slate"]]


def test_relevance_over_two_hops_is_the_largest_product():
    graph = graph_from_edges(5, [0, 0, 1, 2, 1], [1, 2, 3, 3, 2], [0.9, 0.5, 0.2, 0.8, 1.0])
    slate = Recommender.build(Bfs(), graph, [3], trending=[4], slate=4).slate(0)
    assert videos(slate) == [3, 1, 2, 4]
    assert [slot.relevance for slot in slate] == pytest.approx([0.4, 0.9, 0.5, 0])


def test_shuffling_puts_a_video_in_every_position_equally_often():
    graph = graph_from_lists([[1, 2, 3, 4], [], [], [], []])
    recommender = Recommender.build(Bfs(), graph, [4], slate=3, shuffle=True)
    places = [videos(recommender.slate(0, seed=seed)).index(4) for seed in range(1500)]
    assert np.bincount(places) == pytest.approx([500] * 3, abs=60)


def test_myopic_meets_its_floor_exactly_by_drawing_lots():
    graph = graph_from_edges(4, [0, 0, 0], [1, 2, 3], [1.0, 0.8, 0.4])
    recommender = Recommender.build(Myopic(floor=0.85), graph, [3], slate=2)
    slates = [recommender.slate(0, seed=seed) for seed in range(2000)]
    # 0.85 x 1.8 = 1.53 lies between {1, 3} at 1.4 and {1, 2} at 1.8.
    assert np.mean([3 in videos(slate) for slate in slates]) == pytest.approx(0.675, abs=0.03)
    assert all(1 in videos(slate) for slate in slates)


@pytest.mark.parametrize(("seed", "floor", "depth"), [(0, 0.8, 1), (1, 0.6, 2), (2, 0.95, 1)])
def test_policy_iteration_agrees_with_the_linear_program(seed, floor, depth):
    graph = generate_catalog(60, related=10, seed=seed).graph
    policy = Optimal(floor=floor, depth=depth, width=10, follow=0.8)
    cached = np.random.default_rng(seed).choice(60, 8, replace=False)
    start = np.full(60, 1 / 60)

    def miss_ratio(recommender):
        miss, after = 1.0 - recommender.regional.is_cached, recommender.table.after
        shares = recommender.policy.shares(recommender.regional, recommender.rules, after)
        return 0.2 * start @ expected_misses(shares, after, miss, 0.8, miss)

    optimal = Recommender.build(policy, graph, cached, slate=3)
    myopic = Recommender.build(Myopic(floor, depth, 10), graph, cached, slate=3)
    least = least_miss_ratio(optimal, start)
    assert miss_ratio(optimal) == pytest.approx(least, abs=1e-6)
    assert least < miss_ratio(myopic)


def test_exact_demand_on_a_case_worked_by_hand():
    graph = graph_from_lists([[1, 2], [0, 2], [0, 1]])
    recommender = Recommender.build(Related(), graph, [2], slate=2)
    demand = session_demand(recommender, np.array([1.0, 0, 0]), np.ones(3), np.array([3, 1]))
    # Step 2 is video 2 with chance 1/4; step 3 with chance 3/4 x 1/4.
    assert (demand.clicks, demand.hits) == pytest.approx((2, 1 / 4 + 3 / 16))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda *_: ["zz"], "returned 'zz' for video '0'"), (lambda *_: 1 / 0, "ZeroDivisionError")],
)
def test_a_faulty_custom_policy_is_named(function, message):
    policy = Custom(function, ["0", "1"], np.array([0]))
    with pytest.raises(RecommenderError, match=message):
        Recommender.build(policy, graph_from_lists([[1], [0]]), [])


def test_a_boolean_mask_caches_the_videos_that_it_marks():
    graph, mask = graph_from_lists([[1, 2, 3], [], [], []]), np.array([False, False, False, True])
    for cached in (mask, mask.tolist(), {3}):
        assert videos(Recommender.build(Bfs(), graph, cached, slate=1).slate(0)) == [3]
    for cached in (mask[1:], [4], [-1], [0.5], ["3"]):
        with pytest.raises(RecommenderError, match="a mask of 4 booleans"):
            Recommender.build(Bfs(), graph, cached)


@given(seed=st.integers(0, 99), width=st.sampled_from([3, 63, 64, 90]))
def test_bfs_on_a_changing_cache_finds_what_it_would_on_a_fixed_one(seed, width):
    graph, rng = generate_catalog(300, related=80, seed=1).graph, np.random.default_rng(seed)
    fixed, is_cached = Recommender.build(Bfs(width=width), graph, []), np.zeros(300, bool)
    changing = replace(fixed, regional=fixed.regional.following(is_cached))
    for _ in range(3):
        is_cached[:] = rng.random(300) < 0.02
        listed = graph.related[graph.list_of(seed)][:width].tolist()
        found = [v for v in listed + graph.heads(np.array(listed), width).tolist() if is_cached[v]]
        expected = [v for v in dict.fromkeys(found) if v not in (seed, 7)][:5]
        assert videos(changing.slate(seed, [7]))[: len(expected)] == expected
