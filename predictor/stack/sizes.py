"""A service's response size, which ties throughput to response time: tp = size / rt.

All sizes here are logarithms. The relation is that of Figure 6 in the NFMF paper.
"""

import lightgbm
import numpy as np
import polars as pl

from predictor.data.context import Cells, Context, Pairs
from predictor.method import Weights
from predictor.stack.evidence.groups import GroupQuantiles
from predictor.stack.learners.trees import Trees, as_bytes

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
    "force_col_wise": True,
    "verbose": -1,
}


def sizes_are_steady(cells: Cells) -> bool:
    """Whether rt x tp stays within 5% for a service in nine cells of ten, and tp comes with rt."""
    both = _with_size(cells)
    gaps = both.select(pl.col("size").diff().over("service").abs()).drop_nulls().to_numpy()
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
    measured = measured_sizes(cells)
    known = _one_cell_each(cells.services, measured)
    fold = rng.permutation(len(known)) % FOLDS
    parts = [
        _features(_related(known.select(fold != k)), known.select(fold == k), vectors)
        for k in range(FOLDS)
    ]
    features, sizes = np.vstack(parts), known.values[np.argsort(fold, kind="stable")]
    trees, error = np.zeros(0, np.uint8), float(np.ptp(sizes)) / 2 + 0.5
    if len(known) >= 10 * FOLDS:
        held = len(parts[0])
        booster = lightgbm.train(
            _TREES,
            lightgbm.Dataset(features[held:], sizes[held:]),
            300,
            valid_sets=[lightgbm.Dataset(features[:held], sizes[:held])],
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        trees = as_bytes(booster)
        error = np.quantile(np.abs(booster.predict(features[:held]) - sizes[:held]), 0.8)
    return {"trees": trees, "error": np.array(error)}


class Sizes:
    def __init__(self, cells: Cells, weights: Weights, vectors: np.ndarray) -> None:
        self._error = weights["error"]
        self._trees = Trees(weights["trees"]) if weights["trees"].size else None
        self._measured = measured_sizes(cells)
        known = _one_cell_each(cells.services, self._measured)
        self._related, self._typical = _related(known), np.median(known.values)
        self._listed = self._guess(cells.services, vectors)

    def of(self, services: Context, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each service's size, and the half-width of its 80% interval."""
        sizes = self._measured[services.row]
        guessed = np.isnan(sizes)
        sizes[guessed] = self._listed[services.row[guessed]]
        if (new := np.flatnonzero(services.row < 0)).size:
            sizes[new] = self._guess(services.take(new), vectors[new])
        return sizes, guessed * self._error

    def _guess(self, services: Context, vectors: np.ndarray) -> np.ndarray:
        if self._trees is None:
            return np.full(len(services), self._typical)
        each = np.arange(len(services))
        return self._trees(_features(self._related, Pairs(services, services, each, each), vectors))


def _one_cell_each(services: Context, sizes: np.ndarray) -> Cells:
    rows = np.flatnonzero(~np.isnan(sizes))
    return Cells(services, services, rows, rows, sizes[rows])


def _related(known: Cells) -> list[GroupQuantiles]:
    return [GroupQuantiles(known, None, field, [(known.values, (0, 0.5, 1))]) for field in _FIELDS]


def _features(related: list[GroupQuantiles], wanted: Pairs, vectors: np.ndarray) -> np.ndarray:
    return np.hstack([*(groups.of(wanted) for groups in related), vectors[wanted.service]])
