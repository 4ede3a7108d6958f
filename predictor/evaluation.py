"""One evaluation run as a pure function, and the error measures of the NFMF paper (section 4.3)."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from predictor import registry
from predictor.data.measurements import METRICS, Measurements
from predictor.data.splits import Split, split
from predictor.errors import PredictorError
from predictor.method import Epoch, Progress
from predictor.model import train

FEWEST_TEST_CELLS = 100
SMALLEST_TEST_SHARE = 0.05


@dataclass(frozen=True)
class Errors:
    """MRE is the median of |error| / true value, and NPRE its 90th percentile."""

    cells: int
    mae: float
    rmse: float
    mre: float
    npre: float

    @classmethod
    def of(cls, true: np.ndarray, estimated: np.ndarray) -> "Errors":
        """Over every cell that has a true value. None is dropped as an outlier."""
        known = ~np.isnan(true)
        gaps = np.abs(estimated[known] - true[known])
        mre, npre = np.quantile(gaps / true[known], [0.5, 0.9]).tolist()
        return cls(len(gaps), float(gaps.mean()), float(np.sqrt(np.square(gaps).mean())), mre, npre)


@dataclass(frozen=True)
class Run:
    model: str
    density: float
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    """One metric's test errors. `coverage` is the share of test cells in the 80% interval."""

    metric: str
    test: Errors
    validation_mae: float
    coverage: float | None


@dataclass(frozen=True)
class Result:
    run: Run
    scores: tuple[Score, ...]
    train_s: float
    predict_s: float
    curve: tuple[Epoch, ...]


def evaluate(data: Measurements, run: Run, progress: Progress = lambda done, total: None) -> Result:
    """Train on `run.density` of the table and test on every other measured cell.

    The split depends on the density and the seed alone, so all models meet the same one.
    """
    parts = checked_split(data, run.density, run.seed)
    registry.method(run.model)  # Importing it is no part of the training time.
    start = time.perf_counter()
    model = train(parts.train, run.model, run.settings, seed=run.seed, progress=progress)
    trained = time.perf_counter()
    prediction = model.predict(parts.test.user_ids, parts.test.service_ids)
    predict_s = time.perf_counter() - trained
    scores = []
    for metric in model.metrics:
        true, low, high = (
            getattr(parts.test, metric),
            getattr(prediction, f"{metric}_low"),
            getattr(prediction, f"{metric}_high"),
        )
        errors = Errors.of(true, getattr(prediction, metric))
        inside = None if low is None else int(((low <= true) & (true <= high)).sum()) / errors.cells
        scores.append(Score(metric, errors, model.validation_mae[metric], inside))
    return Result(run, tuple(scores), trained - start, predict_s, model.curve)


def checked_split(data: Measurements, density: float, seed: int) -> Split:
    """The split, unless it leaves too few test cells for an error worth reporting."""
    parts = split(data, density, seed)
    for metric in METRICS:
        measured, left = (
            np.count_nonzero(~np.isnan(getattr(cells, metric))) for cells in (data, parts.test)
        )
        needed = max(FEWEST_TEST_CELLS, round(SMALLEST_TEST_SHARE * measured))
        if measured and left < needed:
            raise PredictorError(
                f"A density of {100 * density:g}% leaves {left:,} test cells with {metric}, and "
                f"{needed:,} are needed. Choose a lower density."
            )
    return parts
