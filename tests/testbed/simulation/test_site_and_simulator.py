"""Whatever the live site does in some state, the simulator does in that state too."""

import zlib

import numpy as np
import polars as pl
import pytest

from analysis import read_dataset
from analysis.dataset.schema import RATINGS
from recommender.compiled import draw
from testbed import Experiment, Study
from testbed.store.tables import sessions
from tests.measured_networks import write_network_study
from tests.own_code import BANDIT, HISTORY, add_examples, custom
from tests.studies import Participant, app_of, exported, key_for, write_study

# Its scores are a digest of all that it has been told. Only a real browser watches in real time.
WITNESS = """
import zlib

def pick(video, context):
    return sorted(context.cached, reverse=True)

class Witness:
    def __init__(self):
        self.heard = []

    def learn(self, view):
        self.heard.append(view._replace(watched_s=0))

    def recommend(self, video, context):
        history = [view._replace(watched_s=0) for view in context.history]
        person = context.region, context.network, context.answers, context.step, context.seed
        state = context.baseline, sorted(context.excluded), list(context.cached), context.trending
        known = self.heard, history, person, state, context.videos[video]
        told = zlib.crc32(repr(known).encode())
        others = context.random.sample(sorted(context.videos), 9)
        return [(other, told % 10**6, context.qos(other) / 5) for other in others]
"""
ARMS = {
    "related": {},
    "bfs": {"policy": "bfs", "depth": 3, "width": 4},
    "capped": {"policy": "bfs", "max_nudged": 1, "shuffle": True},
    "myopic": {"policy": "myopic", "floor": 0.9},
    "optimal": {"policy": "optimal", "floor": 0.9},
    "qoe": {"policy": "qoe"},
    "function": {"policy": "custom", "function": "witness.py:pick"},
    "witness": custom("witness.py:Witness"),
}
SETTINGS = {
    "regions": ["GR", "BR"],
    "cache": {"file": "cached.txt"},
    "session": {"views": 4, "slate": 3, "abandoned_after_s": 0},
    "questions": [{"id": "age", "text": "Age?", "options": ["young", "old"]}],
    "simulation": {"concurrent": 1},
}
PLAYBACK = (
    *("cached", "duration_s", "planned_startup_ms", "planned_stalls", "planned_stall_ms"),
    *("planned_kbps", "planned_switches", "planned_height_px", "top_height_px", "planned_stars"),
    "abr_fallback",
)
RULE = """
def follow(state):
    last_kbps = state.throughput_kbps[-1] if state.segment else 2000
    return sum(kbps < last_kbps for kbps in state.kbps[1:])
"""


def fixed_beat(folder):
    arms = ARMS | {"history": HISTORY, "bandit": BANDIT}
    drop = {"from_s": 10, "to_s": 20, "height_px": 240}
    arms["script"] = {"stalls": [{"at_s": 3, "stall_ms": 900}], "quality": [drop]}
    write_study(folder, **SETTINGS, arms=arms, delivery={"startup_ms": 700})


def measured_networks(folder):
    with_model = {name: ARMS[name] | {"qos_model": "qos.model"} for name in ("qoe", "witness")}
    write_network_study(folder, **SETTINGS, arms=ARMS | with_model)


def traces(folder):
    rules = {rule.rpartition(":")[2]: {"abr": rule} for rule in ("mpc", "rule.py:follow")}
    arms = ARMS | rules | {"witness": ARMS["witness"] | rules["follow"]}
    write_study(folder, **SETTINGS, arms=arms, network={"traces": "traces", "access": "traces"})
    (folder / "rule.py").write_text(RULE)
    (folder / "traces").mkdir()
    for name, rates in enumerate(np.random.default_rng(0).integers(300, 5000, (3, 40))):
        rows = (f"{second * 3},{kbps}" for second, kbps in enumerate(rates))
        (folder / "traces" / f"{name}.csv").write_text("\n".join(["time_s,kbps", *rows]))


def replay(app, folder, session, views, answer):
    """Take part as a simulated viewer did, in a session with the same seed."""
    arm, number = session["arm"], int(session["session_id"].rpartition("-")[2]) - 1
    person = Participant(app, f"/?preview={key_for(folder, 'preview')}&arm={arm}").send(agree="yes")
    with app.extensions["live_study"].database.write() as connection:
        newest = sessions.c.region.is_(None)
        seed = draw(draw(0, zlib.crc32(arm.encode())), number)
        connection.execute(sessions.update().where(newest).values(seed=seed))
    person.send(region=session["region"]).send(**{"answer-age": int(answer == "old")}).send()
    path = [int(video[1:]) for video in views["video_id"]]
    person.send(video=path[0])
    for view, video in zip(views.iter_rows(named=True), [*path[1:], ""], strict=True):
        if view["outcome"] != "abandoned":
            person.send(**{name: view[name] for name in RATINGS}, video=video)


@pytest.mark.parametrize("write", [fixed_beat, measured_networks, traces])
def test_they_give_the_same_slates_and_playback_for_every_policy(tmp_path, write, monkeypatch):
    # The site draws first choices with numpy, which takes no negative seed.
    monkeypatch.setattr("testbed.sessions.views.offers.first_choices", lambda *_: range(6))
    write(add_examples(tmp_path))
    (tmp_path / "witness.py").write_text(WITNESS)
    (tmp_path / "cached.txt").write_text("\n".join(f"v{n}" for n in range(4, 40, 3)))
    Experiment.of(Study.open(tmp_path)).run(6, tmp_path / "simulated")
    simulated = read_dataset(tmp_path / "simulated")
    answers = dict(simulated.answers.select("session_id", "answer").rows())
    with app_of(tmp_path) as app:
        for session in simulated.sessions.iter_rows(named=True):
            name = session["session_id"]
            replay(
                app, tmp_path, session, simulated.views.filter(session_id=name), answers.get(name)
            )
    live = exported(tmp_path, include_test=True)

    for table, columns in {
        "sessions": ("arm", "region", "network", "access", "status", "views"),
        "views": (
            "step",
            "video_id",
            "origin",
            "nudged",
            "outcome",
            "fallback",
            *PLAYBACK,
            *RATINGS,
        ),
        "recommendations": pl.exclude("session_id", "relevance", "baseline_relevance"),
    }.items():
        found, expected = (getattr(data, table).select(columns) for data in (live, simulated))
        assert found.rows() == expected.rows(), table
    for name in ("relevance", "baseline_relevance"):
        assert np.allclose(live.recommendations[name], simulated.recommendations[name], atol=1e-4)
    assert set(live.views["outcome"]) == {"continued", "completed", "abandoned"}
    assert live.views["planned_stalls"].max() > 0
    assert live.recommendations["probability"].count() > 0
    lottery = Experiment.of(Study.open(tmp_path)).version.recommender("myopic", "GR")
    assert len({str(lottery.slate(0, seed=seed)) for seed in range(20)}) == 2


@pytest.mark.parametrize("rule", ["popular", "lru"])
def test_the_summary_splits_clicks_as_the_dataset_does(tmp_path, rule):
    write_study(tmp_path, cache={"rule": rule, "size": 8}, simulation={"replicates": 2})
    (tmp_path / "related.csv").write_text(
        "\n".join(["video,related", *(f"v{n},v{(n + 1) % 40}" for n in range(40))])
    )
    summary = Experiment.of(Study.open(tmp_path)).run(400, tmp_path / "out")
    for name, arm in summary.arms.items():
        clicks = read_dataset(tmp_path / "out").views.filter(arm=name, origin="slate")
        filled = clicks["relevance"] == 0
        names = ("filled_click_share", "filled_hit_ratio", "related_hit_ratio")
        shares = filled, clicks["cached"].filter(filled), clicks["cached"].filter(~filled)
        assert [arm.results[n].value for n in names] == pytest.approx([s.mean() for s in shares])
