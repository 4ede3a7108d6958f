import numpy as np
import polars as pl
import pytest

from predictor import Errors, Measurements, Run, evaluate, read_wsdream


def by_the_book(matrix, user, service, count):
    """UPCC on a dense matrix, one pair at a time."""
    known, means = ~np.isnan(matrix), np.nanmean(matrix, axis=1)
    deviations = matrix - means[:, None]
    neighbours = []
    for other in np.flatnonzero(known[:, service]):
        shared = known[user] & known[other]
        own, theirs = deviations[user, shared], deviations[other, shared]
        correlation = own @ theirs / np.linalg.norm(own) / np.linalg.norm(theirs)
        similarity = correlation * 2 * shared.sum() / (known[user].sum() + known[other].sum())
        if similarity > 0 and shared.sum() > 1:
            neighbours.append((similarity, deviations[other, service]))
    weights, offsets = np.array(sorted(neighbours)[-count:]).T
    return means[user] + weights @ offsets / weights.sum()


@pytest.mark.parametrize(("name", "count"), [("upcc", 10), ("ipcc", 50)])
def test_neighbourhoods_follow_their_formula(name, count, trained, parts):
    matrix = np.full((30, 120), np.nan)
    matrix[parts.train.user, parts.train.service] = parts.train.rt
    test = parts.test.select(np.arange(len(parts.test)) % 40 == 0)

    rt = trained(name).predict(test.user_ids, test.service_ids).rt

    pairs = zip(test.user, test.service, strict=True)
    if name == "ipcc":
        matrix, pairs = matrix.T, zip(test.service, test.user, strict=True)
    with np.errstate(invalid="ignore"):
        matrix_rt = [by_the_book(matrix, *pair, count) for pair in pairs]
    assert rt == pytest.approx(np.clip(matrix_rt, parts.train.rt.min(), None))


def test_means_are_means(trained, parts):
    cells = parts.train.to_frame()
    expected = {
        "global-mean": cells["rt"].mean(),
        "user-mean": cells.filter(user="u4")["rt"].mean(),
        "service-mean": cells.filter(service="s7")["rt"].mean(),
    }
    for name, mean in expected.items():
        assert trained(name).predict(["u4"], ["s7"]).rt[0] == pytest.approx(mean)


@pytest.mark.parametrize("name", ["pmf", "biasedmf"])
def test_factorisation_completes_a_low_rank_table(name):
    user, service = np.divmod(np.arange(1600), 40)
    rt = (1 + user % 7) * (1 + service % 5)
    data = Measurements.from_frames(pl.DataFrame({"user": user, "service": service, "rt": rt}))

    [score] = evaluate(data, Run(name, 0.6, settings={"regularisation": 0.01})).scores

    assert score.test.mre < 0.03


@pytest.mark.parametrize(("name", "published"), [("user-mean", 0.875), ("upcc", 0.555)])
def test_baselines_are_near_wsdreams_own_benchmark(shared_data, name, published):
    data = read_wsdream(shared_data / "wsdream").only("rt")

    [score] = evaluate(data, Run(name, 0.1)).scores

    assert score.test.mae == pytest.approx(published, rel=0.08)


def test_error_measures_by_hand():
    errors = Errors.of(np.array([1, 2, 4, np.nan]), np.array([2.0, 2, 1, 9]))

    assert (errors.cells, errors.mre) == (3, 0.75)
    assert (errors.mae, errors.rmse, errors.npre) == pytest.approx((4 / 3, (10 / 3) ** 0.5, 0.95))
