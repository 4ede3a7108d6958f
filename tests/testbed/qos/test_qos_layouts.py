"""The qos commands read other layouts, and say what they made of them."""

import polars as pl
import pytest

from predictor import load_model

CELLS = [(user, service) for user in range(4) for service in range(5)]


@pytest.fixture
def train(tmp_path, qosrec):
    def train(files, *options, data=".", fails=False):
        (tmp_path / "data").mkdir()
        for name, lines in files.items():
            (tmp_path / "data" / name).write_text("\n".join(lines) + "\n")
        model = tmp_path / "qos.model"
        command = ["qos", "train", tmp_path / "data" / data, "--model", "user-mean", "--out", model]
        said = qosrec(*command, *options, fails=fails)
        return said, None if fails else load_model(model).data

    return train


def test_points_that_may_be_thousands_are_refused(train):
    rows = [f"{user};{service};{'1.250' if service else 310}" for user, service in CELLS]
    said, _ = train({"measurements.csv": ["user;service;rt_ms", *rows]}, fails=True)
    assert "row 3, column rt_ms: '1.250' could hold a decimal point or a thousands" in said


def test_wsdream_lists_need_no_header_and_names_no_capitals(train):
    said, data = train(
        {
            "userlist.txt": [f"{n}\t192.0.2.{n}\tChile\t-33\t-7{n}" for n in range(4)],
            "wslist.txt": [f"{n}\thttp://s.example/{n}\ts.example\tPeru" for n in range(5)],
            "rtmatrix.txt": ["0.1\t0.2\t-1\t0.4\t0.5\t"] * 4,
        }
    )
    assert "16 measured cells of 4 users and 5 services" in said
    assert data.users["region", "longitude"].row(3) == ("Chile", -73)
    assert data.services["url", "region"].row(0) == ("http://s.example/0", "Peru")


@pytest.mark.parametrize("data", [".", "rtdata.txt"])
def test_wsdream_time_slices_give_each_cell_its_median(train, data):
    rows = [f"{u} {s} {n} {rt}" for u, s in CELLS for n, rt in enumerate([9, 1 + s, 0.5, 0])]
    said, cells = train({"rtdata.txt": rows}, data=data)
    assert cells.to_frame()["rt"].to_list() == [1 + service for _, service in CELLS]
    assert "Each of 20 cells is the median of up to 4 time slices" in said


def test_unused_columns_and_dropped_rows_are_named(train):
    rows = [f"{user},{service},{40 * service},3" for user, service in CELLS]
    said, data = train({"measurements.csv": ["user,service,rtt_ms,jitter", *rows]})
    assert data.rt.max() == pytest.approx(0.16)
    assert "Read rtt_ms as rt_ms. Columns not used: jitter." in said
    assert "4 of 20 rows have no value above 0 and were left out" in said


def test_times_too_long_for_seconds_are_pointed_out(train):
    rows = [f"{user},{service},{100 + service}" for user, service in CELLS]
    said, _ = train({"measurements.csv": ["user,service,rt", *rows]})
    assert "If they are milliseconds, name the column rt_ms" in said


def test_any_column_can_be_mapped_in_each_command(train, tmp_path, qosrec):
    files = {
        "measurements.csv": ["probe,server,ping", *(f"p{u},s{s},{10 + u}" for u, s in CELLS)],
        "users.csv": ["probe,Land", *(f"p{user},Chile" for user in range(4))],
    }
    ids = ["--column", "user=probe", "--column", "service=2"]
    _, data = train(files, *ids, "--column", "rt_ms=ping", "--column", "user_region=Land")
    assert data.users["region"].to_list() == ["Chile"] * 4

    pairs, out = tmp_path / "data" / "measurements.csv", tmp_path / "predicted.csv"
    qosrec("qos", "predict", tmp_path / "qos.model", pairs, *ids, "--out", out)
    assert pl.read_csv(out)["user", "service", "rt"].row(-1) == ("p3", "s4", pytest.approx(0.013))


def test_users_named_by_their_addresses_are_pointed_out(train):
    rows = [f"192.0.2.{user},{service},1" for user, service in CELLS]
    said, _ = train({"measurements.csv": ["user,service,rt", *rows]})
    assert "Users' ids are IP addresses" in said
