"""What the qoe policy expected of a video, against the ratings of those who then chose it."""

import math
from dataclasses import dataclass

import polars as pl

from analysis.errors import NotEstimable
from analysis.inference.clustered import Mean, Totals
from analysis.measures.hit_ratio import CLICK
from analysis.sample.selection import Sample

RATED_AS = {"estimated_qos": "qos", "estimated_interest": "interest", "score": "qoe"}
_BINS = 6


@dataclass(frozen=True)
class Bin:
    estimate: float
    rating: Mean


@dataclass(frozen=True)
class Accuracy:
    """`bias` is estimate minus rating. A score need not be in stars, so it has no errors.

    `constant_mae` is the error of the best constant guess, the median of these very ratings.
    """

    arm: str
    estimate: str
    rating: str
    n: int
    spearman: float | None
    bias: Mean | None
    mae: Mean | None
    constant_mae: float | None
    calibration: list[Bin]


def estimate_accuracy(sample: Sample) -> list[Accuracy]:
    found = []
    arms = sample.sessions["arm"]
    for estimate, rating in RATED_AS.items():
        pairs = (
            sample.views.select("session", "origin", estimate=estimate, rating=rating)
            .filter(CLICK)
            .drop_nulls()
        )
        for arm in sample.arms:
            own = pairs.filter(arms.gather(pairs["session"]) == arm)
            if own.height:
                found.append(_accuracy(own, arm, estimate, rating))
    if not found:
        raise NotEstimable("no rated video came from a recommendation that carries estimates")
    return found


def _accuracy(pairs: pl.DataFrame, arm: str, estimate: str, rating: str) -> Accuracy:
    def mean(rows: pl.DataFrame, values: pl.Series) -> Mean:
        return Totals.of(values.to_numpy(), rows["session"].to_numpy()).mean()

    rho = pairs.select(pl.corr("estimate", "rating", method="spearman")).item()
    quantile = (pl.col("estimate").rank() - 1) * _BINS // pl.len()
    calibration = [
        Bin(rows.select(pl.mean("estimate")).item(), mean(rows, rows["rating"]))
        for rows in pairs.with_columns(bin=quantile).sort("bin").partition_by("bin")
    ]
    errors, in_stars = pairs["estimate"] - pairs["rating"], estimate != "score"
    guess = (pl.col("rating") - pl.median("rating")).abs().mean()
    return Accuracy(
        arm,
        estimate,
        rating,
        pairs.height,
        spearman=rho if rho is not None and math.isfinite(rho) else None,
        bias=mean(pairs, errors) if in_stars else None,
        mae=mean(pairs, errors.abs()) if in_stars else None,
        constant_mae=pairs.select(guess).item() if in_stars else None,
        calibration=calibration,
    )
