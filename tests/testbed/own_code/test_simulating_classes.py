import json

import polars as pl
import pytest

from analysis import read_dataset
from testbed import Experiment, Study, sweep
from tests.own_code import BANDIT, EXAMPLES, HISTORY, add_examples, custom
from tests.studies import set_settings, write_study


def simulated(folder, sessions, workers=None, **settings):
    catalog = {"catalog": {"generate": 300, "related_length": 20, "trending": 10}}
    set_settings(
        add_examples(folder), **catalog | {"cache": {"rule": "popular", "size": 60}} | settings
    )
    summary = Experiment.of(Study.open(folder), workers=workers).run(sessions, folder / "out")
    return summary, read_dataset(folder / "out")


def test_each_example_is_under_40_lines():
    assert [len(f.read_text().splitlines()) < 40 for f in EXAMPLES.glob("*.py")] == [True] * 4


def test_the_history_policy_nudges_only_after_a_stall(tmp_path):
    _, data = simulated(tmp_path, 400, arms={"mine": HISTORY})
    stalled = (pl.col("planned_stalls") > 0).cum_sum().shift(fill_value=0).over("session_id") > 0
    views = data.views.select("session_id", "step", has_stalled=stalled)
    slots = data.recommendations.join(views, ["session_id", "step"])
    assert not slots.filter(step=1)["nudged"].any()
    assert slots.filter("has_stalled")["cached"].mean() > 0.7
    assert slots.filter(has_stalled=False)["cached"].mean() < 0.5
    assert slots["score"].null_count() == 0 == slots["probability"].count()


def test_the_bandit_does_better_as_the_run_goes_on(tmp_path):
    summary, data = simulated(tmp_path, 2000, arms={"plain": {}, "bandit": BANDIT})
    clicks = data.views.filter(arm="bandit", origin="slate")
    plain = summary.arms["plain"].results["hit_ratio"].value
    early, late = clicks.head(150)["cached"].mean(), clicks.tail(1000)["cached"].mean()
    assert early + 0.15 < late > plain + 0.3
    chances = data.recommendations["probability"].drop_nulls()
    assert 0 < chances.min() < 0.1 < 0.9 < chances.max() <= 1
    assert {result.low for result in summary.arms["bandit"].results.values()} == {None}
    assert any("they are not independent" in line for line in data.about.assumptions)
    assert any("in one run, which gives no interval" in line for line in summary.assumptions)


def test_a_learner_has_intervals_from_replicates_and_is_left_out_of_power(tmp_path, qosrec):
    arms = {"plain": {}, "bandit": BANDIT, "bfs": {"policy": "bfs"}}
    summary, _ = simulated(tmp_path, 200, arms=arms, simulation={"replicates": 4})
    assert summary.arms["bandit"].results["hit_ratio"].df == pytest.approx(3, abs=0.2)
    said = qosrec("power", tmp_path)
    assert "arms.bandit: left out" in said
    assert "bfs: difference in qoe" in said


def test_workers_and_earlier_runs_change_nothing(tmp_path):
    settings = {
        "arms": {"mine": HISTORY, "bandit": BANDIT},
        "simulation": {"class": "cascade.py:Cascade", "replicates": 2},
    }
    one, three = (simulated(tmp_path, 80, workers, **settings)[0] for workers in (1, 3))
    experiment = Experiment.of(Study.open(tmp_path))
    assert one == three == experiment.run(80) == experiment.run(80)


def test_a_long_run_gives_the_same_in_processes(tmp_path, monkeypatch):
    monkeypatch.setattr("testbed.simulation.schedule.PYTHON_PROCESS_SLOTS", 1)
    monkeypatch.setattr("testbed.simulation.schedule.PYTHON_BATCH_SLOTS", 2500)
    write_study(
        add_examples(tmp_path), arms={"a": HISTORY}, simulation={"class": "cascade.py:Cascade"}
    )
    one, two = (Experiment.of(Study.open(tmp_path), workers=n).arm("a").play(300) for n in (1, 2))
    assert len(two.exposure) == 3
    assert (one.totals == two.totals).all()


def test_a_class_sees_a_cache_that_changes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n  def recommend(self, video, context):\n    return sorted(context.cached)"
    )
    settings = {
        "cache": {"rule": "lru", "size": 40},
        "simulation": {"warm_up": 100, "replicates": 2},
    }
    summary, _ = simulated(tmp_path, 100, arms={"mine": custom("mine.py:Mine")}, **settings)
    assert summary.arms["mine"].results["hit_ratio"].value == 1


def test_cascade_viewers_click_as_the_model_says(tmp_path):
    viewers = {"class": "cascade.py:Cascade", "quitting": False}
    summary, data = simulated(tmp_path, 1500, arms={"plain": {}}, simulation=viewers)
    slots = data.recommendations.filter(pl.col("step") < 5)
    passed_over = (0.8 - 0.4 * pl.col("relevance")).cum_prod().shift(fill_value=1)
    expected = (passed_over * (0.2 + 0.4 * pl.col("relevance"))).over("session_id", "step")
    by_position = (
        slots.with_columns(expected=expected)
        .group_by("position")
        .agg(pl.mean("clicked", "expected"))
    )
    assert by_position["clicked"].to_list() == pytest.approx(by_position["expected"], abs=0.02)
    fresh = data.views.filter(pl.col("step") > 1)["origin"].eq("fresh").mean()
    assert fresh == pytest.approx(1 - by_position["expected"].sum(), abs=0.02)
    assert any("cascade.py:Cascade replaces" in line for line in summary.assumptions)


def test_own_viewers_rate_quit_and_keep_traits(tmp_path):
    (tmp_path / "viewers.py").write_text(
        """
class Impatient:
    def rate(self, view, context):
        return {"qor": context.traits.setdefault("mood", context.random.randint(1, 5))}

    def quits(self, view, context):
        return view.stalls > 0
"""
    )
    _, data = simulated(tmp_path, 200, arms={"a": {}}, simulation={"class": "viewers.py:Impatient"})
    assert (data.views["outcome"].eq("abandoned") == ~data.views["cached"]).all()
    moods = data.views.drop_nulls("qor").group_by("session_id").agg(pl.col("qor").unique())["qor"]
    assert set(moods.list.len()) == {1}
    assert moods.list.first().n_unique() == 5


@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        ("recommend", "return helper()", "lib.py, line 2: ZeroDivisionError"),
        ("recommend", "raise SystemExit(3)", "mine.py, line 9: SystemExit: 3"),
        ("recommend", "pass", "returned None for video"),
        ("recommend", "return 'v1'", "should return a list of ids"),
        ("recommend", "return [1]", "returned 1 for video"),
        ("recommend", "return [('v29', float('inf'))]", "a finite score"),
        ("recommend", "return [('v29', 'high')]", "a finite score"),
        ("recommend", "return [('v29', 1, 2)]", "a probability from 0 to 1"),
        ("learn", "return arguments[0].stars", "mine.py, line 9: AttributeError"),
        ("__init__", "return helper()", "Mine() failed: lib.py, line 2"),
        ("click", "return helper()", "Mine.click() failed on video"),
        ("click", "return 'v0'", "the id of a video in the slate, or None"),
        ("quits", "pass", "should return True or False"),
        ("rate", "return {'qos': 6}", "a whole number from 1 to 5"),
    ],
)
def test_a_fault_stops_the_run_and_is_named(tmp_path, qosrec, method, body, message):
    viewers = {"class": "mine.py:Mine"} if method in ("click", "quits", "rate") else {}
    write_study(tmp_path, arms={"mine": custom("mine.py:Mine")}, simulation=viewers)
    (tmp_path / "lib.py").write_text("def helper():\n    return 1 / 0")
    (tmp_path / "mine.py").write_text(
        f"""from lib import helper


class Mine:
    def recommend(self, video, context):
        return []

    def {method}(self, *arguments):
        {body}
"""
    )
    said = qosrec("simulate", tmp_path, "--sessions", 9, "--out", tmp_path / "out", fails=True)
    assert message in said
    assert "qosrec-code" not in said
    assert not (tmp_path / "out" / "views.csv").exists()


def test_own_code_travels_to_a_cluster(tmp_path, dask_scheduler):
    viewers = {"class": "cascade.py:Cascade"}
    write_study(add_examples(tmp_path), arms={"bandit": BANDIT}, simulation=viewers)
    vary = {"session.slate": [2, 3]}
    local = sweep(tmp_path, vary, 50, tmp_path / "local", workers=1)
    assert local.equals(sweep(tmp_path, vary, 50, tmp_path / "far", scheduler=dask_scheduler))
    assert json.loads(next((tmp_path / "far" / "points").glob("*.json")).read_text())["assumptions"]
