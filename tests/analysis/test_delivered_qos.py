"""Low and high QoS follow what each view delivered, waits that were cut short included."""

import polars as pl
import pytest

from analysis import About, analyze
from tests.analysis.generated import by_hand, changed, findings, generate, tables, without_qoe


def group_of(**view):
    played = {"cached": False, "delivered_stalls": 0, "watched_s": 20.0, "qos": 3}
    ratings = analyze(by_hand(views=played | view)).ratings
    assert ratings.all["qos"].n == 1
    return "low" if ratings.low["qos"].n else "high" if ratings.high["qos"].n else None


@pytest.mark.parametrize(
    ("view", "group"),
    [
        ({}, "high"),
        ({"planned_stalls": 3}, "high"),
        ({"startup_ms": 300, "buffering_ms": 100}, "high"),
        ({"cached": True, "watched_s": 0.0}, "high"),
        ({"cached": True, "delivered_stalls": 1}, "low"),
        ({"cached": True, "buffering_ms": 4000}, "low"),
        ({"startup_ms": 3000}, "low"),
        ({"height_px": 240}, "low"),
        ({"cached": True, "cut_short": "buffering", "buffering_ms": 200}, "low"),
        ({"cut_short": "startup", "watched_s": 0.0, "planned_startup_ms": 5000}, "low"),
        ({"cut_short": "startup", "watched_s": 0.0, "startup_ms": 200}, None),
        ({"cached": True, "playback_error": "150"}, "high"),
        ({"delivered_stalls": None, "planned_stalls": 0}, "high"),
        ({"delivered_stalls": None, "planned_stalls": 0, "planned_startup_ms": 2500}, "low"),
        ({"delivered_stalls": None}, "low"),
    ],
    ids=str,
)
def test_a_view_is_grouped_by_what_it_delivered(view, group):
    assert group_of(**view) == group


def test_the_papers_groups_stay_beside_them():
    results = analyze(
        by_hand(views={"cached": [0, 0, 1], "planned_stalls": [2, 0, 0], "qos": [1, 4, 5]})
    )
    assert (results.ratings.low["qos"].mean, results.ratings.high["qos"].mean) == (1, 4.5)
    uncached = results.by_cache_state["uncached"]
    assert (uncached.views, uncached.low_qos, uncached.ratings["qos"].mean) == (2, 1, 2.5)


def test_arms_with_different_stalls_show_no_length_that_nobody_got():
    ms = [1000, 1000, 3000, 3000]
    stalls = dict.fromkeys(["due_stalls", "delivered_stalls"], 1)
    views = {"arm": list("aabb"), "cached": False, "qos": 2, "due_stall_ms": ms}
    shown = tables(analyze(by_hand(views=views | stalls | {"delivered_stall_ms": ms})))
    assert not any("2,000" in row for rows in shown.values() for row in rows)
    assert [row[4] for row in shown["wait_lengths"]] == ["1,000", "3,000"]
    assert [row[3] for row in shown["ratings_by_qos_and_arm"]] == ["1,000", "3,000"]


def test_those_who_left_during_a_wait_met_it_and_its_length_is_no_error():
    results = analyze(
        by_hand(
            views={
                "outcome": ["abandoned"] * 3 + ["completed"],
                "cut_short": ["stall", "startup", None, None],
                "watched_s": [8.0, 0, 3, 30],
                "planned_startup_ms": [0, 4000, 0, 0],
                "startup_ms": [100, 900, 100, 100],
                "due_stalls": [1, 0, 0, 1],
                "delivered_stalls": [1, 0, 0, 1],
                "due_stall_ms": [5000, 0, 0, 5000],
                "delivered_stall_ms": [700, 0, 0, 5010],
            }
        )
    )
    [said] = [finding for finding in findings(results) if "while waiting" in finding]
    assert said.startswith("2 of the 3 who left")
    assert "2 had met low QoS" in said
    assert results.stalls.length_error_ms == {"p5": 10, "median": 10, "p95": 10}


def test_leaving_is_compared_within_a_step():
    """Ratings fall with the step and all who leave do so late, but leavers rate as others do."""
    ids, steps = list("aaabbbcccdd" + "ee"), [1, 2, 3] * 3 + [1, 2] * 2
    views = {"session_id": ids, "step": steps, "interest": [6 - 2 * s + (s > 2) for s in steps]}
    found = analyze(by_hand(views=views)).abandonment.every_step["interest"]
    assert (found.abandoned.n, found.difference.value) == (2, pytest.approx(0))


def test_a_rated_view_whose_video_failed_is_kept_and_is_no_abandonment():
    views = {"qos": [4, 2], "playback_error": ["150", None], "outcome": "abandoned"}
    results = analyze(by_hand(views=views))
    flow = results.flow.total
    assert (results.ratings.all["qos"].n, flow.abandoned, flow.technical) == (2, 1, 1)
    assert ["Views kept though their video then failed", "1"] in tables(results)["flow"]


def test_overridden_views_are_flagged_and_the_results_are_given_without_them():
    sought = pl.col("session_id") < "s0000004"
    study = changed(
        without_qoe(generate(20)),
        views=lambda rows: rows.with_columns(player_overrides=sought.cast(pl.Int64)),
    )
    results = analyze(study)
    assert results.screening.flags["overrode_player"] == {"plain": 2, "nudged": 2}
    assert results.flow.total.overridden_views == study.views.filter(sought).height
    rest = results.screening.without_flagged
    assert rest.low["qos"].n + rest.high["qos"].n == study.views.filter(~sought).height
    assert "without_flagged" in tables(results)


def test_withdrawals_are_shown_by_arm():
    notes = {"withdrawn": 4, "withdrawn_by_arm": {"v1": {"a": 1}, "v2": {"a": 2, "gone": 1}}}
    shown = tables(analyze(by_hand(About("t", "live", notes=notes), views={"arm": ["a", "b"]})))
    assert ["Withdrew, and were erased", "4", "3", "0"] in shown["flow"]
    assert ["v2", "gone", "1"] in shown["withdrawals"]
