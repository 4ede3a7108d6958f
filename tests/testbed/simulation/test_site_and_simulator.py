"""Whatever the live site does in some state, the simulator does in that state too."""

from collections import defaultdict
from itertools import product

import numpy as np
import polars as pl
import pytest

from analysis import read_dataset
from testbed import Experiment, Study
from tests.measured_networks import write_network_study
from tests.studies import Participant, app_of, exported, key_for, write_study

ARMS = {
    "bfs": {"policy": "bfs"},
    "lottery": {"policy": "myopic", "floor": 0.9},
    "qoe": {"policy": "qoe", "qos_model": "qos.model"},
}
PLAYBACK = ("cached", "planned_startup_ms", "planned_stalls", "planned_stall_ms")


def happenings(dataset):
    """For each state, the slates, playbacks and endings that were seen in it."""
    slates = dataset.recommendations.group_by("session_id", "step").agg(
        slate="video_id", marks="nudged", clicks=pl.sum("clicked")
    )
    sessions = dataset.sessions.select("session_id", "network", "status")
    views = dataset.views.join(slates, ["session_id", "step"]).join(sessions, "session_id")
    seen, history = defaultdict(set), ()
    for view in views.sort("session_id", "step").iter_rows(named=True):
        history = () if view["step"] == 1 else history
        arm, network, video = view["arm"], view["network"], view["video_id"]
        # Only the qoe policy looks at the network and the ratings.
        state = (network, history) if arm == "qoe" else (None, tuple(v for v, _ in history))
        seen["slate", arm, video, state].add((*view["slate"], *view["marks"]))
        seen["playback", network, video].add(tuple(view[name] for name in PLAYBACK))
        seen["ending", arm, view["step"]].add((view["outcome"], view["status"], view["clicks"]))
        history += ((video, view["interest"]),)
    return seen


def test_they_agree_with_quitting_networks_and_a_lottery(tmp_path):
    write_network_study(
        tmp_path,
        arms=ARMS,
        regions=["BR"],
        catalog={"videos": "videos.csv", "related": "related.csv", "trending": 1},
        cache={"file": "cached.txt"},
        session={"views": 3, "slate": 3, "abandoned_after_s": 0},
    )
    (tmp_path / "cached.txt").write_text("\n".join(f"v{n}" for n in range(4, 40, 3)))
    Experiment.of(Study.open(tmp_path)).run(6000, tmp_path / "simulated")
    rng, link = np.random.default_rng(0), f"/?preview={key_for(tmp_path, 'preview')}&arm="
    with app_of(tmp_path) as app:
        # Nobody leaves during the last video, since simulated viewers never do.
        for arm, rated_views in product(ARMS, [0, 1, 3, 3] * 2):
            person = Participant(app, link + arm).start()
            for _ in range(rated_views):
                person.rate(place=rng.integers(len(person.offered) or 1))
        for _ in range(25):
            Participant(app, link + "lottery").start()
    live = happenings(exported(tmp_path, include_test=True))
    simulated = happenings(read_dataset(tmp_path / "simulated"))

    assert {state: found for state, found in live.items() if not found <= simulated[state]} == {}
    varied = {state[:2] for state, found in simulated.items() if len(found) > 1}
    assert {kind for kind in varied if kind[0] != "ending"} == {("slate", "lottery")}
    first_lot = ("slate", "lottery", "v0", (None, ()))
    assert live[first_lot] == simulated[first_lot]
    assert len(live[first_lot]) == 2
    assert ("abandoned", "abandoned", 0) in live["ending", "qoe", 2]
    assert any(plan[2] for state in live if state[0] == "playback" for plan in live[state])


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
