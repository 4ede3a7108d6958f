import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Bfs, Myopic, Recommender, Related, graph_from_edges, graph_from_lists
from recommender.catalog.reach import within_reach


@st.composite
def sparse_lists(draw, longest):
    size = draw(st.integers(1, 40))
    entries = st.lists(st.integers(0, size - 1), max_size=longest)
    return draw(st.lists(entries, min_size=size, max_size=size))


def baseline(recommender, video):
    return [slot.baseline for slot in recommender.slate(video)]


def test_evidence_is_used_nearest_first():
    # 0 lists 1, which lists 2 and 3. 4 links back to 0, and 5 is a third hop.
    graph = graph_from_edges(30, [0, 1, 1, 4, 3], [1, 2, 3, 0, 5], [0.8, 0.25, 0.5, 1, 1])
    slate = Recommender.build(Related(), graph, [], trending=range(30), slate=6).slate(0)
    assert [slot.video for slot in slate][:5] == [1, 3, 2, 4, 5]
    assert [slot.relevance for slot in slate] == pytest.approx([0.8, 0.4, 0.2, 0, 0, 0])


@given(data=st.data(), slate=st.integers(1, 5))
def test_short_lists_leave_no_video_unreachable(data, slate):
    graph = graph_from_lists(data.draw(sparse_lists(slate - 1)))
    start = data.draw(st.integers(0, graph.size - 1))
    recommender = Recommender.build(Related(), graph, [], trending=[start], slate=slate)
    met = [start]
    for video in met:
        met += [other for other in baseline(recommender, video) if other not in met]
    assert len(met) == graph.size
    assert within_reach(recommender.regional.filled, np.array([start]), slate, graph.size).all()


@given(lists=sparse_lists(7), data=st.data())
def test_filling_follows_the_list_and_ignores_the_cache(lists, data):
    graph = graph_from_lists(lists)
    cached = data.draw(st.lists(st.integers(0, graph.size - 1)))
    plain, nudger = Recommender.build(Related(), graph, []), Recommender.build(Bfs(), graph, cached)
    for video in range(graph.size):
        shown, listed = baseline(plain, video), graph.related[graph.list_of(video)][:5].tolist()
        assert shown == baseline(nudger, video)
        assert shown[: len(listed)] == listed
        assert len(set(shown) - {video}) == min(5, graph.size - 1)


@pytest.mark.parametrize("policy", [Bfs(), Myopic(depth=2)])
@given(lists=sparse_lists(4))
def test_a_filler_has_one_relevance_under_every_policy(policy, lists):
    graph = graph_from_lists(lists)
    recommender = Recommender.build(policy, graph, range(0, graph.size, 2))
    for video in range(graph.size):
        slate = recommender.slate(video)
        usual = {slot.baseline: slot.baseline_relevance for slot in slate}
        assert all(slot.relevance == usual[slot.video] for slot in slate if not slot.nudged)


def test_a_video_found_through_unrelated_filling_is_unrelated():
    recommender = Recommender.build(Bfs(), graph_from_lists([[]] * 24), range(6))
    slots = [slot for video in range(24) for slot in recommender.slate(video)]
    assert any(slot.nudged for slot in slots)
    assert {slot.relevance for slot in slots} == {0}


def test_videos_with_no_list_get_different_fillers():
    recommender = Recommender.build(Related(), graph_from_lists([[]] * 500), [])
    assert len({frozenset(baseline(recommender, video)) for video in range(500)}) == 500


def test_a_slate_is_full_however_many_videos_are_excluded():
    recommender = Recommender.build(Bfs(), graph_from_lists([[]] * 200), range(50))
    slate = recommender.slate(0, excluded=range(195))
    assert {slot.video for slot in slate} == set(range(195, 200))
