import json

import polars as pl
import pytest

from analysis import read_dataset
from testbed.simulation.experiment import Experiment
from testbed.study.folder import Study
from tests.studies import Participant, app_of, exported, key_for, set_settings, write_study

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


def test_the_site_and_the_simulator_give_the_same_slate_for_the_same_state(tmp_path):
    # At these floors no lot is drawn, so the state alone decides the slate.
    arms = EVERY_POLICY | {name: {"policy": name, "floor": 0.0} for name in ("myopic", "optimal")}
    (write_study(tmp_path, arms=arms, simulation={"quitting": False}) / "policy.py").write_text(
        POLICY
    )
    experiment(tmp_path).run(3, tmp_path / "simulated")
    simulated = read_dataset(tmp_path / "simulated")
    with app_of(tmp_path) as app:
        for (_, arm), views in simulated.views.group_by("session_id", "arm", maintain_order=True):
            path = [int(video[1:]) for video in views["video_id"]]
            person = Participant(app, f"/?preview={key_for(tmp_path, 'preview')}&arm={arm}")
            person.send(agree="yes").send().send(video=path[0])
            for interest, video in zip(views["interest"], [*path[1:], ""], strict=True):
                person.rate(interest=interest, video=video)
    live = exported(tmp_path, include_test=True)
    same = ["step", "position", "video_id", "cached", "nudged", "clicked", "baseline_video_id"]
    assert live.recommendations.select(same).equals(simulated.recommendations.select(same))
    for column in ("relevance", "score", "estimated_qos"):
        assert live.recommendations[column].to_list() == pytest.approx(
            simulated.recommendations[column].to_list(), abs=1e-3
        )
    same = [
        "arm",
        "video_id",
        "cached",
        "origin",
        "nudged",
        "outcome",
        "planned_stalls",
        "planned_stall_ms",
    ]
    assert live.views.select(same).equals(simulated.views.select(same))


@pytest.mark.parametrize("rule", ["paper", "lru"])
def test_a_seed_gives_the_same_output_on_any_number_of_workers(tmp_path, rule):
    experiment(tmp_path, cache={"rule": rule, "size": 80})
    one, three = (experiment(tmp_path, 7, workers).run(90_000).as_json() for workers in (1, 3))
    assert one == three != experiment(tmp_path, 8).run(90_000).as_json()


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
    assert mean(left, step=1, qoe=1) == pytest.approx(mean(left, step=1, qoe=5), abs=0.03)
    assert mean(left, step=2, qoe=1) > 2 * mean(left, step=2, qoe=4)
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
        assert 0 < values(summary, "relevance_kept")[arm] < 1.3
        assert rule in ("lru", "lfu") or hits[arm] - hits["related"] < shifts[arm] + 0.03


def test_a_catalog_of_one_video_and_a_single_session_give_nulls_not_errors(tmp_path, qosrec):
    (tmp_path / "videos.csv").write_text("id\nonly")
    (tmp_path / "study.toml").touch()
    qosrec("simulate", tmp_path, "--sessions", 1, "--out", tmp_path / "out")
    arm = json.loads((tmp_path / "out" / "summary.json").read_text())["arms"]["bfs"]
    assert (arm["views"], arm["hit_ratio"]) == (1, None)


@pytest.mark.parametrize(
    ("source", "message"), [("def pick(:", "SyntaxError"), ("pick = 3", "no function named pick")]
)
def test_a_broken_policy_file_is_named(tmp_path, qosrec, source, message):
    (write_study(tmp_path, arms=EVERY_POLICY) / "policy.py").write_text(source)
    assert message in qosrec("simulate", tmp_path, "--sessions", 1, "--out", tmp_path, fails=True)
