import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictor import Measurements, PredictorError, read_wsdream, split, train
from tests.predictor.networks import made_up, write_wsdream

RT, TP = "0.5\t-1\t2\t\n-1\t0\t4\t\n", "8\t3\t-1\t\n-1\tInfinity\t1\t\n"


def test_a_wsdream_folder_is_read_with_its_quirks(tmp_path):
    data = read_wsdream(write_wsdream(tmp_path, RT, TP))

    assert data.to_frame().rows() == [
        ("0", "0", 0.5, 8),
        ("0", "1", None, 3),
        ("0", "2", 2, None),
        ("1", "2", 4, 1),
    ]
    assert data.users["autonomous_system"].to_list() == ["AS1 One", "AS2 Telefônica"]
    assert data.services["latitude"].to_list() == [35, None, None]


@pytest.mark.parametrize(
    ("rt", "message"),
    [
        ("1\t2\t3\n", "has 1 rows, but userlist.txt lists 2 users"),
        ("1\t2\t3\n1\t2", "line 2: 2 values"),
        ("1\t2\t3\n1\tslow\t3\n", "line 2: .*'slow'"),
        ("", "has 0 rows"),
    ],
)
def test_a_broken_matrix_is_refused(tmp_path, rt, message):
    with pytest.raises(PredictorError, match=message):
        read_wsdream(write_wsdream(tmp_path, rt, TP))


def test_the_wsdream_sample_has_its_known_size(shared_data):
    data = read_wsdream(shared_data / "wsdream")

    assert (data.users.height, data.services.height, len(data)) == (339, 5825, 330_464)
    assert np.count_nonzero(~np.isnan(data.tp)) == 288_011
    assert data.services["autonomous_system"].null_count() == 1212
    assert len(split(data, 0.05).train) == 98_734


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("xyz"), st.integers(-1, 9)), max_size=20
    )
)
def test_each_cell_is_the_median_of_its_positive_values(rows):
    rows = [*rows, ("a", "x", 1)]
    data = Measurements.from_frames(pl.DataFrame(rows, ["user", "service", "rt"], orient="row"))

    expected = {}
    for user, service, rt in rows:
        if rt > 0:
            expected.setdefault((user, service), []).append(rt)
    found = {(user, service): rt for user, service, rt, _ in data.to_frame().rows()}
    assert found == {cell: np.median(values) for cell, values in expected.items()}
    assert data.find(data.user_ids, data.service_ids).tolist() == list(range(len(data)))


@pytest.mark.parametrize(
    ("change", "users", "message"),
    [
        ({"user": [None]}, None, "Measurement 1 has no user"),
        ({"rt": ["slow"]}, None, "'slow', which is not a number"),
        ({"rt": [float("inf")]}, None, "cannot be a measurement"),
        ({"rt": [-1]}, None, "There is no measurement"),
        ({}, {"id": ["a", "a"], "region": ["Chile", "Japan"]}, "is both 'Chile' and 'Japan'"),
        ({}, {"id": ["a"], "latitude": [139]}, "latitude 139"),
    ],
)
def test_bad_frames_are_refused(change, users, message):
    cells = pl.DataFrame({"user": ["a"], "service": ["x"], "rt": [1], **change})
    with pytest.raises(PredictorError, match=message):
        Measurements.from_frames(cells, users and pl.DataFrame(users))


@given(st.floats(0.01, 0.5), st.integers(0, 2**32 - 1))
def test_a_split_puts_each_cell_on_one_side(parts, density, seed):
    data = parts.train
    density *= 0.8
    halves = split(data, density, seed)

    assert len(halves.train) == round(density * 30 * 120)
    found = [data.find(half.user_ids, half.service_ids) for half in (halves.train, halves.test)]
    assert sorted(np.concatenate(found)) == list(range(len(data)))


def test_a_density_above_the_measured_share_is_refused():
    with pytest.raises(PredictorError, match="90% needs 3,240 cells"):
        split(made_up(), 0.9)


@pytest.mark.parametrize("name", ["default", "uipcc", "biasedmf"])
def test_memory_follows_the_cells_not_users_times_services(name, trained, quick_settings):
    trained(name)
    ids = np.arange(12_000)
    cells = pl.DataFrame({"user": ids, "service": ids, "rt": 1 + ids % 7})
    once = {"default": {"epochs": 1, "networks": 1, "trees": 1}, "biasedmf": {"epochs": 1}}.get(
        name, {}
    )

    tracemalloc.start()
    train(Measurements.from_frames(cells), name, {**quick_settings(name), **once})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < len(ids) ** 2, "even one byte for each user and service is too much"
