from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from testbed.simulation.experiment import Experiment
from testbed.simulation.measures import difference
from testbed.simulation.planning import sweep as sweeping
from testbed.simulation.planning.power import participants_needed
from testbed.study.folder import Study
from tests.studies import set_settings

VARY = {"arms.bfs.max_nudged": [0, 1, 3], "cache.size": [60, 120]}


@pytest.fixture
def study(tmp_path):
    set_settings(tmp_path, catalog={"generate": 1000, "related_length": 12}, cache={"size": 100})
    return tmp_path


def test_the_advised_size_has_the_promised_power_under_the_reports_own_test(study):
    needs = participants_needed(Experiment.of(Study.open(study)))
    qoe, interest, _ = (need for need in needs if need.scenario == "as stated")
    other = Experiment.of(Study.open(study), seed=1)

    def repeated(size, result):
        runs = (other.arm(arm) for arm in ("bfs", "related"))
        arms = [run.play(600 * size, each_session=True).totals for run in runs]
        return [
            difference(*pair, result)
            for pair in zip(*(np.split(a, 600) for a in arms), strict=True)
        ]

    assert np.mean([d.p < 0.05 for d in repeated(qoe.per_arm, "mean_qoe")]) == pytest.approx(
        0.8, abs=0.05
    )
    harmless = [d.p_above(-0.3) < 0.05 for d in repeated(interest.per_arm, "mean_interest")]
    assert np.mean(harmless) == pytest.approx(0.8, abs=0.05)
    assert qoe.per_arm_corrected > qoe.per_arm


def test_power_gives_no_number_where_the_arms_do_not_differ(tmp_path, qosrec):
    set_settings(tmp_path, catalog={"generate": 200}, arms={"a": {}, "b": {}})
    assert "out of reach" in qosrec("power", tmp_path)
    assert "out of reach" not in qosrec("power", tmp_path, "--effect", 0.2)


def test_a_sweep_writes_its_table_and_figure(study, qosrec):
    vary = ["--vary", "arms.bfs.max_nudged=0,1,3", "--vary", "cache.rule=paper,popular"]
    qosrec("sweep", study, *vary, "--sessions", 2000, "--out", study / "out")
    table = pl.read_csv(study / "out" / "sweep.csv").filter(arm="bfs", **{"cache.rule": "paper"})
    assert table["hit_ratio"].is_sorted()
    assert table["relevance_kept"].is_sorted(descending=True)
    assert (study / "out" / "trade-off.png").read_bytes().startswith(b"\x89PNG")
    refusal = qosrec(
        "sweep", study, "--vary", "cache.sise=1", "--sessions", 1, "--out", study, fails=True
    )
    assert "Did you mean size?" in refusal


@pytest.mark.parametrize(
    ("vary", "options", "labels"),
    [
        (["cache.size=0.1%,0.11%,1%,5%"], [], ["0.1%", "5%", "Mean qoe"]),
        (["cache.size=5,2%,1 GB"], ["--plot", "mean_watched_s"], ["1 GB", "Watch time a view (s)"]),
        (["seed=1,2", "cache.rule=paper,popular"], ["--against", "cache.rule"], ["seed = 2"]),
        (["arms.bfs.max_nudged=0,1,2"], ["--against", "stall_ratio"], ["Stall ratio"]),
    ],
)
def test_a_sweep_draws_any_result_against_any_setting_with_no_text_lost(
    study, qosrec, monkeypatch, vary, options, labels
):
    drawn, save = [], Figure.savefig

    def look(figure, *arguments, **how):
        save(figure, *arguments, **how)
        figure.draw_without_rendering()
        ticks = [
            tick.label1
            for axes in figure.axes
            for axis in (axes.xaxis, axes.yaxis)
            for tick in axis._update_ticks()
        ]
        titles = [t for a in figure.axes for t in (a.title, a.xaxis.label, a.yaxis.label)]
        keys = [text for legend in figure.legends for text in legend.get_texts()]
        texts = [text for text in (*ticks, *titles, *keys) if text.get_text()]
        boxes = [text.get_window_extent() for text in texts if text.get_rotation() % 90 == 0]
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert all(figure.bbox.padded(1).contains(*corner) for b in boxes for corner in b.corners())
        drawn.extend(text.get_text() for text in texts)

    monkeypatch.setattr(Figure, "savefig", look)
    varied = [word for setting in vary for word in ("--vary", setting)]
    qosrec(
        "sweep", study, *varied, *options, "--sessions", 300, "--out", study / "out", "--workers", 1
    )
    assert set(labels) <= set(drawn)
    assert (study / "out" / "results.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("option", "name", "message"),
    [
        ("--plot", "qoe", "should be a result: hit_ratio"),
        ("--plot", "origin_gb", "needs a study with [network]"),
        ("--against", "seed", "a varied setting (cache.size) or a result"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_first(study, qosrec, option, name, message):
    arguments = "--vary", "cache.size=1,2", "--sessions", 10**9, "--out", study / "out"
    assert message in qosrec("sweep", study, *arguments, option, name, fails=True)


def test_an_interrupted_sweep_resumes_but_never_reuses_stale_points(study, monkeypatch):
    def stop(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweeping.sweep(study, VARY, 500, study / "out", workers=1, progress=stop)
    heard = []
    resumed = sweeping.sweep(
        study, VARY, 500, study / "out", workers=1, progress=lambda n, _: heard.append(n)
    )
    assert heard == [4, 5, 6]
    assert resumed.equals(sweeping.sweep(study, VARY, 500, study / "whole", workers=1))
    set_settings(study, catalog={"generate": 900, "related_length": 12})
    assert not resumed.equals(sweeping.sweep(study, VARY, 500, study / "out", workers=1))


def test_a_sweep_redoes_its_points_after_an_upgrade(study, tmp_path_factory, monkeypatch):
    def already_done():
        heard = []
        options = {"workers": 1, "progress": lambda done, _: heard.append(done)}
        sweeping.sweep(study, {"cache.size": [60]}, 50, study / "out", **options)
        return heard[0]

    source = tmp_path_factory.mktemp("installed") / "recommender" / "slates.py"
    source.parent.mkdir()
    source.write_text("size = 5")
    monkeypatch.setattr("testbed.__file__", str(source))
    assert [already_done(), already_done()] == [0, 1]
    source.write_text("size = 6")
    assert already_done() == 0


def test_quitters_who_rate_nothing_call_for_more_participants(study):
    def per_arm(**changes):
        experiment = Experiment.of(Study.open(study))
        viewers = experiment.viewers.model_copy(update=changes)
        return participants_needed(replace(experiment, viewers=viewers), effect=0.2)[0].per_arm

    assert per_arm() > 1.15 * per_arm(rated_before_quitting=(1.0, 1.0, 1.0, 1.0))


def test_a_dask_cluster_gives_the_same_sweep(study, dask_scheduler):
    local = sweeping.sweep(study, VARY, 500, study / "local", workers=1)
    assert local.equals(
        sweeping.sweep(study, VARY, 500, study / "cluster", scheduler=dask_scheduler)
    )
