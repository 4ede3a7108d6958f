"""The policy, the player and the viewers take playback from one delivery."""

import polars as pl
import pytest

from analysis import read_dataset
from testbed import Experiment, Study
from testbed.study.building import build
from tests.studies import set_settings

CATALOG = {"generate": 300, "related_length": 10}


@pytest.mark.parametrize(
    "impairment",
    [{"quality": [{"from_s": 0, "to_s": 9000, "height_px": 720, "kbps": 150}]}, {"height_px": 240}],
)
def test_qoe_and_the_viewers_both_notice_an_impairment_that_is_no_stall(tmp_path, impairment):
    arms = {"plain": {}, "qoe": {"policy": "qoe"}}
    delivery = {"stall_ms": 0} | impairment
    set_settings(tmp_path, catalog=CATALOG, cache={"size": 40}, arms=arms, delivery=delivery)
    summary = Experiment.of(Study.open(tmp_path)).run(1500, tmp_path / "out")
    plain, nudged = (arm.results for arm in summary.arms.values())
    assert nudged["hit_ratio"].low > plain["hit_ratio"].high + 0.1
    assert nudged["mean_qos"].low > plain["mean_qos"].high
    assert nudged["relevance_kept"].value < 1
    data = read_dataset(tmp_path / "out")
    expected = data.recommendations.filter("clicked", cached=False).drop_nulls("estimated_qos")
    given = data.views.filter(arm="qoe", origin="slate", cached=False)
    assert expected["estimated_qos"].mean() == pytest.approx(given["qos"].mean(), abs=0.35)
    assert given["qos"].mean() < data.views.filter(pl.col("cached"))["qos"].mean() - 0.5


def test_with_no_model_qoe_expects_what_the_studys_networks_deliver(tmp_path):
    def uncached_stars(kbps):
        (tmp_path / "trace.csv").write_text(f"time_s,kbps\n0,{kbps}\n9,{kbps}")
        version = build(Study.open(tmp_path)).version
        return version.recommender("qoe", "US").slate(0)[0].estimated_qos

    network, arms = {"traces": "trace.csv"}, {"qoe": {"policy": "qoe"}}
    set_settings(tmp_path, catalog=CATALOG, cache={"size": 0}, network=network, arms=arms)
    assert uncached_stars(50_000) > 4 > 3 > uncached_stars(1000) > 2 > uncached_stars(250)


def test_simulation_settings_never_change_the_live_study(tmp_path):
    def cached(**changes):
        version = build(Study.open(tmp_path, changes)).version
        return version.id, version.regionals[0].cached.tolist()

    set_settings(tmp_path, catalog=CATALOG | {"trending": 3}, cache={"rule": "greedy", "size": 20})
    assert cached() == cached(**{"simulation.start": "popular"})
    assert cached()[1] != cached(**{"cache.start": "popular"})[1]
