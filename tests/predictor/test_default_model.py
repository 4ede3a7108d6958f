import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from predictor import Measurements, Run, evaluate, read_wsdream, save_model, split, train
from predictor.stack.learners.mixture import Mixture, log_loss
from tests.predictor.networks import QUICK, made_up, made_up_frames


def test_it_beats_the_nfmf_paper_on_wsdream_with_honest_intervals(shared_data):
    run = Run("default", 0.025, settings={"folds": 5, "repeats": 1, "networks": 1})

    rt, tp = evaluate(read_wsdream(shared_data / "wsdream"), run).scores

    assert rt.test.mae < 0.380
    assert tp.test.mae < 14.4
    assert (rt.coverage, tp.coverage) == pytest.approx((0.8, 0.8), abs=0.025)


def test_it_needs_no_torch(trained, tmp_path):
    save_model(trained("default"), tmp_path / "model")
    code = (
        "import sys, predictor; predictor.load_model(sys.argv[1]).predict(['u0'], ['new']);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "model"], check=True)


def test_the_number_of_cores_changes_nothing(trained, parts):
    with threadpool_limits(3, "blas"):
        model = train(parts.train, settings=QUICK)

    for name, array in trained("default").weights.items():
        assert np.array_equal(model.weights[name], array), name


def test_a_large_request_agrees_with_a_small_one(trained, parts):
    users, services = parts.test.user_ids.to_list(), parts.test.service_ids.to_list()

    many = trained("default").predict(users * 15, services * 15)

    few = trained("default").predict(users, services)
    assert many.values == pytest.approx(np.tile(few.values, (15, 1)), rel=2e-3)
    assert ((many.rt_low < many.rt_high) & (many.rt_low <= many.rt)).all()


def test_a_service_without_throughput_borrows_the_size_of_its_kind():
    cells, users, services = made_up_frames(services=240, density=0.3)
    hidden = cells.filter(pl.col("service").str.ends_with("7"))
    cells = cells.with_columns(pl.when(~pl.col("service").str.ends_with("7")).then("tp"))

    model = train(Measurements.from_frames(cells, users, services), settings=QUICK)

    prediction = model.predict(hidden["user"], hidden["service"])
    assert np.median(np.abs(np.log(prediction.tp / hidden["tp"].to_numpy()))) < 0.3


def test_throughput_that_is_not_size_over_time_is_learned_by_itself():
    data = made_up()
    unrelated = (1 + data.user % 5) * np.random.default_rng(1).lognormal(0, 0.05, len(data))
    halves = split(replace(data, tp=unrelated), 0.4)

    model = train(halves.train, settings=QUICK)

    prediction = model.predict(halves.test.user_ids, halves.test.service_ids)
    assert np.median(np.abs(prediction.tp / halves.test.tp - 1)) < 0.1
    inside = (prediction.tp_low <= halves.test.tp) & (halves.test.tp <= prediction.tp_high)
    assert inside.mean() == pytest.approx(0.8, abs=0.08)


def test_a_stranger_gets_a_wider_interval(trained):
    prediction = trained("default").predict(["u0", "new"], ["s0", "new"])

    known, unknown = prediction.rt_high / prediction.rt_low
    assert unknown > 2 * known


@given(st.integers(0, 10**6), st.floats(0.02, 0.98))
def test_a_quantile_inverts_the_distribution_function(seed, level):
    outputs = np.random.default_rng(seed).normal(0, 1.5, (20, 12)).astype(np.float32)
    mixture = Mixture.from_outputs(outputs, np.zeros(20, np.float32))

    quantiles = mixture.quantiles(np.array([level]))[:, 0]

    assert mixture.cdf(quantiles) == pytest.approx(level, abs=0.005)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    outputs, direction = rng.normal(0, 0.5, (2, 8, 12)).astype(np.float32)
    targets = rng.normal(0, 1, 8).astype(np.float32)

    above, below = (log_loss(outputs + step * direction, targets)[0] for step in (0.01, -0.01))

    slope = (log_loss(outputs, targets)[1] * direction).sum()
    assert slope == pytest.approx((above - below) / 0.02, rel=0.01)
