"""What a prediction method supplies.

A method is a module with `fit` and `load`. Whatever it learns is a dictionary of arrays, so that
every model is saved in the same way, and ids, checks and files are handled once, in `Model`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pydantic

from predictor.data.context import Cells, Pairs

Weights = dict[str, np.ndarray]
Progress = Callable[[int, int], None]


class Settings(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A method's hyper-parameters."""


@dataclass(frozen=True)
class Estimates:
    """A row for each pair and a column for each metric; `low` and `high` bound an 80% interval."""

    values: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None


Estimator = Callable[[Pairs], Estimates]


@dataclass(frozen=True)
class Epoch:
    """One point of a training curve. `seconds` counts from the start of training."""

    metric: str
    epoch: int
    seconds: float
    training_loss: float
    validation_mae: float
    validation_rmse: float


@dataclass(frozen=True)
class Task:
    """Training cells, of which those marked in `validation` are for choosing, not for fitting."""

    cells: Cells
    validation: np.ndarray
    seed: int
    progress: Progress
    curve: list[Epoch] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)

    @property
    def fitting(self) -> Cells:
        return self.cells.select(~self.validation)

    @property
    def validating(self) -> Cells:
        return self.cells.select(self.validation)

    def record(self, metric: str, epoch: int, loss: float, errors: np.ndarray) -> float:
        """Add a point to the curve from the validation errors, and return their MAE."""
        errors = errors[~np.isnan(errors)].astype(np.float64)
        mae, rmse = np.inf, np.inf
        if errors.size:
            mae, rmse = float(np.abs(errors).mean()), float(np.sqrt(np.square(errors).mean()))
        seconds = time.perf_counter() - self.started
        self.curve.append(Epoch(metric, epoch, seconds, float(loss), mae, rmse))
        return mae


@dataclass(frozen=True)
class Fitted:
    """The weights, and estimates of the validation cells made without their values."""

    weights: Weights
    validation: np.ndarray


class Method(Protocol):
    def fit(self, task: Task, settings: Any) -> Fitted: ...

    def load(self, cells: Cells, weights: Weights, settings: Any) -> Estimator: ...


def prefixed(prefix: str, weights: Weights) -> Weights:
    return {f"{prefix}.{name}": array for name, array in weights.items()}


def under(prefix: str, weights: Weights) -> Weights:
    """Undo `prefixed`."""
    start = f"{prefix}."
    return {n.removeprefix(start): array for n, array in weights.items() if n.startswith(start)}
