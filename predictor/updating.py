"""Retraining on new measurements, judged against the model in use (NFMF paper, section 3.2)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from predictor.data.measurements import METRICS, Measurements
from predictor.model import Model, mean_absolute_errors, train

NEW_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Update:
    """A retrained model, and each metric's MAE before and after it, on the same cells."""

    model: Model
    validation_cells: int
    current_mae: dict[str, float]
    candidate_mae: dict[str, float]

    @property
    def no_worse(self) -> bool:
        return all(self.candidate_mae[name] <= mae for name, mae in self.current_mae.items())


def retrain(current: Model, new: Measurements) -> Update:
    """Train the same method on the model's own cells and on `new`, whose values take precedence.

    Both models are scored on the current validation cells plus a fifth of the changed cells.
    Neither was fitted to any of those values, and new measurements cannot outvote the old ones
    unless they outnumber them.
    """
    data = _merged(current.data, new)
    users, services = data.user_ids, data.service_ids
    old = current.data.find(users, services)
    same = np.isclose(current.data.values[old], data.values, rtol=1e-9, atol=0, equal_nan=True)
    unchanged = (old >= 0) & same.all(axis=1)
    drawn = np.random.default_rng([current.seed, 6]).random(len(data)) < NEW_VALIDATION_SHARE
    kept, added = unchanged & current.validation[old], ~unchanged & drawn
    settings = current.settings.model_dump()
    candidate = train(data, current.name, settings, seed=current.seed, validation=kept | added)

    before = np.full((len(data), len(METRICS)), np.nan)
    before[kept] = current.validation_estimates[(np.cumsum(current.validation) - 1)[old[kept]]]
    asked = candidate.validation & ~kept
    before[asked] = current.predict(
        users.filter(asked), services.filter(asked), new_users=new.users, new_services=new.services
    ).values
    true = data.values[candidate.validation]
    return Update(
        candidate,
        len(true),
        mean_absolute_errors(true, before[candidate.validation]),
        candidate.validation_mae,
    )


def _merged(old: Measurements, new: Measurements) -> Measurements:
    def latest(first: pl.DataFrame, second: pl.DataFrame, *keys: str) -> pl.DataFrame:
        rows = pl.concat([first, second]).group_by(keys, maintain_order=True)
        return rows.last(ignore_nulls=True)

    return Measurements.from_frames(
        latest(old.to_frame(), new.to_frame(), "user", "service"),
        latest(old.users, new.users, "id"),
        latest(old.services, new.services, "id"),
    )
