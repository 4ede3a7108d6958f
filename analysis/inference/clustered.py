"""Means, shares and differences over views, with intervals clustered by participant.

With s and n the sum and count of one participant's values, and N the count of all:

    mean = sum(s) / N        variance = sum((s - n * mean)^2 / (1 - n / N)) / N^2

This is the bias-reduced (CR2) estimator, with the degrees of freedom of Bell and McCaffrey (2002).
When everyone has as many views, a comparison of two arms is Welch's t-test on participants' means.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

ALPHA = 0.05
Floats = NDArray[np.floating]
_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval and its two-sided p against zero, where they exist."""

    value: float | None
    low: float | None = None
    high: float | None = None
    se: float | None = None
    df: float | None = None
    p: float | None = None

    @classmethod
    def from_error(cls, value: float, se: float, df: float) -> "Estimate":
        if not (se > _NO_SPREAD and df > 0):
            return cls(float(value))
        half = float(stdtrit(df, 1 - ALPHA / 2) * se)
        p = float(2 * stdtr(df, -abs(value) / se))
        return cls(float(value), float(value - half), float(value + half), float(se), float(df), p)

    def at_level(self, level: float) -> "Estimate":
        """The same value with an interval of another coverage."""
        if self.value is None or self.se is None or self.df is None:
            return Estimate(self.value)
        half = float(stdtrit(self.df, (1 + level) / 2) * self.se)
        return Estimate(self.value, self.value - half, self.value + half)

    def p_above(self, bound: float) -> float | None:
        """The one-sided p for the claim that the true value lies above `bound`."""
        if self.value is None or self.se is None or self.df is None:
            return None
        return float(stdtr(self.df, (bound - self.value) / self.se))

    def p_below(self, bound: float) -> float | None:
        above = self.p_above(bound)
        return None if above is None else 1 - above


@dataclass(frozen=True)
class Mean:
    """A mean over `n` views. It has no interval with one participant or no variation."""

    n: int
    participants: int
    mean: float | None
    low: float | None = None
    high: float | None = None

    @property
    def value(self) -> float | None:
        return self.mean


@dataclass(frozen=True)
class Totals:
    """The sum and the count of each participant's values."""

    sums: Floats
    counts: Floats

    @classmethod
    def of(cls, values: ArrayLike, participants: ArrayLike, size: int = 0) -> "Totals":
        """Add up values by participant, numbered from 0. NaN is a missing value."""
        values, participants = np.asarray(values, float), np.asarray(participants, np.intp)
        if (missing := np.isnan(values)).any():
            values, participants = values[~missing], participants[~missing]
        counts = np.bincount(participants, minlength=size).astype(float)
        return cls(np.bincount(participants, values, size).astype(float), counts)

    def only(self, keep: NDArray[np.bool_]) -> "Totals":
        return Totals(self.sums * keep, self.counts * keep)

    def equally_weighted(self) -> "Totals":
        """Each participant's mean as their one value."""
        return Totals(self.sums / np.maximum(self.counts, 1), np.minimum(self.counts, 1))

    def mean(self) -> Mean:
        n, participants = int(self.counts.sum()), int(np.count_nonzero(self.counts))
        estimate = self.estimate()
        return Mean(n, participants, estimate.value, estimate.low, estimate.high)

    def estimate(self) -> Estimate:
        if np.count_nonzero(self.counts) < 2:
            return Estimate(self._value if self.counts.any() else None)
        return Estimate.from_error(self._value, math.sqrt(self._variance), self._df)

    def share(self) -> Mean:
        """The mean of 0s and 1s, with Wilson's interval on the effective number of views."""
        mean = self.mean()
        if mean.mean is None or mean.participants < 2:
            return mean
        p, variance = mean.mean, self._variance
        n = min(p * (1 - p) / variance, mean.n) if variance > _NO_SPREAD**2 else mean.participants
        z2 = float(stdtrit(self._df, 1 - ALPHA / 2)) ** 2
        centre, half = p + z2 / (2 * n), math.sqrt(z2 * (p * (1 - p) / n + z2 / (4 * n * n)))
        low, high = ((centre + sign * half) / (1 + z2 / n) for sign in (-1, 1))
        return Mean(mean.n, mean.participants, p, min(max(low, 0), p), max(min(high, 1), p))

    def minus(self, other: "Totals") -> Estimate:
        """The difference of two means over the same participants, who may appear in both."""
        if not (self.counts.any() and other.counts.any()):
            return Estimate(None)
        value = self._value - other._value
        if min(np.count_nonzero(self.counts), np.count_nonzero(other.counts)) < 2:
            return Estimate(value)
        se = float(np.linalg.norm(self._influence() - other._influence()))
        if se <= _NO_SPREAD:
            return Estimate(value)
        first, second = self._variance, other._variance
        welch = (first + second) ** 2 / (first**2 / self._df + second**2 / other._df)
        everyone = int(np.count_nonzero(self.counts + other.counts))
        return Estimate.from_error(value, se, min(welch, everyone - 1))

    @cached_property
    def _value(self) -> float:
        return float(self.sums.sum() / self.counts.sum())

    def _influence(self) -> Floats:
        total = self.counts.sum()
        return (self.sums - self.counts * self._value) / np.sqrt(total * (total - self.counts))

    @cached_property
    def _variance(self) -> float:
        return float(np.square(self._influence()).sum())

    @cached_property
    def _df(self) -> float:
        shares = self.counts / self.counts.sum()
        scaled = shares**2 / (1 - shares)
        return float(1 / (np.square(shares).sum() + scaled.sum() ** 2 - np.square(scaled).sum()))


def arm_test(
    sums: ArrayLike, counts: ArrayLike, reference_sums: ArrayLike, reference_counts: ArrayLike
) -> Estimate:
    """An arm's mean minus the reference arm's, from each session's sum and count of ratings.

    This is the report's test, before the correction for multiple comparisons.
    """
    arm, reference = np.size(sums), np.size(reference_sums)
    first = Totals(*(np.pad(np.asarray(x, float), (0, reference)) for x in (sums, counts)))
    second = (np.pad(np.asarray(x, float), (arm, 0)) for x in (reference_sums, reference_counts))
    return first.minus(Totals(*second))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values. A test that could not be made is not counted."""
    ranked = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, place) in enumerate(ranked):
        adjusted[place] = largest = max(largest, min(1.0, p * (len(ranked) - rank)))
    return adjusted


def sandwich(information: Floats, scores: Floats, participants: NDArray[np.integer]) -> Floats:
    """A fit's clustered covariance, from its Hessian and each row's score (Liang and Zeger)."""
    totals = np.column_stack([np.bincount(participants, column) for column in scores.T])
    clusters = np.count_nonzero(np.bincount(participants))
    bread = np.linalg.inv(information)
    return clusters / (clusters - 1) * bread @ (totals.T @ totals) @ bread
