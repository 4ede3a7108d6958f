"""PMF and BiasedMF, which minimise squared error with a penalty on every factor and bias.

    PMF:       estimate = p(u) . q(s)
    BiasedMF:  estimate = mean + b(u) + b(s) + p(u) . q(s)

They are solved by alternating least squares, not gradient descent, so there is no step to tune.
Values are divided by their standard deviation. Unless it is given, the penalty is chosen on the
validation cells, as is the epoch. A user or service with no cell gets the average factors.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from predictor.baselines.settings import Factorisation
from predictor.data.context import Cells, Pairs
from predictor.data.measurements import METRICS
from predictor.method import Estimates, Estimator, Fitted, Task, Weights, prefixed, under

PENALTIES = (2, 4, 8, 16, 32)
CHUNK = 65536


def fit(task: Task, settings: Factorisation) -> Fitted:
    weights: Weights = {}
    metrics = task.cells.measured_metrics()
    for done, metric in enumerate(metrics, 1):
        penalties = [settings.regularisation] if settings.regularisation else PENALTIES
        trials = [(replace(task, curve=[]), penalty) for penalty in penalties]
        results = [_best_epoch(trial, metric, penalty, settings) for trial, penalty in trials]
        best = int(np.argmin([error for error, _ in results]))
        task.curve.extend(trials[best][0].curve)
        weights |= prefixed(str(metric), results[best][1])
        task.progress(done, len(metrics))
    return Fitted(weights, load(task.cells, weights, settings)(task.validating).values)


def load(cells: Cells, weights: Weights, settings: Factorisation) -> Estimator:
    def estimate(pairs: Pairs) -> Estimates:
        values = np.full((len(pairs), 2), np.nan)
        for metric in range(len(METRICS)):
            if factors := under(str(metric), weights):
                values[:, metric] = _estimate(factors, pairs)
        return Estimates(values)

    return estimate


def _estimate(factors: Weights, pairs: Pairs) -> np.ndarray:
    user, service = pairs.user_code(), pairs.service_code()
    products = np.empty(len(pairs))
    for start in range(0, len(pairs), CHUNK):
        part = slice(start, start + CHUNK)
        vectors = factors["users"][user[part]], factors["services"][service[part]]
        products[part] = np.einsum("ij,ij->i", *vectors)
    mean, spread = factors["scale"]
    return mean + spread * products


def _best_epoch(
    task: Task, metric: int, penalty: float, settings: Factorisation
) -> tuple[float, Weights]:
    cells, validating = task.fitting.of_metric(metric), task.validating.of_metric(metric)
    least, best, best_epoch = np.inf, {}, 0
    for epoch, factors in enumerate(_epochs(cells, penalty, settings, task.seed), 1):
        loss = np.square(_estimate(factors, cells) - cells.values).mean()
        errors = _estimate(factors, validating).clip(0) - validating.values
        if (error := task.record(METRICS[metric], epoch, loss, errors)) < least:
            least, best, best_epoch = error, factors, epoch
        if epoch - best_epoch >= settings.patience:
            break
    return least, best


def _epochs(cells: Cells, penalty: float, settings: Factorisation, seed: int) -> Iterator[Weights]:
    mean, spread = cells.values.mean() * settings.biases, cells.values.std() or 1
    shape = cells.users.sizes["id"], cells.services.sizes["id"]
    places = cells.user_code(), cells.service_code()
    values = sparse.csr_array(((cells.values - mean) / spread, places), shape)
    measured = sparse.csr_array((np.ones(len(cells)), places), shape)
    # With biases, column 0 of the users and column 1 of the services stay at 1.
    width = settings.dimension + 2 * settings.biases
    users = np.random.default_rng([seed, 5]).uniform(0, 0.3, (shape[0], width))
    users[:, : settings.biases] = 1
    for _ in range(settings.epochs):
        services = _solve(values.T, measured.T, users, penalty, [1] * settings.biases)
        users = _solve(values, measured, services, penalty, [0] * settings.biases)
        yield {"users": users, "services": services, "scale": np.array([mean, spread])}


def _solve(
    values: sparse.sparray,
    measured: sparse.sparray,
    others: np.ndarray,
    penalty: float,
    constant: list[int],
) -> np.ndarray:
    """The ridge regression of each row of `values` on `others`."""
    width = others.shape[1]
    free = np.setdiff1d(np.arange(width), constant)
    gram = np.stack([measured @ (others * others[:, [k]]) for k in free], axis=1)
    right = (values @ others)[:, free] - gram[:, :, constant].sum(axis=2)
    left = gram[:, :, free] + penalty * np.eye(len(free))
    vectors = np.ones((len(gram), width))
    vectors[:, free] = np.linalg.solve(left, right[..., None])[..., 0]
    empty = measured.sum(axis=1) == 0
    vectors[empty] = vectors[~empty].mean(axis=0)
    return vectors
