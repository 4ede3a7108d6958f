"""The contract that every model keeps."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from predictor import MODELS, Measurements, load_model, save_model, train

every_model = pytest.mark.parametrize("name", MODELS)
each_method = pytest.mark.parametrize(
    "name", ["default", "service-mean", "lacf", "biasedmf", "nfmf", "llmqos"]
)


def estimates(model, cells):
    return model.predict(cells.user_ids, cells.service_ids).values


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in ("global-mean", "user-mean")]
)
def test_it_beats_the_global_mean(name, trained, parts):
    def mae(name):
        return np.abs(estimates(trained(name), parts.test) - parts.test.values).mean(axis=0)

    assert (mae(name) < mae("global-mean")).all()


@every_model
def test_unknown_ids_get_an_estimate_and_a_flag(name, trained):
    prediction = trained(name).predict(["u0", "new", "u0", "new"], ["s0", "s0", "new", "new"])

    assert (np.isfinite(prediction.values) & (prediction.values > 0)).all()
    assert prediction.unknown_user.tolist() == [False, True, False, True]
    assert prediction.unknown_service.tolist() == [False, False, True, True]


@every_model
def test_its_file_gives_the_same_answers(name, trained, parts, tmp_path):
    save_model(trained(name), tmp_path / "model")
    loaded = load_model(tmp_path / "model")

    assert np.array_equal(estimates(loaded, parts.test), estimates(trained(name), parts.test))
    assert (loaded.settings, loaded.curve) == (trained(name).settings, trained(name).curve)


@every_model
def test_an_answer_does_not_depend_on_the_other_pairs(name, trained):
    model = trained(name)
    together = model.predict(["u3", "new", "u1"], ["new", "s9", "s37"]).values

    assert model.predict(["u1"], ["s37"]).values[0] == pytest.approx(together[2], rel=2e-3)
    assert model.predict([], []).rt.shape == (0,)


@each_method
def test_a_seed_repeats_it(name, trained, parts, quick_settings):
    again = train(parts.train, name, quick_settings(name))

    assert np.array_equal(estimates(again, parts.test), estimates(trained(name), parts.test))


@each_method
def test_it_learns_throughput_alone(name, parts, quick_settings):
    model = train(parts.train.only("tp"), name, quick_settings(name))
    prediction = model.predict(parts.test.user_ids, parts.test.service_ids)

    assert model.metrics == ("tp",)
    assert np.isnan(prediction.rt).all()
    assert np.corrcoef(np.log(prediction.tp), np.log(parts.test.tp))[0, 1] > 0.5


@each_method
def test_it_trains_on_ten_equal_cells_with_no_attributes(name, quick_settings):
    cells = pl.DataFrame({"user": list("aaaaabbbbb"), "service": list("vwxyz") * 2})
    data = Measurements.from_frames(cells.with_columns(rt=2.0, tp=7.0))

    model = train(data, name, quick_settings(name))

    assert model.predict(["a", "new"], ["new", "x"]).values.tolist() == [[2, 7], [2, 7]]


@pytest.mark.parametrize("name", ["default", "service-mean", "upcc", "nfmf"])
def test_validation_estimates_do_not_follow_the_validation_values(
    name, trained, parts, quick_settings
):
    held = trained(name).validation
    noise = np.where(held, np.random.default_rng(0).lognormal(0, 1, len(held)), 1)
    spoiled = replace(parts.train, rt=parts.train.rt * noise, tp=parts.train.tp / noise)

    model = train(spoiled, name, quick_settings(name))

    change = np.log(model.validation_estimates / trained(name).validation_estimates)[:, 0]
    assert abs(np.cov(change, np.log(noise[held]))[0, 1]) < 0.02


@pytest.mark.parametrize("name", ["default", "lacf", "nfmf", "llmqos"])
def test_a_new_user_is_placed_by_context_alone(name, trained, parts):
    like_u0 = parts.train.users.head(1).with_columns(id=pl.lit("new"))
    services = [f"s{row}" for row in range(120)]

    rt = trained(name).predict(["new"] * 120, services, new_users=like_u0).rt
    unplaced = trained(name).predict(["new"] * 120, services).rt

    def near_over_far(times):
        return np.median(times[::3]) / np.median(times[1::3])

    assert near_over_far(rt) < 0.8 * near_over_far(unplaced)
