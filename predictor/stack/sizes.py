"""A service's response size, which ties throughput to response time: tp = size / rt.

All sizes here are logarithms. The relation is that of Figure 6 in the NFMF paper.
"""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from predictor.data.context import Cells, Context, Pairs
from predictor.method import Weights
from predictor.stack.groups import GroupQuantiles

LARGEST_DRIFT = 0.05
FEWEST_REPEATS = 20
FOLDS = 10
_FIELDS = ("file", "host", "provider", "subnet", "autonomous_system")
_TREES = {
    "objective": "l1",
    "learning_rate": 0.05,
    "num_leaves": 24,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "num_threads": 1,
    "verbose": -1,
}


def sizes_are_steady(cells: Cells) -> bool:
    """Whether rt x tp stays within 5% for a service in nine cells of ten, and tp comes with rt."""
    both = _with_size(cells)
    gaps = both.select((pl.col("size") - pl.col("size").shift().over("service")).abs()).to_series()
    gaps = gaps.drop_nulls().to_numpy()
    return bool(
        len(gaps) >= FEWEST_REPEATS
        and np.quantile(gaps, 0.9) < LARGEST_DRIFT
        and both.height >= 0.9 * len(cells.of_metric(1))
    )


def measured_sizes(cells: Cells) -> np.ndarray:
    """The median size for each row of the services, and NaN for those without one and row -1."""
    medians = _with_size(cells).group_by("service").median()
    sizes = np.full(len(cells.services) + 1, np.nan, np.float32)
    sizes[medians["service"].to_numpy()] = medians["size"].to_numpy()
    return sizes


def _with_size(cells: Cells) -> pl.DataFrame:
    sizes = np.log(cells.values).sum(axis=1)
    return pl.DataFrame({"service": cells.service, "size": sizes}).drop_nans()


def fit_sizes(cells: Cells, vectors: np.ndarray, rng: np.random.Generator) -> Weights:
    """Boosted trees for services that have no throughput value.

    They learn from the sizes of related services, and from `vectors`, the services' low-rank
    profiles of response time: a large response takes more round trips.
    """
    import lightgbm

    measured = measured_sizes(cells)
    known = _one_cell_each(cells.services, measured)
    fold = rng.permutation(len(known)) % FOLDS
    parts = [
        _features(known.select(fold != k), known.select(fold == k), vectors) for k in range(FOLDS)
    ]
    features, sizes = np.vstack(parts), known.values[np.argsort(fold, kind="stable")]
    trees, error = "", float(np.ptp(sizes)) / 2 + 0.5
    if len(known) >= 10 * FOLDS:
        held = len(parts[0])
        booster = lightgbm.train(
            _TREES,
            lightgbm.Dataset(features[held:], sizes[held:]),
            300,
            valid_sets=[lightgbm.Dataset(features[:held], sizes[:held])],
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        trees = booster.model_to_string()
        error = np.quantile(np.abs(booster.predict(features[:held]) - sizes[:held]), 0.8)
    weights = {"trees": np.frombuffer(trees.encode(), np.uint8), "error": np.array(error)}
    return {**weights, "listed": Sizes(cells, weights).guess(cells.services, vectors)}


class Sizes:
    def __init__(self, cells: Cells, weights: Weights) -> None:
        self._weights = weights
        self.measured = measured_sizes(cells)
        self._known = _one_cell_each(cells.services, self.measured)

    def of(self, services: Context, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each service's size, and the half-width of its 80% interval."""
        sizes = self.measured[services.row]
        guessed = np.isnan(sizes)
        sizes[guessed] = self._weights["listed"][services.row[guessed]]
        if (new := np.flatnonzero(services.row < 0)).size:
            sizes[new] = self.guess(services.take(new), vectors[new])
        return sizes, guessed * self._weights["error"]

    def guess(self, services: Context, vectors: np.ndarray) -> np.ndarray:
        if not self._weights["trees"].size:
            return np.full(len(services), np.median(self._known.values))
        everyone = np.arange(len(services))
        features = _features(self._known, Pairs(services, services, everyone, everyone), vectors)
        return self._booster.predict(features, num_threads=1)

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self._weights["trees"].tobytes().decode())


def _one_cell_each(services: Context, sizes: np.ndarray) -> Cells:
    rows = np.flatnonzero(~np.isnan(sizes))
    return Cells(services, services, rows, rows, sizes[rows])


def _features(known: Cells, wanted: Pairs, vectors: np.ndarray) -> np.ndarray:
    columns = [(known.values, (0, 0.5, 1))]
    related = [GroupQuantiles(known, None, field, columns).of(wanted) for field in _FIELDS]
    return np.hstack([*related, vectors[wanted.service]])
