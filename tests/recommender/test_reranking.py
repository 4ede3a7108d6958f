from types import SimpleNamespace

import numpy as np
import pytest

from recommender import (
    Player,
    Qoe,
    QoeModel,
    Recommender,
    RecommenderError,
    graph_from_edges,
    rerank,
)


def order(ranked):
    return "".join(item.item for item in ranked)


def test_the_min_rule_breaks_ties_by_interest_and_a_fitted_model_can_replace_it():
    interest, qos = [5, 3, 4, 2.9], [2, 4, 3, 5]
    assert order(rerank("abcd", interest, qos)) == "cbda"
    mostly_qos = QoeModel(3, 0.1, 0.1, (1, 2, 3, 4))
    assert order(rerank("abcd", interest, qos, rule=mostly_qos)) == "dbca"


def test_an_uncertain_throughput_ranks_below_a_sure_one():
    sure = {"rt": np.full(2, 0.1), "tp": np.full(2, 1200.0)}
    bounds = {"tp_low": np.array([300.0, 1150]), "tp_high": np.array([5000.0, 1250])}
    player = Player(bitrate_kbps=1000)
    assert order(rerank("ab", [4, 3.9], SimpleNamespace(**sure), player=player)) == "ab"
    assert order(rerank("ab", [4, 3.9], SimpleNamespace(**sure, **bounds), player=player)) == "ba"


@pytest.mark.parametrize(
    ("interest", "qos", "message"),
    [([0.2], [3], "interest must be in stars"), ([3], [3, 4], "1 candidates have 2 values of qos")],
)
def test_scores_that_do_not_fit_are_refused(interest, qos, message):
    with pytest.raises(RecommenderError, match=message):
        rerank("a", interest, qos)


def test_a_bored_participant_is_offered_the_relevant_video_over_the_smooth_one():
    graph = graph_from_edges(3, [0, 0], [1, 2], [1.0, 0.2])
    recommender = Recommender.build(Qoe(), graph, [2], slate=2)
    first, second = recommender.slate(0)
    assert (first.video, second.video) == (2, 1)
    assert (first.estimated_qos, first.score, second.score) == pytest.approx(
        (4.31, 3.2, 1.87), abs=1e-3
    )
    assert recommender.slate(0, rated=[(1.0, 1)] * 4)[0].video == 1
