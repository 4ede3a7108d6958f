from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender import Qoe, QoeModel, Recommender, Related, generate_catalog
from recommender.batch.slates import relevance_kept
from recommender.delivery.fixed import FixedDelivery
from recommender.delivery.scripts import Script
from recommender.quality.star_map import Judge

RULES = ["min", "qos", "interest", QoeModel(0.17, 0.3, 0.53, (1, 2, 3, 4))]


def mixed_delivery(videos, seed):
    """A stall weighs more in a short video, so each has a QoS of its own."""
    lengths, no_heights = np.random.default_rng(seed).uniform(4, 60, videos), np.zeros(videos, int)
    return FixedDelivery(lengths, no_heights, no_heights, Judge(), Script(stalls=((2, 4000),)))


@given(
    seed=st.integers(0, 99),
    related=st.integers(1, 6),
    cap=st.integers(0, 3),
    rule=st.sampled_from(RULES),
    interest=st.integers(1, 5),
)
def test_its_slate_is_the_best_by_its_own_score_and_so_never_below_the_baseline(
    seed, related, cap, rule, interest
):
    graph = generate_catalog(14, related=related, seed=seed).graph
    cached, delivery = range(seed % 5, 14, 5), mixed_delivery(14, seed)
    options = {"slate": 3, "max_nudged": cap, "delivery": delivery}
    policy = Qoe(rank_by=rule)
    recommender = Recommender.build(policy, graph, cached, **options)
    slate = recommender.slate(0, [1], rated=[(None, interest)])
    baseline = {slot.baseline: slot.baseline_relevance for slot in slate}
    row = (table[0].tolist() for table in recommender.table.candidates[:2])
    pool = {video: own for video, own in zip(*row, strict=True) if video > 1} | baseline

    def score(video):
        kept = relevance_kept(pool[video], video not in baseline, min(baseline.values()))
        liking = np.clip(3 + kept + (interest - 3.5) / 2.22, 1, 5)
        qos = 4.31 if video in cached else 1 + 3.31 * recommender.qos.kept[0, video]
        return np.dot(policy._scoring.weights, [qos, liking, min(qos, liking)])

    allowed = (three for three in combinations(pool, 3) if len({*three} - {*baseline}) <= cap)
    assert [slot.score for slot in slate] == pytest.approx([score(s.video) for s in slate])
    total = sum(slot.score for slot in slate)
    assert total == pytest.approx(max(sum(map(score, three)) for three in allowed))
    assert total >= sum(map(score, baseline)) - 1e-5


def test_it_nudges_for_qos_and_never_for_a_product_over_two_hops():
    graph = generate_catalog(300, related=10).graph
    for cached in ([], range(300)):
        nudger, plain = (Recommender.build(policy, graph, cached) for policy in (Qoe(), Related()))
        for video in range(50):
            assert [s.video for s in nudger.slate(video)] == [s.video for s in plain.slate(video)]
