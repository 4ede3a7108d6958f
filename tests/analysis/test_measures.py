from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from analysis import About, DataError, Dataset, Options
from analysis.measures.abandonment import abandonment, retention
from analysis.measures.arms import compare_arms
from analysis.measures.estimates import estimate_accuracy
from analysis.measures.flow import participant_flow
from analysis.measures.hit_ratio import hit_ratio, nudge_odds, position_bias
from analysis.measures.sensitivity import screening
from analysis.measures.stalls import stall_check
from analysis.sample.selection import select_sample
from tests.analysis.generated import ARMS, changed, generate

FIXED = ["session_id", "arm", "step", "video_id", "cached", "interest", "qos", "qor", "qoe"]


def sample_of(dataset, **options):
    return select_sample(dataset, Options(**options))


def arms_of(dataset, **options):
    return compare_arms(sample_of(dataset, **options), Options(**options))


def by_hand(views, **tables):
    views = pl.DataFrame(views).with_columns(arm=pl.lit("a"))
    frames = {name: pl.DataFrame(rows) for name, rows in tables.items()}
    return sample_of(Dataset.from_frames(About("t", "live"), views=views, **frames))


@pytest.fixture(scope="module")
def study():
    return generate(3000, exponent=0.8)


def test_hit_ratio_follows_the_click_and_expects_by_position():
    sample = by_hand(
        {"session_id": "s", "step": [1, 2, 3], "video_id": ["t", "y", "z"], "cached": [1, 0, 1]},
        recommendations={
            "session_id": "s",
            "step": [1, 1, 2, 2],
            "position": [1, 2, 1, 2],
            "video_id": ["x", "y", "p", "q"],
            "cached": [1, 0, 0, 0],
        },
    )
    found = hit_ratio(sample, None)
    [(cached, row)] = found.by_cached_in_slate.items()
    assert (cached, row.clicks, row.hits, row.uniform) == (1, 1, 0, 0.5)
    assert row.zipf == pytest.approx(2 / 3)
    assert (found.overall.hit_ratio.n, found.overall.first_videos.n) == (1, 1)


def test_position_bias_and_indifference_to_nudging_are_recovered(study):
    sample = sample_of(study)
    bias, odds = position_bias(sample), nudge_odds(sample).odds_ratio
    assert bias.exponent.low < 0.8 < bias.exponent.high < 0.9
    assert odds.low < 1 < odds.high
    for row in hit_ratio(sample, bias).by_cached_in_slate.values():
        assert row.ratio.mean == pytest.approx(row.fitted, abs=0.03)


def test_the_fixed_columns_alone_give_the_same_results(study):
    bare = Dataset.from_frames(
        study.about,
        views=study.views.select(FIXED).sample(fraction=1, shuffle=True, seed=0),
        recommendations=study.recommendations,
    )
    whole, guessed = sample_of(study), sample_of(bare)
    assert hit_ratio(guessed, None) == hit_ratio(whole, None)
    assert participant_flow(guessed).endings_inferred
    assert retention(guessed)["plain"][:4] == retention(whole)["plain"][:4]


@pytest.mark.parametrize(
    ("sessions", "cost", "verdict"),
    [
        (3000, 0, "equivalent"),
        (3000, -0.6, "no worse"),
        (3000, 0.6, "worse"),
        (12, 0, "inconclusive"),
    ],
)
def test_equivalence_verdicts(sessions, cost, verdict):
    interest = arms_of(generate(sessions, interest_cost=cost)).equivalence[0]
    assert (interest.rating, interest.verdict) == ("interest", verdict)
    assert (interest.difference.low > -0.3) == (verdict in ("equivalent", "no worse"))


def test_effect_sizes_and_corrections(study):
    found = arms_of(study)
    qos = next(item for item in found.comparisons if item.outcome == "qos")
    plain, nudged = (study.views.filter(arm=arm)["qos"].to_numpy() for arm in ARMS)
    t = stats.ttest_ind(nudged, plain).statistic
    assert qos.difference.value == pytest.approx(nudged.mean() - plain.mean())
    assert qos.cohens_d.value == pytest.approx(t * np.sqrt(1 / len(plain) + 1 / len(nudged)))
    assert qos.simultaneous.low < qos.difference.low
    assert all(item.adjusted_p >= item.difference.p for item in found.comparisons)


def test_the_reference_is_the_arm_that_does_not_nudge_unless_chosen(study):
    assert arms_of(study).reference == "plain"
    assert arms_of(study, reference="nudged").comparisons[0].arm == "plain"
    with pytest.raises(DataError, match="No session is in an arm named other"):
        arms_of(study, reference="other")


def test_arms_are_compared_only_in_versions_that_had_both(study):
    late = (pl.col("arm") == "plain") & (pl.col("session_id") > "s0002000")
    versions = {"v1": {"arms": ARMS}, "v2": {"arms": {"plain": ARMS["plain"]}}}
    dataset = changed(
        study,
        replace(study.about, versions=versions),
        sessions=lambda rows: rows.with_columns(
            version=pl.when(late).then(pl.lit("v2")).otherwise("version")
        ),
        views=lambda rows: rows.with_columns(qor=pl.when(late).then(1).otherwise("qor")),
    )
    found = arms_of(dataset)
    assert found.comparisons == found.by_version["v1"]
    assert participant_flow(sample_of(dataset)).changed_settings == ["arms.nudged"]


def test_open_and_technical_sessions_are_not_abandonments():
    sample = by_hand(
        {
            "session_id": list("aabccdde"),
            "step": [1, 2, 1, 1, 2, 1, 2, 1],
            "qos": [5, 5, 1, 5, 2, 5, 2, 2],
        },
        sessions={
            "session_id": list("abcde"),
            "status": ["completed", "abandoned", "open", "technical", "open"],
        },
    )
    steps = [(step.at_risk, step.left, step.stayed.value) for step in retention(sample)["a"]]
    assert steps == [(4, 1, 0.75), (1, 0, 0.75)]
    qos = abandonment(sample).every_step["qos"]
    assert (qos.abandoned.n, qos.abandoned.mean, qos.continued.mean) == (1, 1, 5)


def test_each_screening_rule_flags_its_own_case():
    sample = by_hand(
        {
            "session_id": list("aabbccddee"),
            "step": [1, 2] * 5,
            "watched_s": [3, 3] + [30] * 8,
            "hidden_ms": [0, 0, 60_000] + [0] * 7,
            **dict.fromkeys(["interest", "qos", "qor"], 3),
            "qoe": [4, 4, 4, 4, 3, 3, 4, 4, 4, 4],
        },
        answers={"session_id": ["d", "e"], "passed": [False, True]},
    )
    found = screening(sample, None)
    assert list(found.flags.values()) == [{"a": 1}] * 4 + [None]
    assert sample.sessions["flagged"].to_list() == [True] * 4 + [False]


def test_results_without_the_flagged_are_those_of_a_filtered_run(study):
    rest = screening(sample_of(study), arms_of(study)).without_flagged
    filtered = compare_arms(sample_of(study, without_flagged=True), Options())
    assert [c.difference.low for c in rest.comparisons] == pytest.approx(
        [c.difference.low for c in filtered.comparisons]
    )


def test_filters_keep_the_right_views(study):
    sample = sample_of(study, only={"region": ["gr"]}, exclude={"device": ["phone", "tablet"]})
    kept = study.sessions.filter(region="GR", device="desktop")
    views = study.views.join(kept, on="session_id", how="semi")
    assert sample.totals("qoe").mean().mean == pytest.approx(views["qoe"].mean())
    assert sum(removal.sessions for removal in sample.removals) == 3000 - kept.height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"exclude": {"device": ["phones"]}},
            "No session has device phones. There is desktop, phone",
        ),
        ({"only": {"device": ["tablet"]}}, "No session is left"),
        ({"only": {"language": ["el"]}}, "does not record language"),
        ({"only": {"age": ["30"]}}, "cannot be filtered by age"),
        ({"margin": float("nan")}, "margin"),
    ],
)
def test_a_mistaken_option_is_refused(study, options, message):
    with pytest.raises(DataError, match=message):
        sample_of(study, **options)


def test_planned_against_delivered_stalls():
    found = stall_check(
        by_hand(
            {
                "session_id": "s",
                "step": [1, 2, 3],
                "cached": [1, 0, 0],
                "due_stalls": [0, 2, 3],
                "due_stall_ms": [0, 2000, 3000],
                "delivered_stalls": [0, 2, 2],
                "delivered_stall_ms": [0, 2040, 2000],
                "buffering_ms": [900, 0, 0],
            }
        )
    )
    uncached = found.uncached
    assert (uncached.due_stalls, uncached.delivered_stalls, uncached.views_as_planned) == (5, 4, 1)
    assert (found.lengths[0].planned_ms, found.length_error_ms["median"]) == (1000, 20)
    assert found.cached.views_with_buffering == 1


def test_an_estimate_is_paired_with_the_rating_of_the_video_chosen(study):
    qos, interest, score = estimate_accuracy(sample_of(study))
    clicks = study.views.filter(arm="nudged", origin="slate")
    errors = np.where(clicks["cached"], 4.3, 1.9) - clicks["qos"].to_numpy()
    assert (qos.arm, qos.n) == ("nudged", clicks.height)
    assert (qos.bias.mean, qos.mae.mean) == pytest.approx((errors.mean(), abs(errors).mean()))
    assert abs(interest.spearman) < 0.05
    assert score.mae is None
