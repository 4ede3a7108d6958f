"""The default model. It estimates each cell's whole distribution and answers with the median.

Where rt x tp is steady for each service, as in WS-DREAM, only response time is modelled and
throughput is size / rt. Otherwise each metric is modelled by itself.
"""

from functools import partial

import numpy as np

from predictor.data.context import Cells, Pairs
from predictor.method import Estimates, Estimator, Fitted, Task, Weights, prefixed, under
from predictor.stack.channel import Channel, Features
from predictor.stack.fitting import fit_channel
from predictor.stack.learners.mixture import Mixture
from predictor.stack.settings import Stack
from predictor.stack.sizes import Sizes, fit_sizes, sizes_are_steady
from predictor.stack.threads import in_threads

RT, TP = 0, 1
CHUNK = 4096


def fit(task: Task, settings: Stack) -> Fitted:
    linked = sizes_are_steady(task.fitting)
    metrics = [RT] if linked else task.cells.measured_metrics()

    def report(done: int, share: float) -> None:
        task.progress(round(100 * (done + share)), 100 * len(metrics))

    final: Weights = {}
    unvalidated: Weights = {}
    for done, metric in enumerate(metrics):
        both = fit_channel(task, metric, settings, partial(report, done))
        for weights, cells, own in zip(
            (final, unvalidated), (task.cells, task.fitting), both, strict=True
        ):
            weights |= prefixed(str(metric), own)
            if linked:
                evidence = Features(cells, metric, under("evidence", own)).evidence
                rng = np.random.default_rng([task.seed, 3])
                weights |= prefixed("sizes", fit_sizes(cells, evidence.service_vectors(cells), rng))
    return Fitted(final, load(task.fitting, unvalidated, settings)(task.validating).values)


def load(cells: Cells, weights: Weights, settings: Stack) -> Estimator:
    channels = {
        metric: Channel(cells, metric, own, settings)
        for metric in (RT, TP)
        if (own := under(str(metric), weights))
    }
    sizes = None
    if own := under("sizes", weights):
        sizes = Sizes(cells, own, channels[RT].features.evidence.service_vectors(cells))
    fastest = np.log(np.fmax.reduce(cells.values[:, TP]))

    def estimate(pairs: Pairs) -> Estimates:
        logs = np.full((len(pairs), 2, 3), np.nan, np.float32)
        if sizes:
            vectors = channels[RT].features.evidence.service_vectors(pairs)
            size, doubt = sizes.of(pairs.services, vectors)

        def fill(rows: np.ndarray) -> None:
            chunk = pairs.select(rows).compact()
            for metric, channel in channels.items():
                mixture, logs[rows, metric] = channel.estimate(chunk)
                if sizes:
                    service = pairs.service[rows]
                    times = _at_least(
                        size[service] - fastest, mixture, channel.levels, logs[rows, RT]
                    )
                    logs[rows, TP] = _throughput(times, size[service], doubt[service])

        # Chunks of few services keep the work that is done once for each service small.
        order = np.argsort(pairs.service, kind="stable")
        chunks = [order[start : start + CHUNK] for start in range(0, len(order), CHUNK)]
        list(in_threads([partial(fill, rows) for rows in chunks]))
        low, median, high = np.exp(logs, out=logs).transpose(2, 0, 1)
        return Estimates(median, low, high)

    return estimate


def _at_least(
    shortest: np.ndarray, mixture: Mixture, levels: np.ndarray, quantiles: np.ndarray
) -> np.ndarray:
    """Quantiles of the time, given that it yields no throughput above all those on record.

    WS-DREAM, for one, leaves out every throughput above 1000 kbps.
    """
    cut = mixture.cdf(shortest)
    rows = cut > 0.002
    cut = cut[rows, None]
    quantiles[rows] = np.maximum(
        mixture.select(rows).quantiles(cut + levels * (1 - cut)), shortest[rows, None]
    )
    return quantiles


def _throughput(times: np.ndarray, size: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """log(size / rt) at the three levels. Doubt about the size adds to the interval in squares."""
    quick, median, slow = times.T
    below, above = np.hypot(slow - median, doubt), np.hypot(median - quick, doubt)
    return (size - median)[:, None] + np.column_stack([-below, np.zeros_like(below), above])
