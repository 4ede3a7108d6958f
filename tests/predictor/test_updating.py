from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from predictor import Measurements, PredictorError, rank_services, retrain, split, train
from tests.predictor.networks import made_up


def test_more_measurements_make_a_better_model():
    halves = split(made_up(), 0.1)

    update = retrain(train(halves.train, "pmf"), halves.test)

    assert update.no_worse
    assert len(update.model.data) == len(halves.train) + len(halves.test)


def test_nonsense_makes_a_worse_one(trained, parts):
    few = parts.test.select(np.arange(len(parts.test)) % 5 == 0)
    noise = np.random.default_rng(0).uniform(1, 100, len(few))

    assert not retrain(trained("service-mean"), replace(few, rt=noise)).no_worse


def test_nothing_new_gives_the_same_verdict_for_both(trained):
    update = retrain(trained("pmf"), trained("pmf").data)

    assert update.candidate_mae == update.current_mae == trained("pmf").validation_mae


def test_a_new_value_replaces_only_its_own_metric(trained):
    user, service, _, tp = trained("pmf").data.to_frame().row(0)
    cells = pl.DataFrame({"user": [user, "new"], "service": [service] * 2, "rt": [9.0, 1.0]})
    new = Measurements.from_frames(cells, pl.DataFrame({"id": ["new"], "region": ["Chile"]}))

    data = retrain(trained("pmf"), new).model.data

    assert data.to_frame().row(0) == (user, service, 9, tp)
    assert data.users["region"].gather([0, -1]).to_list() == ["Japan", "Chile"]


def test_rankings_put_the_best_first(trained):
    model = trained("default")

    quickest = rank_services(model, "u0", top=10)
    widest = rank_services(model, "u0", ["s0", "s3", "s0", "s1"], by="tp")

    assert quickest["rt"].is_sorted()
    assert [int(service[1:]) % 3 for service in quickest["service"]] == [0] * 10
    assert widest["service"][0] == "s3"
    assert widest.height == 3


def test_ranking_by_a_metric_that_the_model_lacks_is_refused(parts):
    with pytest.raises(PredictorError, match="by rt, not by tp"):
        rank_services(train(parts.train.only("rt"), "user-mean"), "u0", by="tp")
