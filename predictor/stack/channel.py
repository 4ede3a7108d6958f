"""The distribution of one metric's logarithm in any cell."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from predictor.data.context import Cells, Pairs
from predictor.data.measurements import METRICS
from predictor.method import Task, Weights, prefixed, under
from predictor.stack.evidence import Evidence, fit_evidence
from predictor.stack.folds import draw_folds, with_newcomers
from predictor.stack.mixture import Mixture, log_loss
from predictor.stack.network import Network
from predictor.stack.settings import Stack
from predictor.stack.sizes import measured_sizes
from predictor.stack.threads import in_threads

COVERAGE = 0.8
INPUT_LIMIT = 6


class Features:
    """The evidence from some cells, and each service's response size as measured in them."""

    def __init__(self, cells: Cells, metric: int, weights: Weights) -> None:
        self.evidence = Evidence(_logarithms(cells, metric), weights)
        self._sizes = measured_sizes(cells)

    def of(self, pairs: Pairs) -> np.ndarray:
        return self.evidence.features(pairs, self._sizes[pairs.services.row[pairs.service]])


class Channel:
    def __init__(self, cells: Cells, metric: int, weights: Weights, settings: Stack) -> None:
        self.features = Features(cells, metric, under("evidence", weights))
        # The levels of the interval's lower bound, the median and the upper bound.
        self.levels = weights["levels"]
        self._standard = weights["standard"]
        inputs = self._standard.shape[1]
        self._networks = [Network(inputs, settings.width, row) for row in weights["networks"]]

    def distribution(self, pairs: Pairs) -> Mixture:
        inputs, base = _standardised(self.features.of(pairs), self._standard)
        return Mixture.average([Mixture.from_outputs(net(inputs), base) for net in self._networks])


def fit_channel(
    task: Task, metric: int, settings: Stack, report: Callable[[float], None]
) -> tuple[Weights, Weights]:
    """Two sets of weights that share their networks: for all cells, and for the fitting cells.

    `report` gets the share of the work that is done.
    """
    rng = np.random.default_rng([task.seed, 2, metric])
    fitting = task.fitting.select(~np.isnan(task.fitting.values[:, metric]))
    validating = _logarithms(task.validating, metric)
    folds = draw_folds(fitting, settings.folds, rng)
    ticks, total = itertools.count(1), len(folds) + 2 + settings.networks * settings.epochs // 2

    def tick() -> None:
        report(min(next(ticks) / total, 1))

    def evidence_of(job: tuple[Cells, np.random.Generator]) -> Weights:
        weights = fit_evidence(_logarithms(job[0], metric), job[1])
        tick()
        return weights

    def rows_of(job: tuple[np.ndarray, np.random.Generator]) -> np.ndarray:
        fold, stream = job
        others = fitting.select(~fold)
        features = Features(others, metric, evidence_of((others, stream)))
        return features.of(with_newcomers(fitting.select(fold), stream))

    rows = np.vstack(
        list(in_threads(rows_of, list(zip(folds, rng.spawn(len(folds)), strict=True))))
    )
    targets = np.log(np.concatenate([fitting.values[fold, metric] for fold in folds]))
    final, partial = in_threads(
        evidence_of, list(zip((task.cells, task.fitting), rng.spawn(2), strict=True))
    )
    standard = _centre_and_scale(rows)
    inputs, base = _standardised(rows, standard)
    offsets = (targets - base).astype(np.float32)
    held_inputs, held_base = _standardised(
        Features(task.fitting, metric, partial).of(validating), standard
    )
    held_offsets = (validating.values - held_base).astype(np.float32)

    def trained(job: tuple[int, np.random.Generator]) -> Network:
        network = Network(inputs.shape[1], settings.width)
        best, least = network.parameters, np.inf
        for epoch, loss in enumerate(network.train(inputs, offsets, settings, job[1]), 1):
            outputs = network(held_inputs)
            if (held_loss := log_loss(outputs, held_offsets)[0]) < least:
                best, least = network.parameters.copy(), held_loss
            if job[0] == 0:
                medians = Mixture.from_outputs(outputs, held_base).quantiles(np.array([0.5]))
                errors = np.exp(medians[:, 0], dtype=np.float64) - np.exp(validating.values)
                task.record(METRICS[metric], epoch, loss, errors)
            if epoch % 2:
                tick()
        return Network(inputs.shape[1], settings.width, best)

    networks = list(in_threads(trained, list(enumerate(rng.spawn(settings.networks)))))
    held = Mixture.average([Mixture.from_outputs(net(held_inputs), held_base) for net in networks])
    shared = {
        "standard": standard,
        "networks": np.stack([network.parameters for network in networks]),
        "levels": _calibrated_levels(held.cdf(validating.values)),
    }
    return {**shared, **prefixed("evidence", final)}, {**shared, **prefixed("evidence", partial)}


def _logarithms(cells: Cells, metric: int) -> Cells:
    cells = cells.of_metric(metric)
    return replace(cells, values=np.log(cells.values))


def _centre_and_scale(rows: np.ndarray) -> np.ndarray:
    columns = (column[~np.isnan(column)] for column in rows.T)
    moments = [(known.mean(), known.std()) if known.size else (0, 0) for known in columns]
    centre, spread = np.array(moments, np.float32).T
    # A column that never varied in training has untrained weights, so it is switched off.
    return np.stack([centre, np.where(spread > 1e-4, 1 / np.maximum(spread, 1e-4), 0)])


def _standardised(rows: np.ndarray, standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite `rows` with network inputs. Also return the base estimate, their first column."""
    base = rows[:, 0].copy()
    rows -= standard[0]
    rows *= standard[1]
    np.copyto(rows, 0, where=np.isnan(rows))
    return rows.clip(-INPUT_LIMIT, INPUT_LIMIT, out=rows), base


def _calibrated_levels(ranks: np.ndarray) -> np.ndarray:
    """Conformal calibration: the levels between which 80% of the validation cells really fall."""
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(ranks, [tail, 1 - tail], method="weibull")
    return np.array([min(low, 0.4), 0.5, max(high, 0.6)])
