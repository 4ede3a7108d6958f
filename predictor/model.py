"""A trained model of any method: ids in, response time and throughput out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from predictor import registry
from predictor.data.addresses import with_prefixes_only
from predictor.data.attributes import attribute_table
from predictor.data.context import Cells, Context, Pairs, Vocabulary
from predictor.data.measurements import METRICS, Measurements
from predictor.data.splits import validation_mask
from predictor.errors import PredictorError
from predictor.method import Epoch, Estimator, Progress, Settings, Task, Weights

FEWEST_CELLS = 10
Ids = Iterable[str] | pl.Series


@dataclass(frozen=True, eq=False)
class Prediction:
    """One entry for each pair asked for: `rt` in seconds and `tp` in kbps.

    A metric that the model was never trained on is NaN. The bounds are those of an 80% interval,
    or None for a model that has none. `unknown_user` and `unknown_service` mark ids that are not
    in the model's tables; their estimates rest on the other side and on any attributes given.
    """

    rt: np.ndarray
    tp: np.ndarray
    rt_low: np.ndarray | None
    rt_high: np.ndarray | None
    tp_low: np.ndarray | None
    tp_high: np.ndarray | None
    unknown_user: np.ndarray
    unknown_service: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return np.column_stack([self.rt, self.tp])

    def to_frame(self) -> pl.DataFrame:
        """A column for each field that is not None."""
        columns = {name: column for name, column in vars(self).items() if column is not None}
        return pl.DataFrame(columns, nan_to_null=True)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `train` or `load_model`.

    `data` holds every cell that was fitted or validated on, and `validation` marks the latter.
    Its IP addresses are cut to their network prefixes.
    `validation_estimates` are estimates of those cells that were made without their values.
    """

    name: str
    settings: Settings
    seed: int
    data: Measurements
    validation: np.ndarray
    validation_estimates: np.ndarray
    curve: tuple[Epoch, ...]
    weights: Weights

    def __post_init__(self) -> None:
        # Here, so that it holds for a model from an older file too.
        object.__setattr__(self, "data", with_prefixes_only(self.data))

    def __repr__(self) -> str:
        return f"<Model {self.name}, trained on {len(self.data):,} cells>"

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those of 'rt' and 'tp' that the model predicts."""
        limits = self._limits[0]
        return tuple(name for name, low in zip(METRICS, limits, strict=True) if not np.isnan(low))

    @property
    def validation_mae(self) -> dict[str, float]:
        return mean_absolute_errors(self.data.values[self.validation], self.validation_estimates)

    def predict(
        self,
        users: Ids,
        services: Ids,
        *,
        new_users: pl.DataFrame | None = None,
        new_services: pl.DataFrame | None = None,
    ) -> Prediction:
        """Estimate each (users[i], services[i]).

        `new_users` and `new_services` give the attributes of ids that the model does not know.
        """
        users, services = _paired(users, services)
        user_context, user = _distinct(self._encoded.users, users, new_users, "user")
        service_context, service = _distinct(
            self._encoded.services, services, new_services, "service"
        )
        estimates = self._estimator(Pairs(user_context, service_context, user, service))
        values = _within(self._limits, estimates.values)
        rt, tp = values.T
        rt_low = rt_high = tp_low = tp_high = None
        if estimates.low is not None and estimates.high is not None:
            rt_low, tp_low = np.minimum(estimates.low, values).T
            rt_high, tp_high = np.maximum(estimates.high, values).T
        unknown = (user_context.row < 0)[user], (service_context.row < 0)[service]
        return Prediction(rt, tp, rt_low, rt_high, tp_low, tp_high, *unknown)

    def has_seen(self, users: Ids, services: Ids) -> np.ndarray:
        """Whether each (users[i], services[i]) was among the training or validation cells."""
        return self.data.find(*_paired(users, services)) >= 0

    def was_trained_on(self, data: Measurements) -> bool:
        """Whether every cell that the model has seen is in `data`, with the same values."""
        place = data.find(self.data.user_ids, self.data.service_ids)
        return bool((place >= 0).all()) and np.allclose(
            data.values[place], self.data.values, rtol=1e-6, atol=0, equal_nan=True
        )

    @cached_property
    def _encoded(self) -> "_Encoded":
        return _encode(self.data)

    @cached_property
    def _estimator(self) -> Estimator:
        return registry.method(self.name).load(self._encoded.cells, self.weights, self.settings)

    @cached_property
    def _limits(self) -> np.ndarray:
        return _value_limits(self.data)


def train(
    data: Measurements,
    model: str = registry.DEFAULT,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    validation: np.ndarray | None = None,
    progress: Progress = lambda done, total: None,
) -> Model:
    """Train the model named `model` on all of `data`. `settings` override its hyper-parameters.

    `validation` marks the cells on which epochs and the like are chosen; by default they are drawn.
    """
    checked = registry.settings_for(model, settings or {})
    if len(data) < FEWEST_CELLS:
        raise PredictorError(f"Training needs at least {FEWEST_CELLS} cells, not {len(data)}.")
    if validation is None:
        validation = validation_mask(len(data), seed)
    validation = _covering_each_metric(validation, data)
    method = registry.method(model)
    task = Task(_encode(data).cells, validation, seed, progress)
    fitted = method.fit(task, checked)
    estimates = _within(_value_limits(data), fitted.validation)
    curve = tuple(task.curve)
    return Model(model, checked, seed, data, validation, estimates, curve, fitted.weights)


def mean_absolute_errors(true: np.ndarray, estimated: np.ndarray) -> dict[str, float]:
    """The MAE of each metric that has values and estimates."""
    gaps = zip(METRICS, np.abs(true - estimated).T, strict=True)
    return {name: float(np.nanmean(gap)) for name, gap in gaps if not np.isnan(gap).all()}


@dataclass(frozen=True)
class _Encoded:
    users: Vocabulary
    services: Vocabulary
    cells: Cells


def _encode(data: Measurements) -> _Encoded:
    users, services = Vocabulary(data.users, data.user), Vocabulary(data.services, data.service)
    cells = Cells(users.known, services.known, data.user, data.service, data.values)
    return _Encoded(users, services, cells)


def _covering_each_metric(validation: np.ndarray, data: Measurements) -> np.ndarray:
    """Move cells across, if need be, so that a rarely measured metric lies on both sides."""
    validation = validation.copy()
    for name, values in zip(METRICS, data.values.T, strict=True):
        measured = np.flatnonzero(~np.isnan(values))
        if 0 < len(measured) < FEWEST_CELLS:
            raise PredictorError(
                f"Only {len(measured)} training cells have {name}, and {FEWEST_CELLS} are needed. "
                f"Measure more, or leave {name} out."
            )
        if len(measured) and not 0 < validation[measured].mean() <= 0.5:
            validation[measured] = np.arange(len(measured)) % 5 == 0
    return validation


def _value_limits(data: Measurements) -> np.ndarray:
    return np.stack([np.fmin.reduce(data.values), np.fmax.reduce(data.values)])


def _within(limits: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Keep estimates inside the range seen in training: some methods can go below zero."""
    return np.clip(values.astype(np.float64), *limits)


def _paired(users: Ids, services: Ids) -> tuple[pl.Series, pl.Series]:
    if isinstance(users, str) or isinstance(services, str):
        raise PredictorError("Give users and services as two lists of ids, of the same length.")
    users, services = (
        pl.Series(ids, strict=False).cast(pl.String).alias("id") for ids in (users, services)
    )
    if len(users) != len(services):
        raise PredictorError(f"{len(users)} users cannot be paired with {len(services)} services.")
    if users.has_nulls() or services.has_nulls():
        raise PredictorError("A pair lacks its user or its service.")
    return users, services


def _distinct(
    vocabulary: Vocabulary, ids: pl.Series, described: pl.DataFrame | None, kind: str
) -> tuple[Context, np.ndarray]:
    """The context of each distinct id, and the place of every id in it."""
    distinct = ids.unique(maintain_order=True)
    place = ids.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
    described = None if described is None else attribute_table(described, kind)
    return vocabulary.look_up(distinct, described), place
