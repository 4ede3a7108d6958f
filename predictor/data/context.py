"""Users and services as the models see them: a code for each attribute, and a position."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

_ip = pl.col("ip")
_url = pl.col("url").str.to_lowercase()
URL_HOST = _url.str.extract(r"^(?:\w+://)?([^/?]+)")
_host = pl.coalesce(URL_HOST, _ip)
_since_host = pl.when(_host.is_not_null()).then(pl.col("row").diff().over(_host))
_octet = _ip.str.extract(r"^(\d{1,3})\.").cast(pl.Int32)

FIELDS = {
    "id": pl.col("id"),
    "region": pl.col("region").str.to_lowercase(),
    "autonomous_system": pl.col("autonomous_system").str.to_lowercase(),
    "provider": pl.col("provider").str.to_lowercase(),
    "host": _host,
    # A client that calls services in the listed order pays for DNS when it comes to a new host.
    "turn": pl.when(_host.str.contains(r"^[\d.:]+$"))
    .then(pl.lit("no name"))
    .when(_since_host == 1)
    .then(pl.lit("next"))
    .when(_since_host < 20)
    .then(pl.lit("soon"))
    .when(_since_host.is_not_null())
    .then(pl.lit("later"))
    .when(_host.is_not_null())
    .then(pl.lit("first")),
    "file": _url.str.extract(r"[^/]/([^/?]+)/?(?:\?.*)?$"),
    "subnet": _ip.str.extract(r"^(\d+\.\d+\.\d+|\w+:\w*:\w*)"),
    # Classes A to E, as in section 4.2 of the NFMF paper.
    "ip_class": sum((_octet >= start).cast(pl.Int8) for start in (128, 192, 224, 240)),
    "place": pl.format("{} {}", pl.col("latitude").round(), pl.col("longitude").round()),
}
_COLUMN = {name: column for column, name in enumerate(FIELDS)}


def _fields(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_row_index("row").select(**FIELDS)


@dataclass(frozen=True, eq=False)
class Context:
    """Some users, or some services.

    `codes` has a column for each of FIELDS. Code 0 stands for a value that is missing or that no
    training cell had, the id included. `row` is the row in the training table, or -1.
    """

    table: pl.DataFrame
    row: np.ndarray
    codes: np.ndarray
    degrees: np.ndarray
    sizes: dict[str, int]

    def __len__(self) -> int:
        return len(self.row)

    def code(self, field: str) -> np.ndarray:
        return self.codes[:, _COLUMN[field]]

    def slots(self, fields: tuple[str, ...]) -> np.ndarray:
        """Codes of several fields, shifted so that they index one table of `slot_count` rows."""
        starts = np.cumsum([0, *(self.sizes[field] for field in fields)], dtype=np.int32)[:-1]
        return np.ascontiguousarray(self.codes[:, [_COLUMN[f] for f in fields]] + starts)

    def slot_count(self, fields: tuple[str, ...]) -> int:
        return sum(self.sizes[field] for field in fields)

    def on_sphere(self) -> np.ndarray:
        """Positions as unit vectors, NaN where unknown."""
        latitude, longitude = np.radians(self.degrees).T
        ring = np.cos(latitude)
        vectors = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        return np.column_stack(vectors).astype(np.float32)

    def take(self, rows: np.ndarray) -> "Context":
        return Context(
            self.table[rows], self.row[rows], self.codes[rows], self.degrees[rows], self.sizes
        )

    def hiding(self, rows: np.ndarray, kept: tuple[str, ...]) -> "Context":
        """As if the marked rows were new ids, of which only the fields in `kept` are known."""
        hidden = rows[:, None] & np.array([field not in kept for field in FIELDS])
        return replace(
            self,
            row=np.where(rows, -1, self.row),
            codes=np.where(hidden, 0, self.codes),
            degrees=np.where(hidden[:, [_COLUMN["place"]]], np.nan, self.degrees),
        )


class Vocabulary:
    """Numbers the attribute values of those rows of a table that have a training cell."""

    def __init__(self, table: pl.DataFrame, measured_rows: np.ndarray) -> None:
        fields = _fields(table)
        self._codes: dict[str, dict[object, int]] = {}
        for column in fields[np.unique(measured_rows)]:
            values = column.drop_nulls().unique(maintain_order=True)
            self._codes[column.name] = {value: code for code, value in enumerate(values, 1)}
        self._row = {id_: row for row, id_ in enumerate(table["id"])}
        self.known = self._encode(table, fields, np.arange(table.height))

    def look_up(self, ids: pl.Series, described: pl.DataFrame | None) -> Context:
        """The context of distinct ids. New ones take their attributes from `described`."""
        row = np.array([self._row.get(id_, -1) for id_ in ids], np.int64)
        if (row >= 0).all():
            return self.known.take(row)
        table = self.known.table[row[row >= 0]]
        if described is not None:
            table = pl.concat([table, described]).unique("id", keep="first")
        table = ids.to_frame("id").join(table, "id", "left", maintain_order="left")
        context = self._encode(table, _fields(table), row)
        context.codes[row >= 0] = self.known.codes[row[row >= 0]]
        return context

    def _encode(self, table: pl.DataFrame, fields: pl.DataFrame, row: np.ndarray) -> Context:
        codes = [
            [self._codes[column.name].get(value, 0) for value in column.to_list()]
            for column in fields
        ]
        degrees = table.select("latitude", "longitude").to_numpy()
        sizes = {name: len(values) + 1 for name, values in self._codes.items()}
        return Context(table, row, np.array(codes, np.int32).T, degrees, sizes)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Cells to estimate. `user` and `service` index the two contexts."""

    users: Context
    services: Context
    user: np.ndarray
    service: np.ndarray

    def __len__(self) -> int:
        return len(self.user)

    def select(self, keep: np.ndarray | slice) -> Self:
        return replace(self, user=self.user[keep], service=self.service[keep])

    def compact(self) -> Self:
        """The same pairs, with contexts cut down to the users and services that occur."""
        users, user = np.unique(self.user, return_inverse=True)
        services, service = np.unique(self.service, return_inverse=True)
        return replace(
            self,
            users=self.users.take(users),
            services=self.services.take(services),
            user=user.astype(np.int32),
            service=service.astype(np.int32),
        )

    def user_code(self, field: str = "id") -> np.ndarray:
        return self.users.code(field)[self.user]

    def service_code(self, field: str = "id") -> np.ndarray:
        return self.services.code(field)[self.service]


@dataclass(frozen=True, eq=False)
class Cells(Pairs):
    """Pairs with what was measured: a column for each metric, NaN where missing."""

    values: np.ndarray

    def select(self, keep: np.ndarray | slice) -> Self:
        return replace(super().select(keep), values=self.values[keep])

    def of_metric(self, metric: int) -> Self:
        """The cells that have this metric, with `values` as that one column."""
        return replace(self, values=self.values[:, metric]).select(
            ~np.isnan(self.values[:, metric])
        )

    def measured_metrics(self) -> list[int]:
        return np.flatnonzero(~np.isnan(self.values).all(axis=0)).tolist()
