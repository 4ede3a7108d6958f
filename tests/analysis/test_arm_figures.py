"""Figures about an arm describe that arm, on the rows that its findings use."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from analysis import analyze, write_report
from analysis.report.outline import outline
from tests.analysis.generated import (
    ARMS,
    by_hand,
    changed,
    findings,
    generate,
    tables,
    without_qoe,
)


@pytest.fixture(scope="module")
def study():
    return without_qoe(generate(240, nudging=1))


def with_a_late_arm(study):
    """The second version adds an arm, and everyone in it rates interest a star lower."""
    number = pl.col("session_id").str.slice(1).cast(pl.Int64)
    late = number >= 120
    arm = pl.when(late, number % 4 == 1).then(pl.lit("new")).otherwise("arm")
    versions = {"v1": {"arms": ARMS}, "v2": {"arms": ARMS | {"new": {"policy": "qoe"}}}}
    return changed(
        study,
        replace(study.about, versions=versions),
        sessions=lambda rows: rows.with_columns(
            arm=arm, version=pl.when(late).then(pl.lit("v2")).otherwise("version")
        ),
        views=lambda rows: rows.with_columns(arm=arm, interest=(pl.col("interest") - late).clip(1)),
    )


def test_every_difference_is_that_of_two_means_that_are_shown(study, tmp_path):
    results = analyze(with_a_late_arm(study))
    means = results.arms.means
    for item in results.arms.comparisons:
        own = means[item.arm][item.outcome].mean
        gaps = [own - means[group][item.outcome].mean for group in means if "plain" in group]
        assert pytest.approx(item.difference.value) in gaps
    assert list(means) == list(results.hit_ratio.by_arm) == list(results.retention)
    assert results.groups["new"].against == "plain beside new"
    write_report(results, tmp_path)
    assert "plain beside new has version v2 only" in (tmp_path / "report.html").read_text("utf-8")


def test_an_arm_that_never_ran_beside_the_reference_is_not_compared():
    sessions = {"session_id": list("0123"), "version": list("1122")}
    results = analyze(by_hand(views={"arm": list("aabb"), "qos": [1, 2, 4, 5]}, sessions=sessions))
    assert findings(results)[0].startswith("Arm b cannot be compared with a.")


def test_no_headline_pools_the_hit_ratios_of_arms(study):
    results = analyze(study)
    plain = f"{results.hit_ratio.by_arm['plain'].hit_ratio.mean:.0%}"
    pooled = f"{results.hit_ratio.overall.hit_ratio.mean:.0%}"
    assert pooled not in outline(results).totals.values()
    assert outline(results).totals["Hit ratio by arm"] == f"{plain} to 100%"
    assert any(f"was {plain} in plain and 100% in nudged." in text for text in findings(results))
    assert [row[0] for row in tables(results)["hit_ratio"]] == list(ARMS)


def test_completion_is_one_figure_and_counts_those_who_left_before_a_video():
    status = ["completed", "abandoned", "abandoned", "completed", "completed", "abandoned"]
    results = analyze(
        by_hand(
            views={"session_id": list("01345"), "arm": list("aabbb")},
            sessions={"session_id": list("012345"), "arm": list("aaabbb"), "status": status},
        )
    )
    assert results.arms.means["a"]["completion"].mean == pytest.approx(1 / 3)
    assert results.retention["a"][-1].stayed.value == pytest.approx(1 / 3)
    [shown] = [row[1:] for row in tables(results)["flow"] if row[0].startswith("Completion")]
    assert shown == ["50%", "33%", "67%"]


def test_the_recommendation_ratio_has_the_interval_of_a_mean():
    study = without_qoe(generate(400))
    first_clicks = changed(study, views=lambda rows: rows.filter(pl.col("step") <= 2))
    clicked = study.views.filter(step=2, arm="plain").select("session_id", step=1)
    slates = study.recommendations.join(clicked, on=["session_id", "step"])
    shares = slates.group_by("session_id").agg(pl.mean("cached"))["cached"].to_numpy()
    ratio = analyze(first_clicks).hit_ratio.by_arm["plain"].recommendation_ratio
    expected = stats.ttest_1samp(shares, 0).confidence_interval()
    assert (ratio.low, ratio.high) == pytest.approx(tuple(expected))


def test_related_clicks_are_told_from_filled_ones():
    views = {"step": 2, "origin": "slate", "cached": [1, 1, 1, 0, 0, 0]}
    results = analyze(by_hand(views=views | {"relevance": np.array([0, 0, 1, 0.5, 0.2, 1])}))
    assert any("drew 33% of these clicks; the rest hit 25%" in text for text in findings(results))
    assert tables(results)["hit_ratio_related_and_filled"] == [["a", "4", "25%", "2", "100%"]]


@pytest.mark.parametrize(
    ("kinds", "stamp"),
    [
        (["bot", "preview"], "Test data from bots or previews. "),
        (["bot", "participant"], "Data that includes bots or previews. "),
    ],
)
def test_test_sessions_are_labelled_on_every_figure_and_table(tmp_path, kinds, stamp):
    sessions = {"session_id": ["0", "1"], "kind": kinds}
    dataset = by_hand(views={"cached": [0, 1], "qos": [2, 5]}, sessions=sessions)
    write_report(analyze(dataset), tmp_path)
    html = (tmp_path / "report.html").read_text("utf-8")
    assert html.count(stamp) == html.count("<img") + html.count("<table") > 3
    assert all(stamp in file.read_text("utf-8") for file in tmp_path.rglob("*.tex"))
    assert all("test" in pl.read_csv(file)["source"][0] for file in tmp_path.rglob("*.csv"))


def test_arms_with_like_names_keep_a_column_each(tmp_path):
    write_report(analyze(by_hand(views={"arm": ["a-b", "a_b", "a_b"]})), tmp_path)
    assert pl.read_csv(tmp_path / "tables" / "flow.csv").row(0)[1:] == (3, 1, 2)
