"""The manipulation check: did participants get the stalls that the study planned?"""

from dataclasses import dataclass

import polars as pl

from analysis.errors import NotEstimable
from analysis.measures.ratings import GROUPS
from analysis.sample.selection import Sample

NOTICEABLE_BUFFERING_MS = 500


@dataclass(frozen=True)
class Delivery:
    """A stall is due if it was planned within the content that was played. None is not recorded."""

    views: int
    views_with_a_stall: int
    delivered_stalls: int
    due_stalls: int | None
    views_as_planned: int | None
    planned_stall_ms: float | None
    delivered_stall_ms: float | None
    planned_startup_ms: float | None
    startup_ms: float | None
    views_with_buffering: int | None


@dataclass(frozen=True)
class Stalls:
    """`length_error_ms` gives quantiles, over views, of delivered minus planned time a stall."""

    all: Delivery
    low: Delivery
    high: Delivery
    length_error_ms: dict[str, float]


def stall_check(sample: Sample) -> Stalls:
    views = sample.views.select("cached", "^.*(stall|startup|buffering).*$")
    views = views.drop_nulls("delivered_stalls")
    if views.is_empty():
        raise NotEstimable("the data does not record the stalls that a player delivered")
    due, delivered = pl.col("due_stalls"), pl.col("delivered_stalls")
    error = (pl.col("delivered_stall_ms") - pl.col("due_stall_ms")) / due
    errors = views.filter(due == delivered, due > 0).select(error).to_series().drop_nulls()
    quantiles = {"p5": 0.05, "median": 0.5, "p95": 0.95} if len(errors) else {}
    low, high = (_delivery(views.filter(where)) for where in GROUPS.values())
    spread = {name: errors.quantile(q, "linear") or 0.0 for name, q in quantiles.items()}
    return Stalls(_delivery(views), low, high, spread)


def _delivery(views: pl.DataFrame) -> Delivery:
    def total(values: pl.Expr) -> pl.Expr:
        return pl.when(values.count() > 0).then(values.sum())

    due, delivered = pl.col("due_stalls"), pl.col("delivered_stalls")
    summary = views.select(
        views=pl.len(),
        views_with_a_stall=(delivered > 0).sum(),
        delivered_stalls=delivered.sum(),
        due_stalls=total(due),
        views_as_planned=total(due == delivered),
        planned_stall_ms=(total(pl.col("due_stall_ms")) / total(due)).fill_nan(None),
        delivered_stall_ms=(total(pl.col("delivered_stall_ms")) / delivered.sum()).fill_nan(None),
        planned_startup_ms=pl.col("planned_startup_ms").median(),
        startup_ms=pl.col("startup_ms").median(),
        views_with_buffering=total(pl.col("buffering_ms") >= NOTICEABLE_BUFFERING_MS),
    )
    return Delivery(**summary.row(0, named=True))
