"""The measured cells of a user x service table, stored sparsely."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from predictor.data.attributes import attribute_table, rows_of, typed_column, with_ids
from predictor.errors import PredictorError

UNITS = {"rt": "s", "tp": "kbps"}
METRICS = tuple(UNITS)
# Far outside any real time in s or throughput in kbps; keeps float32 arithmetic finite.
SMALLEST_VALUE, LARGEST_VALUE = 1e-9, 1e12


@dataclass(frozen=True, eq=False)
class Measurements:
    """Users, services, and one entry for each cell in which something was measured.

    `users` and `services` have the columns id, region, autonomous_system, ip, provider, url,
    latitude and longitude. `user` and `service` give each cell's row in them, and cells are sorted
    by user, then service. `rt` is in seconds and `tp` in kbps; NaN marks a missing value.
    """

    users: pl.DataFrame
    services: pl.DataFrame
    user: np.ndarray
    service: np.ndarray
    rt: np.ndarray
    tp: np.ndarray

    @classmethod
    def from_frames(
        cls,
        cells: pl.DataFrame,
        users: pl.DataFrame | None = None,
        services: pl.DataFrame | None = None,
    ) -> "Measurements":
        """Build from a frame of user, service, and rt or tp or both.

        A value at or below zero is missing. A cell measured several times gets its median.
        """
        cells = checked_cells(cells)
        users = with_ids(attribute_table(users, "user"), cells["user"])
        services = with_ids(attribute_table(services, "service"), cells["service"])
        merged = (
            cells.with_columns(
                user=rows_of(users, cells["user"]), service=rows_of(services, cells["service"])
            )
            .filter(pl.any_horizontal(pl.col(METRICS).is_not_null()))
            .group_by("user", "service")
            .median()
            .sort("user", "service")
        )
        if merged.is_empty():
            raise PredictorError(
                "There is no measurement: every rt and tp is empty or not above 0."
            )
        return cls(users, services, *(column.to_numpy(writable=True) for column in merged))

    def __len__(self) -> int:
        return len(self.user)

    @property
    def values(self) -> np.ndarray:
        """One row for each cell, one column for each of METRICS."""
        return np.column_stack([self.rt, self.tp])

    @property
    def user_ids(self) -> pl.Series:
        return self.users["id"].gather(self.user).alias("user")

    @property
    def service_ids(self) -> pl.Series:
        return self.services["id"].gather(self.service).alias("service")

    def to_frame(self) -> pl.DataFrame:
        """The cells as user, service, rt, tp."""
        columns = {"user": self.user_ids, "service": self.service_ids, "rt": self.rt, "tp": self.tp}
        return pl.DataFrame(columns, nan_to_null=True)

    def select(self, keep: np.ndarray) -> "Measurements":
        """The cells where the mask `keep` is true, with the same users and services."""
        return replace(
            self,
            user=self.user[keep],
            service=self.service[keep],
            rt=self.rt[keep],
            tp=self.tp[keep],
        )

    def only(self, metric: str) -> "Measurements":
        """The cells that have `metric`, without their other metric."""
        [other] = set(METRICS) - {metric}
        cells = self.select(~np.isnan(getattr(self, metric)))
        if not len(cells):
            raise PredictorError(f"No cell has a value for {metric}.")
        return replace(cells, **{other: np.full(len(cells), np.nan)})  # type: ignore[arg-type]

    def find(self, users: pl.Series, services: pl.Series) -> np.ndarray:
        """The position of each (user id, service id) among the cells, or -1."""
        user = rows_of(self.users, users).to_numpy().astype(np.int64)
        service = rows_of(self.services, services).to_numpy()
        keys = self.user.astype(np.int64) * self.services.height + self.service
        wanted = user * self.services.height + service
        place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where((user >= 0) & (service >= 0) & (keys[place] == wanted), place, -1)


def checked_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """The columns user, service, rt and tp, with every missing value as null."""
    for name in ("user", "service"):
        if name not in cells.columns:
            raise PredictorError(f"The measurements have no '{name}' column.")
    if not set(METRICS) & set(cells.columns):
        raise PredictorError("The measurements have neither an 'rt' nor a 'tp' column.")
    ids = [typed_column(cells, name, pl.String()) for name in ("user", "service")]
    for column in ids:
        if column.has_nulls():
            row = column.is_null().arg_true()[0] + 1
            raise PredictorError(f"Measurement {row} has no {column.name}.")
    values = [typed_column(cells, name, pl.Float64()) for name in METRICS]
    for column in values:
        wild = (column > LARGEST_VALUE) | ((column > 0) & (column < SMALLEST_VALUE))
        if wild.any():
            raise PredictorError(
                f"{column.name} = {column.filter(wild)[0]:g} cannot be a measurement: "
                f"values lie between {SMALLEST_VALUE:g} and {LARGEST_VALUE:g}."
            )
    return pl.DataFrame([*ids, *values]).with_columns(
        pl.when(pl.col(name) > 0).then(name) for name in METRICS
    )
