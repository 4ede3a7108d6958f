"""Ratings of low-QoS and high-QoS videos, and how QoE goes with QoS (the paper's finding 2)."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit
from scipy.stats import chi2_contingency

from analysis.dataset.schema import RATINGS
from analysis.errors import NotEstimable
from analysis.inference.clustered import ALPHA, Estimate, Mean, holm
from analysis.sample.playback import BY_CACHE, BY_QOS, IMPAIRMENTS, STALL_MS
from analysis.sample.selection import Sample

_RATED = pl.any_horizontal(pl.col(RATINGS).is_not_null())


@dataclass(frozen=True)
class Ratings:
    """`difference` is high minus low. `paper_half_width` treats views as independent.

    `grouped_by` is "playback", or "cache" where the data records none.
    """

    grouped_by: str
    all: dict[str, Mean]
    low: dict[str, Mean]
    high: dict[str, Mean]
    difference: dict[str, Estimate]
    adjusted_p: dict[str, float | None]
    paper_half_width: dict[str, dict[str, float | None]]
    stars_given: dict[str, list[int]]


@dataclass(frozen=True)
class CacheState:
    """What the rated views of one cache state delivered, and their ratings: the paper's groups."""

    views: int
    low_qos: int
    impairments: dict[str, int]
    ratings: dict[str, Mean]


@dataclass(frozen=True)
class ArmPlayback:
    """One arm's rated views of low or high QoS. `stall_ms` is the median view's time in stalls."""

    views: int
    stall_ms: float | None
    ratings: dict[str, Mean]


@dataclass(frozen=True)
class ChiSquared:
    n: int
    statistic: float
    df: int
    p: float
    cramers_v: float
    sparse_share: float


@dataclass(frozen=True)
class QoeMap:
    """Indexed [qos - 1][interest - 1]. A cell that nobody rated has no mean."""

    counts: list[list[int]]
    means: list[list[float | None]]


def star_counts(views: pl.DataFrame, *ratings: str) -> NDArray[np.int64]:
    """How many views have each combination of stars, with an axis for each rating."""
    shape = (5,) * len(ratings)
    stars = views.select(ratings).drop_nulls().to_numpy().astype(np.intp) - 1
    cells = np.ravel_multi_index(tuple(stars.T), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def rating_means(sample: Sample) -> Ratings:
    names = [*RATINGS, *(["overall"] if sample.views["overall"].count() else [])]
    low, high = ({name: sample.totals(name, where) for name in names} for where in BY_QOS.values())
    difference = {name: high[name].minus(low[name]) for name in names}
    return Ratings(
        grouped_by="playback" if sample.views["playback_known"].any() else "cache",
        all={name: sample.totals(name).mean() for name in names},
        low={name: totals.mean() for name, totals in low.items()},
        high={name: totals.mean() for name, totals in high.items()},
        difference=difference,
        adjusted_p=dict(zip(names, holm([d.p for d in difference.values()]), strict=True)),
        paper_half_width={
            group: {
                name: _half_width(sample.views.select(name, "low_qos"), where) for name in names
            }
            for group, where in BY_QOS.items()
        },
        stars_given={name: star_counts(sample.views, name).tolist() for name in names},
    )


def by_cache_state(sample: Sample) -> dict[str, CacheState]:
    _need_playback(sample)

    def state(where: pl.Expr) -> CacheState:
        met = (has.sum().alias(name) for name, has in IMPAIRMENTS.items())
        counts = sample.views.lazy().filter(_RATED, where).select(pl.len(), pl.sum("low_qos"), *met)
        views, low, *impaired = counts.collect().row(0)
        means = {rating: sample.totals(rating, where).mean() for rating in RATINGS}
        return CacheState(views, low, dict(zip(IMPAIRMENTS, impaired, strict=True)), means)

    return {name: state(where) for name, where in BY_CACHE.items()}


def playback_by_arm(sample: Sample) -> dict[str, dict[str, ArmPlayback]]:
    """Indexed [group][low or high], since low QoS may be far worse in one arm than in another."""
    _need_playback(sample)
    members = {name: sample.in_group(name) for name in sample.groups}
    found: dict[str, dict[str, ArmPlayback]] = {name: {} for name in members}
    for level, where in BY_QOS.items():
        totals = {rating: sample.totals(rating, where) for rating in ("qos", "qoe")}
        rows = sample.views.lazy().filter(_RATED, where).select("session", ms=STALL_MS).collect()
        for name, keep in members.items():
            own = rows["ms"].filter(keep[rows["session"].to_numpy()])
            means = {rating: part.only(keep).mean() for rating, part in totals.items()}
            found[name][level] = ArmPlayback(len(own), own.quantile(0.5, "lower"), means)
    return found


def _need_playback(sample: Sample) -> None:
    if not sample.views["playback_known"].any():
        raise NotEstimable("the data does not record what each view delivered")


def _half_width(views: pl.DataFrame, where: pl.Expr) -> float | None:
    stars = views.filter(where).to_series().drop_nulls().to_numpy()
    if len(stars) < 2:
        return None
    return float(stdtrit(len(stars) - 1, 1 - ALPHA / 2) * stars.std(ddof=1) / math.sqrt(len(stars)))


def chi_squared(sample: Sample, rating: str = "qoe") -> ChiSquared:
    """Pearson's test of qos against a rating, over the stars that were used.

    As in the paper it treats views as independent, so its p is too small.
    """
    table = star_counts(sample.views, "qos", rating)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        raise NotEstimable(f"qos and {rating} must each take at least two values")
    statistic, p, df, expected = chi2_contingency(table, correction=False)
    n, sparse = int(table.sum()), float((expected < 5).mean())
    strength = math.sqrt(statistic / (n * (min(table.shape) - 1)))
    return ChiSquared(n, float(statistic), int(df), float(p), strength, sparse)


def qoe_map(sample: Sample) -> QoeMap:
    table = star_counts(sample.views, "qos", "interest", "qoe")
    if not table.any():
        raise NotEstimable("no view has ratings of qos, interest and qoe together")
    stars = np.arange(1, 6)
    means = [[float(c @ stars / c.sum()) if c.any() else None for c in row] for row in table]
    return QoeMap(table.sum(axis=2).tolist(), means)
