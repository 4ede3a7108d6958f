import re
import shutil
import sys

import polars as pl
import pytest

from predictor import MODELS, load_model, registry
from tests.predictor.networks import QUICK, write_wsdream
from tests.processes import ROOT, free_port, running, wait_for_page


@pytest.fixture(scope="module")
def model(qosrec, tables, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "new folder" / "qos.model"
    settings = [f"--set={name}={value}" for name, value in QUICK.items()]
    output = qosrec("qos", "train", tables, "--density", "40%", *settings, "--out", path)
    assert "1,440 measured cells of 30 users and 120 services" in output
    return path


def test_predictions_keep_the_order_and_name_new_ids(qosrec, model, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,service\nu1,s0\n=new,s0\nu0,s0\nu1,s0\n")

    output = qosrec("qos", "predict", model, tmp_path / "pairs.csv", "--out", tmp_path / "out.csv")

    table = pl.read_csv(tmp_path / "out.csv")
    assert table.columns == ["user", "service", "rt", "tp"]
    assert table["user"].to_list() == ["u1", "'=new", "u0", "u1"]
    expected = load_model(model).predict(["u1", "=new", "u0", "u1"], ["s0"] * 4)
    assert table.select("rt", "tp").to_numpy() == pytest.approx(expected.values, rel=1e-5)
    assert "New to the model: user '=new'" in output


def test_predictions_take_attributes_and_give_intervals(qosrec, model, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,service,user_region\na,s0,Japan\nb,s0,Chile\n")

    qosrec("qos", "predict", model, tmp_path / "pairs.csv", "--interval", "--out", tmp_path / "o")

    table = pl.read_csv(tmp_path / "o")
    assert table["rt"][0] < table["rt"][1]
    assert (table["tp_low"] < table["tp_high"]).all()


def test_an_input_is_never_overwritten(qosrec, model, tables):
    pairs = tables / "measurements.csv"
    assert "is an input" in qosrec("qos", "predict", model, pairs, "--out", pairs, fails=True)
    assert "is an input" in qosrec("qos", "train", pairs, "--out", pairs, fails=True)


def test_recommend_ranks_the_candidates(qosrec, model):
    output = qosrec("qos", "recommend", model, "u0", "--candidates", "s0,s3,s1", "--by", "tp")

    ranked = re.findall(r"\bs\d+\b", output)
    assert (ranked[0], len(ranked)) == ("s3", 3)


@pytest.mark.parametrize("command", [["recommend", "u0"], ["serve"]])
def test_a_damaged_model_is_refused(qosrec, model, tmp_path, command):
    (tmp_path / "cut").write_bytes(model.read_bytes()[:-10])

    assert "is damaged" in qosrec("qos", command[0], tmp_path / "cut", *command[1:], fails=True)


def test_a_missing_extra_is_named(qosrec, tables, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)

    output = qosrec("qos", "train", tables, "--model=nfmf", "--out", tmp_path / "m", fails=True)

    assert "needs the 'neural' extra" in output


def test_fetch_unpacks_wsdream_from_a_local_server(qosrec, tmp_path):
    write_wsdream(tmp_path / "dataset1", "1\t2\t3\n4\t5\t-1\n", "1\t2\t3\n4\t5\t-1\n")
    shutil.make_archive(str(tmp_path / "set"), "zip", tmp_path, "dataset1")
    port = free_port()
    url, out = f"http://127.0.0.1:{port}", tmp_path / "out"
    server = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, port]

    with running(server) as process:
        wait_for_page(url, process)
        missing = qosrec("qos", "fetch", "--url", f"{url}/no.zip", "--out", out, fails=True)
        output = qosrec("qos", "fetch", "--url", f"{url}/set.zip", "--out", out)

    assert "404" in missing
    assert "5 measured cells of 2 users and 3 services" in output


def test_the_manual_names_every_model_and_setting(qosrec):
    page, listing = (ROOT / "docs" / "prediction.md").read_text(), qosrec("qos", "models")

    for model in MODELS:
        for name in (model, *registry.setting_names(model)):
            assert f"`{name}`" in page
            assert name in listing


def test_the_manuals_examples_run(tables, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "prediction.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}

    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)

    assert names["ranking"].height == 3
