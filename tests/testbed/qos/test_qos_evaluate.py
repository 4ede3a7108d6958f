import polars as pl
import pytest
from PIL import Image

GRID = ["--model", "service-mean,pmf", "--density", "0.2,40%", "--seed", "0", "--seed", "1"]
GRID += ["--set", "dimension=2,4", "--set", "regularisation=2"]
TIMES = ["train_s", "predict_s"]


@pytest.fixture(scope="module")
def local(qosrec, tables, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluation")
    return out, qosrec("qos", "evaluate", tables, *GRID, "--workers", 1, "--out", out)


def test_it_runs_every_combination_and_prints_the_protocol(local):
    out, output = local
    runs, means = pl.read_csv(out / "runs.csv"), pl.read_csv(out / "results.csv")

    assert means["model"].unique(maintain_order=True).to_list() == [
        "service-mean",
        "pmf dimension=2 regularisation=2",
        "pmf dimension=4 regularisation=2",
    ]
    assert (runs.height, means.height) == (3 * 2 * 2 * 2, 3 * 2 * 2)
    own = {"model": "service-mean", "density": 0.2, "metric": "tp"}
    assert means.filter(**own)["npre"].item() == pytest.approx(runs.filter(**own)["npre"].mean())
    for word in ("MAE", "RMSE", "MRE", "NPRE", "train s", "Protocol", "Throughput (kbps) at 40%"):
        assert word in output
    for plot in ("errors.png", "curves.png"):
        with Image.open(out / plot) as image:
            assert image.width > 1000


def test_a_second_call_reuses_finished_runs(qosrec, tables, local):
    out, _ = local
    before = pl.read_csv(out / "runs.csv")
    next((out / "runs").glob("service-mean-*")).write_text("{")

    qosrec("qos", "evaluate", tables, *GRID, "--workers", 1, "--out", out)

    after = pl.read_csv(out / "runs.csv")
    assert after.drop(TIMES).equals(before.drop(TIMES))
    assert (after["train_s"] != before["train_s"]).sum() == 2


def test_the_default_model_reports_its_coverage_beside_others(qosrec, tables, tmp_path):
    grid = ["--model", "default,pmf", "--density", 0.3, "--seed", 0, "--set", "epochs=2"]

    qosrec("qos", "evaluate", tables, *grid, "--workers", 1, "--out", tmp_path)

    coverage = pl.read_csv(tmp_path / "results.csv")["coverage"].to_list()
    assert coverage == [pytest.approx(0.8, abs=0.1)] * 2 + [None] * 2


def test_a_cluster_gives_the_same_results(qosrec, tables, local, dask_scheduler, tmp_path):
    qosrec("qos", "evaluate", tables, *GRID, "--scheduler", dask_scheduler, "--out", tmp_path)

    there, here = (pl.read_csv(out / "runs.csv").drop(TIMES) for out in (tmp_path, local[0]))
    assert there.equals(here)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--density", "0.1,0.59"], "test cells with rt"),
        (["--density", "0.7"], "are measured"),
        (["--density", "5"], "such as 0.05 or 5%"),
        (["--model", "pmf", "--set", "loss=l2"], "None of the chosen models has a setting 'loss'"),
        (["--model", "nfmf", "--set", "loss=l1,l3"], "'l3' cannot be the loss"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(qosrec, tables, tmp_path, arguments, message):
    output = qosrec("qos", "evaluate", tables, *arguments, "--out", tmp_path / "out", fails=True)

    assert message in output
    assert not (tmp_path / "out").exists()
