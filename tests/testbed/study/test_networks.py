"""Delivery from a QoS table, and the qoe policy's estimates of it."""

import re

import polars as pl
import pytest

from analysis import read_dataset
from predictor import load_model, save_model, train
from recommender.delivery.delivery import Viewing
from testbed.qos import read_measurements
from testbed.study.building import build
from testbed.study.folder import Study
from tests.measured_networks import write_network_study
from tests.studies import Participant, app_of, exported

ARMS = {
    "related": {},
    "qoe": {"policy": "qoe", "qos_model": "qos.model"},
    "truth": {"policy": "qoe", "true_qos": True},
}


def test_the_min_rule_avoids_stalls_and_its_estimates_reach_the_report(tmp_path, qosrec):
    qosrec(
        "simulate",
        write_network_study(tmp_path, arms=ARMS),
        "--sessions",
        400,
        "--out",
        tmp_path / "out",
    )
    dataset = read_dataset(tmp_path / "out")
    stalled = (
        dataset.views.filter(origin="slate")
        .group_by("arm")
        .agg((pl.col("planned_stalls") > 0).mean())
    )
    shares = dict(stalled.rows())
    assert shares["related"] > 0.4
    assert max(shares["qoe"], shares["truth"]) < 0.05
    assert set(dataset.sessions.filter(region="BR")["network"]) == {
        f"Brazil{n}" for n in range(8, 12)
    }
    scored = dataset.recommendations.drop_nulls("score")
    least = scored.select(pl.min_horizontal("estimated_qos", "estimated_interest")).to_series()
    assert scored["score"].to_list() == pytest.approx(least.to_list(), abs=1e-3)
    qosrec("analyze", tmp_path / "out", "--out", tmp_path / "report")
    report = (tmp_path / "report" / "report.html").read_text()
    assert "That factor is an assumption" in report
    assert re.search(r"estimates missed the ratings by \d\.\d+", report)


def test_true_values_drive_delivery_but_never_reach_the_recommender(tmp_path):
    def build_with_truth_times(factor):
        table = pl.read_csv(tmp_path / "qos.csv")
        seen = pl.Series(
            load_model(tmp_path / "qos.model").has_seen(table["user"], table["service"])
        )
        changed = pl.when(seen).then("tp").otherwise(pl.col("tp") * factor)
        table.with_columns(changed).write_csv(tmp_path / "qos.csv")
        version = build(Study.open(tmp_path)).version
        return version.recommender("qoe", "GR").slate(0), version.delivery("qoe").plan(
            Viewing(2, 30.0)
        )

    write_network_study(tmp_path)
    (slate, plan), (same_slate, slower_plan) = map(build_with_truth_times, (1, 0.1))
    assert slate == same_slate
    assert len(plan.stalls) == 0 < len(slower_plan.stalls)


def test_an_unknown_host_or_region_falls_back_and_is_counted(tmp_path, qosrec):
    write_network_study(tmp_path, regions=["GR", "JP"])
    table = tmp_path / "videos.csv"
    table.write_text(table.read_text().replace(",h3", ",elsewhere"))
    report = qosrec("catalog", "check", tmp_path)
    assert "Unknown regions: 1" in report
    assert "Unknown hosts: 1" in report
    with app_of(tmp_path) as app:
        Participant(app).send(agree="yes").send(region="JP").send().send(video=3).finish()
    assert any(
        "1 hosts are not in the QoS table" in line for line in exported(tmp_path).about.assumptions
    )


def test_a_missing_mismatched_or_all_seeing_model_is_refused(tmp_path, qosrec):
    write_network_study(tmp_path)
    data = read_measurements(tmp_path / "qos.csv")
    save_model(train(data, "upcc"), tmp_path / "qos.model")
    assert "trained on every cell" in qosrec("serve", tmp_path, fails=True)
    pl.read_csv(tmp_path / "qos.csv").with_columns(pl.col("tp") * 2).write_csv(tmp_path / "qos.csv")
    assert "was not trained on network.table" in qosrec("serve", tmp_path, fails=True)
    (tmp_path / "qos.model").unlink()
    assert "arms.qoe.qos_model names qos.model" in qosrec("serve", tmp_path, fails=True)
