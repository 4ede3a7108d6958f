"""What a result may replace of its own kind, and what is left when replacing it goes wrong."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import analysis
from testbed import Experiment, Study, export_study, sweep
from testbed.simulation.planning import sweep as sweeping
from tests.analysis.generated import generate, save
from tests.files import contents, names_in
from tests.processes import ROOT
from tests.studies import write_study

FEW = ("--sessions", 10, "--workers", 1)


@pytest.fixture
def study(tmp_path, live_study):
    return live_study(tmp_path / "study", seed=1)


def test_no_file_of_an_earlier_simulation_stays_and_ones_own_do(study, tmp_path, qosrec):
    out = tmp_path / "out"
    qosrec("simulate", study, *FEW, "--out", out)
    (out / "notes.txt").write_text("mine")
    qosrec("simulate", study, *FEW, "--format", "parquet", "--out", out)
    assert not list(out.glob("*.csv"))
    qosrec("simulate", study, *FEW, "--summary-only", "--out", out)
    assert names_in(out) == ["notes.txt", "summary.json"]
    assert "holds a simulation" in qosrec("export", study, "--out", out, fails=True)
    Experiment.of(Study.open(study), workers=1).run(10, out)
    assert not (out / "summary.json").exists()


def test_another_studys_result_stays(study, tmp_path, qosrec, live_study):
    other = live_study(tmp_path / "other", ["cy"], seed=2)
    for command, *rest in [("export",), ("backup",), ("payments",), ("simulate", *FEW)]:
        out = tmp_path / command
        qosrec(command, study, *rest, "--out", out)
        before = contents(out)
        assert "another study" in qosrec(command, other, *rest, "--out", out, fails=True)
        assert contents(out) == before


def test_a_result_that_someone_has_edited_stays(study, tmp_path, qosrec):
    for command, out, name in [("export", "data", "data/views.csv"), ("payments", *["pay"] * 2)]:
        qosrec(command, study, "--out", tmp_path / out)
        with (tmp_path / name).open("a") as file:
            file.write("checked by hand\n")
        assert "has been changed" in qosrec(command, study, "--out", tmp_path / out, fails=True)
        assert "by hand" in (tmp_path / name).read_text()


def test_results_may_lie_in_the_studys_folder_and_follow_its_changes(study, qosrec):
    calls = [("export", "."), ("backup", "backup.zip"), ("payments", "pay.csv")]
    for _ in range(2):
        for command, out in calls:
            qosrec(command, study, "--out", study / out)
        qosrec("simulate", study, *FEW, "--out", study / "runs" / "first")
        (study / "cached.txt").write_text("v1")
    assert len(names_in(study / "versions")) == 2


def test_a_studys_input_stays_even_when_it_is_empty(study, qosrec):
    (study / "cached.txt").write_text("")
    assert "is an input" in qosrec("payments", study, "--out", study / "cached.txt", fails=True)


def test_what_the_first_release_stored_is_recognised(tmp_path, qosrec):
    shutil.unpack_archive(ROOT / "tests" / "stored" / "0.1.0.zip", tmp_path)
    study, predicted = tmp_path / "study", tmp_path / "predicted.csv"
    qosrec("restore", tmp_path / "backup.zip", study)
    qosrec("export", study, "--out", tmp_path / "dataset")
    qosrec("backup", study, "--out", tmp_path / "backup.zip")
    qosrec("calibrate", save(generate(150), tmp_path / "pilot"), "--out", tmp_path / "viewers.json")

    pairs, measured = shutil.copy(predicted, tmp_path / "pairs.csv"), tmp_path / "measured.csv"
    pl.read_csv(pairs).with_columns(pl.col("rt") * 1.1).write_csv(measured)
    predict = ["qos", "predict", tmp_path / "default.model", pairs, "--out"]
    qosrec(*predict, predicted)
    assert "not written by qosrec" in qosrec(*predict, measured, fails=True)


def test_the_python_functions_refuse_as_the_commands_do(study, tmp_path):
    opened, export, mine = Study.open(study), tmp_path / "export", tmp_path / "mine"
    export_study(opened, export)
    mine.mkdir()
    for name in ("views.csv", "report.html", "sweep.csv"):
        (mine / name).write_text("mine")
    results, before = analysis.analyze(export), (contents(export), contents(mine))
    for out in (export, mine):
        with pytest.raises(ValueError, match="Nothing was replaced"):
            Experiment.of(opened, workers=1).run(10, out)
        with pytest.raises(ValueError, match="Nothing was replaced"):
            sweep(study, {"session.slate": [3]}, 10, out, workers=1)
        with pytest.raises(ValueError, match="Nothing was replaced"):
            analysis.write_report(results, out)
        with pytest.raises(ValueError, match="Nothing was replaced"):
            save(generate(5), out)
    assert (contents(export), contents(mine)) == before


def test_a_refusal_comes_before_the_study_is_built(tmp_path, qosrec):
    study = write_study(tmp_path / "study")
    (tmp_path / "summary.json").write_text("mine")
    qosrec("simulate", study, *FEW, "--out", tmp_path, fails=True)
    assert not (study / "built").exists()


def test_an_interrupted_sweep_goes_on_and_keeps_no_stale_point(study, tmp_path, monkeypatch):
    def stop_after_one(done, total):
        if done:
            raise KeyboardInterrupt

    out, simulate, runs = tmp_path / "sweep", sweeping._simulate, []
    monkeypatch.setattr(sweeping, "_simulate", lambda *job: runs.append(1) or simulate(*job))
    with pytest.raises(KeyboardInterrupt):
        sweep(study, {"session.slate": [3, 4]}, 10, out, workers=1, progress=stop_after_one)
    sweep(study, {"session.slate": [3, 4]}, 10, out, workers=1)
    sweep(study, {"session.slate": [4]}, 10, out, workers=1)
    assert (len(runs), len(names_in(out / "points"))) == (2, 1)


def test_every_file_is_on_disk_before_it_takes_its_name(study, tmp_path, qosrec, monkeypatch):
    synced, named, fsync, replace = set(), {}, os.fsync, os.replace

    def rename(source, target):
        named[Path(target)] = os.stat(source).st_ino in synced  # noqa: PTH116
        replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda fd: synced.add(os.fstat(fd).st_ino) or fsync(fd))
    monkeypatch.setattr(os, "replace", rename)
    out = tmp_path / "out"
    for command, name in [("export", "data"), ("backup", "backup.zip"), ("payments", "pay.csv")]:
        synced.clear()
        qosrec(command, study, "--out", out / name)
    assert all(named[file] for file in out.rglob("*") if file.is_file())
    assert out.stat().st_ino in synced


@pytest.mark.parametrize("failing", [0, 4, 7, 13])
@pytest.mark.parametrize("error", [PermissionError, KeyboardInterrupt])
def test_a_rename_that_fails_brings_the_earlier_result_back(tmp_path, failing, error):
    """On Windows, a table that is open in a spreadsheet cannot be moved."""
    out = save(generate(3), tmp_path)
    before, replace, renames = contents(out), os.replace, iter(range(99))

    def rename(source, target):
        if next(renames) == failing:
            raise error
        replace(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", rename)
        with pytest.raises(error):
            save(generate(4), out, "parquet")
    assert contents(out) == before


def test_a_second_run_is_refused_and_a_killed_runs_files_are_cleared(tmp_path):
    first = generate(3)
    with analysis.DatasetWriter(tmp_path / "out", first.about):
        shutil.copytree(tmp_path / "out", tmp_path / "killed")
        with pytest.raises(analysis.DataError, match="another run"):
            save(first, tmp_path / "out")
    assert contents(save(first, tmp_path / "killed")).keys() == contents(tmp_path / "out").keys()


def test_a_damaged_manifest_is_not_told_to_export_again(study, tmp_path, qosrec):
    (tmp_path / "datapackage.json").write_text('{"qosrec": ')
    assert "Move it away" in qosrec("export", study, "--out", tmp_path, fails=True)
