"""Adaptive streaming in simulation: two links, bytes, watch time and cache sizes."""

import json
import re

import numpy as np
import polars as pl
import pytest

from analysis import read_dataset
from testbed import Experiment, Study, calibrate
from testbed.study.building import build
from tests.studies import set_settings, write_study

WHOLE = {"stopping": False}
# The default ladder has 11,250 kbps in all.
STORED_BYTES_PER_S = 11_250 * 125


def steady(folder, name, kbps):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.csv").write_text(f"time_s,kbps\n0,{kbps}\n9,{kbps}")
    return f"{name}.csv"


def simulated(folder, sessions=400):
    summary = Experiment.of(Study.open(folder)).run(sessions, folder / "out")
    results = {name: found.value for name, found in summary.arms["related"].results.items()}
    return results, read_dataset(folder / "out").views.filter(arm="related"), summary.assumptions


def test_a_cached_video_crosses_only_the_access_link(tmp_path):
    def kbps(access_kbps, origin_kbps):
        links = {
            "access": steady(tmp_path, "a", access_kbps),
            "traces": steady(tmp_path, "o", origin_kbps),
        }
        _, views, _ = simulated(write_study(tmp_path, duration_s=200, network=links))
        return [views.filter(cached=state)["planned_kbps"].mean() for state in (True, False)]

    assert max(kbps(462, 50_000)) < 462
    cached, uncached = kbps(50_000, 462)
    assert uncached < 462 < 4000 < cached


def test_broadband_traces_hardly_stall_a_player_that_adapts(tmp_path, shared_data):
    network = {"traces": str(shared_data / "traces" / "oboe")}
    adaptive, *_ = simulated(write_study(tmp_path, duration_s=200, network=network))
    fixed, *_ = simulated(
        write_study(tmp_path, duration_s=200, network=network | {"bitrate_kbps": 2500})
    )
    assert adaptive["stall_ratio"] < 0.02 < 0.15 < fixed["stall_ratio"]
    assert (fixed["mean_kbps"], fixed["switches_per_view"]) == (pytest.approx(2500), 0)


def test_traffic_is_the_bytes_of_the_segments_fetched(tmp_path):
    rows = [f"{n},1000,{size}" for n, size in enumerate([400_000, 500_000, 900_000])]
    (tmp_path / "sizes.csv").write_text("\n".join(["segment,kbps,bytes", *rows]))
    network = {"traces": steady(tmp_path, "o", 600), "sizes": "sizes.csv"}
    results, views, _ = simulated(
        write_study(tmp_path, duration_s=18, network=network, simulation=WHOLE)
    )
    each_gb = (400_000 + 500_000 + 900_000 + 400_000 + 500_000 / 2) / 1e9
    assert results["origin_gb"] == pytest.approx(each_gb * (~views["cached"]).sum())
    assert results["whole_origin_gb"] == pytest.approx(results["origin_gb"])
    assert results["byte_hit_ratio"] == pytest.approx(views["cached"].mean())
    assert results["mean_watched_s"] == 18
    for name, column in {"stalls_per_view": "stalls", "mean_startup_ms": "startup_ms"}.items():
        assert results[name] == pytest.approx(views[f"planned_{column}"].mean())


def test_a_cap_on_waits_is_printed_with_how_often_it_was_met(tmp_path, qosrec):
    network = {"traces": steady(tmp_path, "o", 20), "max_stall_s": 3}
    said = qosrec(
        "simulate",
        write_study(tmp_path, network=network),
        "--sessions",
        50,
        "--out",
        tmp_path / "out",
    )
    arm = json.loads((tmp_path / "out" / "summary.json").read_text())["arms"]["related"]
    assert "No stall or start-up delay lasts over 3 s" in said
    assert "Views with a wait cut at max_stall_s" in said
    assert arm["capped_share"] == arm["stalled_share"] > 0
    assert {"mean_kbps", "byte_hit_ratio", "origin_gb"} <= arm["intervals"].keys()


@pytest.mark.parametrize(
    ("delivery", "session", "share"),
    [
        ({"stalls": [{"at_s": 9, "stall_ms": 1000}]}, {}, 0.95),
        ({"stalls": [{"at_s": 9, "stall_ms": 20_000}]}, {}, 0.95**20),
        ({"stall_ms": 0, "startup_ms": 2000}, {}, 1),
        ({"stall_ms": 0, "startup_ms": 7000}, {}, 1 - 5 * 0.058),
        ({"stall_ms": 0, "startup_ms": 60_000}, {"min_watch_s": 10}, 0.1),
    ],
)
def test_viewers_stop_part_way_by_the_published_figures(tmp_path, delivery, session, share):
    write_study(tmp_path, duration_s=100, delivery=delivery, session=session)
    results, views, assumptions = simulated(tmp_path, 20_000)
    assert views.filter(cached=False)["watched_s"].mean() == pytest.approx(100 * share, abs=0.7)
    assert views.filter(cached=True)["watched_s"].min() == 100
    assert results["mean_watched_s"] == pytest.approx(views["watched_s"].mean(), abs=0.01)
    assert any("5.8% give it up" in line for line in assumptions)


def test_stopping_saves_bytes_and_changes_no_rating(tmp_path):
    network = {"traces": steady(tmp_path, "o", 2000), "bitrate_kbps": 2500}
    stopping, whole = (
        simulated(write_study(tmp_path, duration_s=300, network=network, simulation=simulation))[0]
        for simulation in ({}, WHOLE)
    )
    assert stopping["whole_origin_gb"] == whole["origin_gb"] > 2 * stopping["origin_gb"]
    assert stopping["mean_qoe"] == whole["mean_qoe"]


def test_calibrate_finds_the_viewers_level_and_slope_under_any_playback(tmp_path):
    arms = {"related": {"stalls": [{"at_s": 9, "stall_ms": 4000}]}, "low": {"height_px": 360}}
    Experiment.of(Study.open(write_study(tmp_path, arms=arms))).run(2500, tmp_path / "out")
    found, true = (
        calibrate(read_dataset(tmp_path / "out")),
        Experiment.of(Study.open(tmp_path)).viewers,
    )
    assert found.stars.level == pytest.approx(true.stars.level, abs=0.1)
    assert found.stars.slope == pytest.approx(true.stars.slope, abs=0.07)


@pytest.mark.parametrize("rule", ["paper", "popular", "greedy"])
def test_a_cache_holds_a_share_of_the_videos_or_so_many_bytes(tmp_path, rule):
    def cached(size):
        set_settings(tmp_path, catalog={"generate": 1000}, cache={"rule": rule, "size": size})
        version = build(Study.open(tmp_path)).version
        return version.duration_s[version.regionals[0].cached]

    assert (len(cached("2.5%")), len(cached("0.01 %")), len(cached("0%"))) == (25, 1, 0)
    assert 0.99 * 20e9 < cached("20 GB").sum() * STORED_BYTES_PER_S <= 20e9
    assert np.array_equal(cached("20 GB"), cached("20000mb"))


def test_a_sweep_says_where_the_papers_rule_could_not_fill_the_cache(tmp_path, qosrec):
    set_settings(tmp_path, catalog={"generate": 1000, "trending": 2})
    said = qosrec(
        "sweep",
        tmp_path,
        "--vary",
        "cache.size=1%,50%",
        "--sessions",
        20,
        "--out",
        tmp_path / "out",
        "--workers",
        1,
    )
    assert re.search(r"At some points: The cache holds \d+ videos, less than cache.size", said)


def test_the_qoe_policy_does_not_nudge_for_a_videos_length(tmp_path):
    settings = {
        "catalog": {"generate": 300},
        "cache": {"size": 0},
        "arms": {"a": {"policy": "qoe"}},
    }
    set_settings(tmp_path, **settings, network={"traces": steady(tmp_path, "o", 900)})
    assert Experiment.of(Study.open(tmp_path)).run(200).arms["a"].results["nudged_share"].value == 0


@pytest.mark.parametrize("rule", ["lru", "lfu"])
def test_a_changing_cache_in_bytes_is_as_one_in_videos_if_they_are_of_one_size(tmp_path, rule):
    def views(size):
        cache = {"rule": rule, "size": size}
        return simulated(write_study(tmp_path, cache=cache, simulation={"replicates": 2}))[1]

    assert views(f"{8.5 * 30 * STORED_BYTES_PER_S} B").equals(views(8))


def test_the_report_counts_a_much_lower_picture_as_low_qos(tmp_path, qosrec):
    network = {"access": steady(tmp_path, "a", 50_000), "traces": steady(tmp_path, "o", 1700)}
    _, views, _ = simulated(write_study(tmp_path, duration_s=200, network=network), 100)
    qosrec("analyze", tmp_path / "out", "--out", tmp_path / "report")
    ratings = json.loads((tmp_path / "report" / "results.json").read_text())["ratings"]
    rated = read_dataset(tmp_path / "out").views.drop_nulls("qos")
    assert views.select(pl.max("planned_stalls"), pl.max("planned_startup_ms") < 2000).row(0) == (
        0,
        True,
    )
    assert ratings["low"]["qos"]["n"] == (~rated["cached"]).sum()
    assert ratings["high"]["qos"]["n"] == rated["cached"].sum()
