"""Trains a channel: evidence for every fold, then networks and trees on it, then calibration."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from predictor.data.context import Cells
from predictor.data.measurements import METRICS
from predictor.method import Task, Weights, prefixed
from predictor.stack.channel import Features, Rows, logarithms
from predictor.stack.evidence.features import fit_evidence
from predictor.stack.folds import draw_folds, with_newcomers
from predictor.stack.learners.mixture import Mixture, log_loss
from predictor.stack.learners.network import Network
from predictor.stack.learners.trees import Trees, best_share, fit_trees
from predictor.stack.settings import Stack
from predictor.stack.threads import in_threads

COVERAGE = 0.8
# The evidence that is kept is fitted only once, so its samplers can afford to run longer.
KEPT_EFFORT = 3
_MEDIAN = np.array([0.5])


def fit_channel(
    task: Task, metric: int, settings: Stack, report: Callable[[float], None]
) -> tuple[Weights, Weights]:
    """Weights for use with all cells, and for use without the validation cells.

    They differ only in their evidence. `report` gets the share of the work that is done.
    """
    rng = np.random.default_rng([task.seed, 2, metric])
    fitting = task.fitting.select(~np.isnan(task.fitting.values[:, metric]))
    folds = draw_folds(fitting, settings.folds, settings.repeats, rng)
    ticks, steps = itertools.count(1), 2 + len(folds) + 1 + settings.networks

    def run(jobs: list[Callable[..., object]]) -> list:
        """Each job gets a random stream of its own."""
        results = []
        for result in in_threads(list(map(partial, jobs, rng.spawn(len(jobs))))):
            results.append(result)
            report(next(ticks) / steps)
        return results

    kept = [logarithms(cells, metric) for cells in (task.cells, task.fitting)]
    final, unvalidated, *parts = run(
        [partial(fit_evidence, cells, effort=KEPT_EFFORT) for cells in kept]
        + [partial(_features_of_fold, fitting, fold, metric) for fold in folds]
    )
    features = np.vstack(parts)
    del parts
    standard = _centre_and_scale(features)
    rows = Rows.of(features, standard)
    targets = np.log(np.concatenate([fitting.values[fold, metric] for fold in folds]))
    offsets = (targets - rows.base).astype(np.float32)
    validating = logarithms(task.validating, metric)
    held = Rows.of(Features(task.fitting, metric, unvalidated).of(validating), standard)
    held_offsets = (validating.values - held.base).astype(np.float32)

    def fit_network(number: int, stream: np.random.Generator) -> Network:
        network = Network(rows.inputs.shape[1], settings.width)
        best, least = network.parameters, np.inf
        for epoch, loss in enumerate(network.train(rows.inputs, offsets, settings, stream), 1):
            outputs = network(held.inputs)
            if (held_loss := log_loss(outputs, held_offsets)[0]) < least:
                best, least = network.parameters.copy(), held_loss
            if number == 0:
                medians = Mixture.from_outputs(outputs, held.base).quantiles(_MEDIAN)[:, 0]
                errors = np.exp(medians, dtype=np.float64) - np.exp(validating.values)
                task.record(METRICS[metric], epoch, loss, errors)
        return Network(rows.inputs.shape[1], settings.width, best)

    trees, *networks = run(
        [partial(fit_trees, rows.inputs, offsets, rows.base, settings.trees)]
        + [partial(fit_network, number) for number in range(settings.networks)]
    )
    mixture, opinions = held.distribution(networks), held.base + Trees(trees)(held.inputs)
    shared = {
        "standard": standard,
        "networks": np.stack([network.parameters for network in networks]),
        "levels": _calibrated_levels(mixture.cdf(validating.values)),
        "trees": trees,
        "tree_share": best_share(mixture.quantiles(_MEDIAN)[:, 0], opinions, validating.values),
    }
    return shared | prefixed("evidence", final), shared | prefixed("evidence", unvalidated)


def _features_of_fold(
    cells: Cells, fold: np.ndarray, metric: int, rng: np.random.Generator
) -> np.ndarray:
    others = cells.select(~fold)
    features = Features(others, metric, fit_evidence(logarithms(others, metric), rng))
    return features.of(with_newcomers(cells.select(fold), rng))


def _centre_and_scale(features: np.ndarray) -> np.ndarray:
    columns = (column[~np.isnan(column)] for column in features.T)
    moments = [(known.mean(), known.std()) if known.size else (0, 0) for known in columns]
    centre, spread = np.array(moments, np.float32).T
    # A column that never varied in training has untrained weights, so it is switched off.
    return np.stack([centre, np.where(spread > 1e-4, 1 / np.maximum(spread, 1e-4), 0)])


def _calibrated_levels(ranks: np.ndarray) -> np.ndarray:
    """Conformal calibration: the levels between which 80% of the validation cells really fall."""
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(ranks, [tail, 1 - tail], method="weibull")
    return np.array([min(low, 0.4), 0.5, max(high, 0.6)])
