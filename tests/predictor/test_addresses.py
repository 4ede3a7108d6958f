"""A model can be shared: it holds no user's address, and answers as if it did."""

import numpy as np
import polars as pl
import pytest

from predictor import Measurements, load_model, save_model, train
from tests.predictor.networks import made_up_frames


@pytest.fixture(scope="module")
def data():
    cells, users, services = made_up_frames()
    ips = [f"2001:db8::{n}" if n % 5 == 0 else f"{40 * (n % 6) + 1}.77.88.{n}" for n in range(30)]
    some_urls = pl.when(pl.int_range(pl.len()) % 7 > 0).then("url")
    return Measurements.from_frames(
        cells, users.with_columns(ip=pl.Series(ips)), services.with_columns(some_urls)
    )


def test_a_model_file_holds_no_users_address(data, tmp_path):
    save_model(train(data, "user-mean"), tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b".77.88." not in content
    assert b"2001:db8" not in content


@pytest.mark.parametrize("name", ["default", "nfmf"])
def test_a_file_with_whole_addresses_loses_them_and_predicts_the_same(
    name, data, quick_settings, tmp_path, monkeypatch
):
    def answers(model):
        new = pl.DataFrame({"id": ["new"], "ip": ["161.0.0.4"]})
        users, services = [*data.user_ids, "new", "u1"], [*data.service_ids, "s1", "new"]
        return model.predict(users, services, new_users=new, new_services=new).values

    with monkeypatch.context() as earlier:
        earlier.setattr("predictor.model.with_prefixes_only", lambda data: data)
        model = train(data, name, quick_settings(name))
        save_model(model, tmp_path / "earlier")
    assert b".77.88." in (tmp_path / "earlier").read_bytes()

    opened = load_model(tmp_path / "earlier")
    save_model(opened, tmp_path / "again")
    assert b".77.88." not in (tmp_path / "again").read_bytes()
    np.testing.assert_array_equal(answers(load_model(tmp_path / "again")), answers(model))
    assert opened.was_trained_on(data)
