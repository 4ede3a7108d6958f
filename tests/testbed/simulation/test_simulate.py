import json

import polars as pl
import pytest

from analysis import read_dataset
from analysis.dataset.schema import RATINGS
from testbed.simulation.experiment import Experiment
from testbed.study.folder import Study
from tests.studies import set_settings, write_study

POLICY = "def pick(video, context):\n    return sorted(context.cached, reverse=True)\n"
EVERY_POLICY = {
    "related": {},
    "bfs": {"policy": "bfs", "depth": 3, "width": 4},
    "capped": {"policy": "bfs", "max_nudged": 1},
    "myopic": {"policy": "myopic", "floor": 0.9},
    "optimal": {"policy": "optimal", "floor": 0.9},
    "qoe": {"policy": "qoe"},
    "custom": {"policy": "custom", "function": "policy.py:pick"},
}


def experiment(folder, seed=0, workers=None, **settings):
    if settings:
        (folder / "policy.py").write_text(POLICY)
        set_settings(
            folder,
            **{"catalog": {"generate": 1500, "related_length": 12}, "cache": {"size": 80}}
            | settings,
        )
    return Experiment.of(Study.open(folder), seed, workers)


def values(summary, result):
    return {name: arm.results[result].value for name, arm in summary.arms.items()}


@pytest.mark.parametrize(
    "viewers",
    [
        {"clicks": "uniform", "quitting": False},
        {"clicks": "zipf", "start": "popular", "fresh_start": 0.2, "quit_effect": 0.0},
    ],
)
def test_simulation_agrees_with_the_exact_answer(tmp_path, viewers):
    arms = {**EVERY_POLICY, "shuffled": {"policy": "bfs", "shuffle": True}}
    del arms["qoe"], arms["custom"]
    run = experiment(tmp_path, arms=arms, session={"exclude_watched": False}, simulation=viewers)
    for arm in run.run(50_000).arms.values():
        found = arm.results["hit_ratio"]
        margin = 3.3 * (found.se or 1e-5)
        assert abs(found.value - arm.exact_hit_ratio) < margin < 0.01


def test_intervals_cover_the_exact_answer_about_95_times_in_100(tmp_path):
    viewers = {"clicks": "uniform", "quitting": False}
    experiment(tmp_path, arms={"a": {}}, session={"exclude_watched": False}, simulation=viewers)
    arms = [experiment(tmp_path, seed).run(300).arms["a"] for seed in range(100)]
    covered = sum(
        a.results["hit_ratio"].low < a.exact_hit_ratio < a.results["hit_ratio"].high for a in arms
    )
    assert 89 <= covered <= 99


@pytest.mark.parametrize(("rule", "sessions"), [("paper", 90_000), ("lru", 3000)])
def test_a_seed_gives_the_same_output_on_any_number_of_workers(tmp_path, rule, sessions):
    experiment(tmp_path, cache={"rule": rule, "size": 80})
    one, three = (experiment(tmp_path, 7, workers).run(sessions).as_json() for workers in (1, 3))
    assert one == three != experiment(tmp_path, 8).run(sessions).as_json()


@pytest.mark.parametrize(
    ("rule", "threshold"),
    [("paper", "FORK_SLOTS"), ("lru", "SLOW_FORK_SLOTS"), ("lru", "PROCESS_SLOTS")],
)
def test_forks_and_new_processes_give_the_same_output(tmp_path, monkeypatch, rule, threshold):
    monkeypatch.setattr("testbed.simulation.schedule.BATCH_SLOTS", 5000)
    experiment(tmp_path, arms={"bfs": {"policy": "bfs"}}, cache={"rule": rule, "size": 80})
    here = experiment(tmp_path, workers=1).run(2000).as_json()
    monkeypatch.setattr(f"testbed.simulation.schedule.{threshold}", 1)
    assert experiment(tmp_path, workers=2).run(2000).as_json() == here


@pytest.mark.parametrize("session", [{"views": 9}, {"slate": 7, "exclude_watched": False}])
def test_remembering_slates_changes_no_result(tmp_path, monkeypatch, session):
    run = experiment(tmp_path, arms=EVERY_POLICY, session=session, simulation={"fresh_start": 0.1})
    remembered = [run.arm(arm).play(6000).totals for arm in EVERY_POLICY]
    monkeypatch.setattr("testbed.simulation.schedule.LONG_RUN", 10**9)
    for arm, totals in zip(EVERY_POLICY, remembered, strict=True):
        assert (run.arm(arm).play(6000).totals == totals).all(), arm


def test_the_usual_number_of_concurrent_sessions_hits_as_often_as_one_at_a_time(tmp_path):
    def hit_ratio(**more):
        settings = {"replicates": 2, "quitting": False, **more}
        cache = {"rule": "lru", "size": 80}
        totals = (
            experiment(tmp_path, cache=cache, simulation=settings).arm("related").play(5000).totals
        )
        return totals["hits"].sum() / totals["clicks"].sum()

    assert hit_ratio() == pytest.approx(hit_ratio(concurrent=1), abs=0.015)


def test_the_dataset_matches_the_summary_and_is_analysed_as_simulated(tmp_path, qosrec):
    out = tmp_path / "out"
    # Few videos, so that the run without a dataset is long enough to reuse its slates.
    experiment(
        tmp_path, catalog={"generate": 200}, cache={"size": 20}, simulation={"fresh_start": 0.1}
    )
    qosrec("simulate", tmp_path, "--sessions", 500, "--seed", 3, "--out", out)
    qosrec(
        "simulate", tmp_path, "--sessions", 500, "--seed", 3, "--out", tmp_path, "--summary-only"
    )
    assert (out / "summary.json").read_text() == (tmp_path / "summary.json").read_text()
    assert not (tmp_path / "views.csv").exists()
    summary, views = json.loads((out / "summary.json").read_text()), read_dataset(out).views
    for name, arm in summary["arms"].items():
        own = views.filter(arm=name)
        found = own.height, own.filter(origin="slate")["cached"].mean(), own["qoe"].mean()
        assert (arm["views"], arm["hit_ratio"], arm["mean_qoe"]) == pytest.approx(found)
    assert views.select("session_id", "video_id").is_unique().all()
    assert [c["scenario"] for c in summary["comparisons"]][:2] == ["as stated", "no interest lost"]
    qosrec("analyze", out, "--out", tmp_path / "report")
    report = (tmp_path / "report" / "report.html").read_text()
    assert "imulated" in report
    assert "0.3 stars of interest" in report


def test_default_viewers_behave_as_the_papers_and_the_stated_effects_act_as_stated(tmp_path):
    experiment(tmp_path, simulation={"quit_effect": 0.6}).run(20_000, tmp_path / "out")
    views = read_dataset(tmp_path / "out").views

    def mean(column, **where):
        return views.filter(**where).select(column).to_series().mean()

    assert (mean("qos", cached=False), mean("qos", cached=True)) == pytest.approx(
        (1.87, 4.31), abs=0.1
    )
    assert mean("interest", nudged=False, step=2) - mean(
        "interest", nudged=True, step=2
    ) == pytest.approx(0.3, abs=0.05)
    left = pl.col("outcome") == "abandoned"
    assert mean(left, step=1) == pytest.approx(0.29, abs=0.01)
    assert mean(left, step=2, cached=False) > 1.5 * mean(left, step=2, cached=True)
    assert views.filter(left).select(pl.col(RATINGS).count()).row(0) == (0, 0, 0, 0)
    assert views.filter(~left).select(pl.col(RATINGS).null_count()).row(0) == (0, 0, 0, 0)
    pairs = views.filter(step=1).join(views.filter(step=2), "session_id")
    assert pairs.select(pl.corr("interest", "interest_right")).item() == pytest.approx(
        0.45, abs=0.05
    )


@pytest.mark.parametrize("rule", ["popular", "greedy", "lru", "lfu"])
def test_every_policy_gains_on_every_cache_but_no_more_than_demand_shifts(tmp_path, rule):
    settings = {"replicates": 2, "warm_up": 600}
    summary = experiment(
        tmp_path, arms=EVERY_POLICY, cache={"rule": rule, "size": 80}, simulation=settings
    ).run(1500)
    hits, shifts = values(summary, "hit_ratio"), values(summary, "demand_shift")
    assert shifts["related"] == 0
    for arm in list(EVERY_POLICY)[1:]:
        assert hits[arm] > hits["related"]
        assert 0 < values(summary, "relevance_kept")[arm] < 1
        assert rule in ("lru", "lfu") or hits[arm] - hits["related"] < shifts[arm] + 0.03


def test_a_catalog_of_one_video_and_a_single_session_give_nulls_not_errors(tmp_path, qosrec):
    (tmp_path / "videos.csv").write_text("id\nonly")
    (tmp_path / "study.toml").touch()
    qosrec("simulate", tmp_path, "--sessions", 1, "--out", tmp_path / "out")
    arm = json.loads((tmp_path / "out" / "summary.json").read_text())["arms"]["bfs"]
    assert (arm["views"], arm["hit_ratio"]) == (1, None)


@pytest.mark.parametrize(
    ("source", "message"),
    [("def pick(:", "SyntaxError"), ("pick = 3", "no function or class named pick")],
)
def test_a_broken_policy_file_is_named(tmp_path, qosrec, source, message):
    (write_study(tmp_path, arms=EVERY_POLICY) / "policy.py").write_text(source)
    assert message in qosrec("simulate", tmp_path, "--sessions", 1, "--out", tmp_path, fails=True)
