"""The manipulation check: did participants get the stalls that the study planned?"""

from dataclasses import dataclass

import polars as pl

from analysis.errors import NotEstimable
from analysis.sample.playback import BY_CACHE, NOTICEABLE_BUFFERING_MS
from analysis.sample.selection import Sample

_DUE, _DELIVERED = pl.col("due_stalls"), pl.col("delivered_stalls")


@dataclass(frozen=True)
class Delivery:
    """A stall is due if it was planned within the content that was played. None is not recorded."""

    views: int
    views_with_a_stall: int
    delivered_stalls: int
    due_stalls: int | None
    views_as_planned: int | None
    views_with_buffering: int | None
    waits_cut_short: int
    due_switches: int | None
    delivered_switches: int | None


@dataclass(frozen=True)
class Lengths:
    """One kind of wait in one arm and version. `planned_ms` is None if its views differ in it.

    `error_ms` gives quantiles, over views, of delivered minus planned time a wait.
    """

    wait: str
    arm: str | None
    version: str | None
    views: int
    planned_ms: float | None
    error_ms: dict[str, float]


@dataclass(frozen=True)
class Stalls:
    """`length_error_ms` is as in Lengths, for the stalls of all arms."""

    all: Delivery
    uncached: Delivery
    cached: Delivery
    lengths: list[Lengths]
    length_error_ms: dict[str, float]


def stall_check(sample: Sample) -> Stalls:
    views = sample.views.select(
        "session", "cached", "cut_short", "^.*(stall|startup|buffering|switches).*$"
    )
    views = views.drop_nulls("delivered_stalls")
    if views.is_empty():
        raise NotEstimable("the data does not record the stalls that a player delivered")
    conditions = sample.sessions.select("session", "arm", "version")
    waits = _whole_waits(views).join(conditions, on="session").sort("wait", "version", "arm")
    lengths = [
        Lengths(wait, arm, version, rows.height, _if_constant(rows["planned_ms"]), _quantiles(rows))
        for (wait, arm, version), rows in waits.group_by(
            "wait", "arm", "version", maintain_order=True
        )
    ]
    uncached, cached = (_delivery(views.filter(where)) for where in BY_CACHE.values())
    errors = _quantiles(waits.filter(wait="stall"))
    return Stalls(_delivery(views), uncached, cached, lengths, errors)


def _whole_waits(views: pl.DataFrame) -> pl.DataFrame:
    """Each view's time a wait. One that was cut short says nothing of the player's accuracy."""
    stalls = views.filter(_DUE == _DELIVERED, _DUE > 0, pl.col("cut_short").ne_missing("stall"))
    startups = views.filter(pl.col("planned_startup_ms") > 0, pl.col("startup_ms") > 0)
    kinds = {
        "stall": (stalls, "due_stall_ms", "delivered_stall_ms", _DUE),
        "startup": (
            startups.filter(pl.col("cut_short").ne_missing("startup")),
            *("planned_startup_ms", "startup_ms", pl.lit(1)),
        ),
    }
    return pl.concat(
        rows.select(
            "session",
            wait=pl.lit(wait),
            planned_ms=pl.col(planned) / count,
            error_ms=(pl.col(delivered) - pl.col(planned)) / count,
        ).drop_nulls()
        for wait, (rows, planned, delivered, count) in kinds.items()
    )


def _if_constant(values: pl.Series) -> float | None:
    return values[0] if values.n_unique() == 1 else None


def _quantiles(waits: pl.DataFrame) -> dict[str, float]:
    quantiles = {"p5": 0.05, "median": 0.5, "p95": 0.95} if waits.height else {}
    return {name: waits["error_ms"].quantile(q, "linear") or 0.0 for name, q in quantiles.items()}


def _delivery(views: pl.DataFrame) -> Delivery:
    def total(values: pl.Expr) -> pl.Expr:
        return pl.when(values.count() > 0).then(values.sum())

    summary = views.select(
        views=pl.len(),
        views_with_a_stall=(_DELIVERED > 0).sum(),
        delivered_stalls=_DELIVERED.sum(),
        due_stalls=total(_DUE),
        views_as_planned=total(_DUE == _DELIVERED),
        views_with_buffering=total(pl.col("buffering_ms") >= NOTICEABLE_BUFFERING_MS),
        waits_cut_short=pl.col("cut_short").count(),
        **{name: total(pl.col(name)) for name in ("due_switches", "delivered_switches")},
    )
    return Delivery(**summary.row(0, named=True))
