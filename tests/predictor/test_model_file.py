import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from predictor import PredictorError, load_model, model_file, save_model, train
from tests.predictor.networks import made_up


@pytest.fixture
def saved(trained, tmp_path):
    save_model(trained("pmf"), tmp_path / "model")
    return tmp_path / "model"


def test_a_file_knows_which_cells_it_has_seen(saved, parts):
    model = load_model(saved)

    assert model.has_seen(parts.train.user_ids, parts.train.service_ids).all()
    assert not model.has_seen(parts.test.user_ids, parts.test.service_ids).any()
    assert not model.has_seen(["new", "u1"], ["s0", "new"]).any()


def test_a_file_knows_its_table(saved, parts):
    model, data = load_model(saved), made_up()

    assert model.was_trained_on(data)
    assert not model.was_trained_on(parts.test)
    assert not model.was_trained_on(replace(data, rt=data.rt * 1.01))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_changed_or_cut_file_is_refused(saved, place, cut):
    content = bytearray(saved.read_bytes())
    place = int(place * len(content))
    content[place] ^= 0x41
    damaged = saved.with_name("damaged")
    damaged.write_bytes(content[:place] if cut else content)

    with pytest.raises(PredictorError, match="damaged"):
        load_model(damaged)


@pytest.mark.parametrize(
    "content", [pickle.dumps({"a": 1}), safetensors.numpy.save({"a": np.zeros(1)}), b"user,rt\n"]
)
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(PredictorError, match="not a qosrec model file"):
        load_model(tmp_path / "other")


def test_a_newer_format_is_refused(trained, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        save_model(trained("pmf"), tmp_path / "model")
    with pytest.raises(PredictorError, match="Upgrade qosrec"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("best", {}, "no model 'best'. Choose from: default"),
        ("pmf", {"depth": 2}, "no setting 'depth'. It has: "),
        ("pmf", {"dimension": "0"}, "'0' cannot be the dimension of 'pmf'"),
        ("nfmf", {"context": "as+moon"}, "joined by +"),
    ],
)
def test_a_bad_model_or_setting_is_named(parts, name, settings, message):
    with pytest.raises(PredictorError, match=message):
        train(parts.train, name, settings)
