"""Arm against arm: differences, their correction for multiple tests, and equivalence."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from analysis.dataset.schema import RATINGS
from analysis.errors import NotEstimable
from analysis.inference.clustered import ALPHA, Estimate, Mean, Totals, holm
from analysis.measures.flow import completion
from analysis.measures.hit_ratio import CLICK
from analysis.sample.options import Options
from analysis.sample.selection import Sample

SHARES = ("hit_ratio", "completion")
MUST_NOT_SUFFER = ("interest", "qor")
MAX_ARMS = 100

Verdict = Literal["equivalent", "no worse", "worse", "inconclusive", "not estimable"]


@dataclass(frozen=True)
class Comparison:
    """An arm minus the reference. `simultaneous` holds for all comparisons at once (Bonferroni).

    `cohens_d` divides the difference by the pooled standard deviation of single ratings.
    """

    arm: str
    outcome: str
    difference: Estimate
    cohens_d: Estimate
    per_participant: Estimate
    simultaneous: Estimate
    adjusted_p: float | None


@dataclass(frozen=True)
class Equivalence:
    """Two one-sided tests (Schuirmann 1987), with the interval, at `level`, that matches them."""

    arm: str
    rating: str
    difference: Estimate
    level: float
    p_equivalent: float | None
    p_no_worse: float | None
    verdict: Verdict


@dataclass(frozen=True)
class Arms:
    """`means` is by group, so a difference is always that of two of them."""

    reference: str
    margin: float
    means: dict[str, dict[str, Mean]]
    comparisons: list[Comparison]
    equivalence: list[Equivalence]
    by_version: dict[str, list[Comparison]]


class ArmTests:
    """The totals behind every comparison, to be tested on all sessions or on some."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        outcomes = {
            **{rating: sample.totals(rating) for rating in RATINGS},
            "hit_ratio": sample.totals("cached", CLICK),
            "completion": completion(sample),
        }
        self.outcomes = {name: totals for name, totals in outcomes.items() if totals.counts.any()}
        self._squares = {name: sample.totals(pl.col(name) * pl.col(name)) for name in RATINGS}

    def compare(self, keep: NDArray[np.bool_]) -> list[Comparison]:
        found = []
        for arm in self.sample.arms:
            if arm != self.sample.reference:
                against = self.sample.groups[arm].against
                treated = keep & self.sample.in_group(arm)
                controls = keep & (self.sample.in_group(against) if against else False)
                found += [self._one(arm, outcome, treated, controls) for outcome in self.outcomes]
        adjusted = holm([item.difference.p for item in found])
        level = 1 - ALPHA / max(sum(p is not None for p in adjusted), 1)
        return [
            replace(item, adjusted_p=p, simultaneous=item.difference.at_level(level))
            for item, p in zip(found, adjusted, strict=True)
        ]

    def _one(
        self, arm: str, outcome: str, treated: NDArray[np.bool_], controls: NDArray[np.bool_]
    ) -> Comparison:
        first, second = (self.outcomes[outcome].only(side) for side in (treated, controls))
        difference, scaled = first.minus(second), Estimate(None)
        if outcome in RATINGS and difference.low is not None:
            squares = self._squares[outcome].sums[treated | controls].sum()
            within = squares - sum(t.sums.sum() ** 2 / t.counts.sum() for t in (first, second))
            sd = math.sqrt(within / (first.counts.sum() + second.counts.sum() - 2))
            bounds = (difference.value, difference.low, difference.high)
            scaled = Estimate(*(bound / sd for bound in bounds if bound is not None))
        equal = first.equally_weighted().minus(second.equally_weighted())
        return Comparison(arm, outcome, difference, scaled, equal, difference, None)


def compare_arms(sample: Sample, options: Options) -> Arms:
    if sample.reference is None or len(sample.arms) < 2:
        raise NotEstimable("the data has only one arm")
    if len(sample.arms) > MAX_ARMS:
        raise NotEstimable(f"the data has more than {MAX_ARMS} arms")
    tests = ArmTests(sample)
    if not tests.outcomes:
        raise NotEstimable("nobody has rated or clicked yet")
    means = {
        group: {
            name: (Totals.share if name in SHARES else Totals.mean)(totals.only(members))
            for name, totals in tests.outcomes.items()
        }
        for group in sample.groups
        for members in [sample.in_group(group)]
    }
    comparisons = tests.compare(np.ones(sample.sessions.height, bool))
    versions = sample.sessions["version"].drop_nulls().unique().sort()
    by_version = {
        version: tests.compare(sample.sessions_where(pl.col("version") == version))
        for version in (versions if len(versions) > 1 else ())
    }
    equivalence = equivalence_tests(comparisons, options.margin)
    return Arms(sample.reference, options.margin, means, comparisons, equivalence, by_version)


def equivalence_tests(comparisons: list[Comparison], margin: float) -> list[Equivalence]:
    """Test each arm's interest and qor against the margin, with Bonferroni's correction for arms.

    An arm is harmless only if both of its ratings pass, so the pair needs no correction (Berger
    1982). One rating is enough to call it worse, so that verdict is corrected for both.
    """
    tested = [item for item in comparisons if item.outcome in MUST_NOT_SUFFER]
    arms = max(len({item.arm for item in tested if item.difference.p is not None}), 1)
    return [_equivalence(item, margin, arms) for item in tested]


def _equivalence(item: Comparison, margin: float, arms: int) -> Equivalence:
    level = 1 - 2 * ALPHA / arms
    interval = item.difference.at_level(level)
    floor, ceiling = item.difference.p_above(-margin), item.difference.p_below(margin)
    if floor is None or ceiling is None:
        return Equivalence(item.arm, item.outcome, interval, level, None, None, "not estimable")
    equivalent, no_worse = min(max(floor, ceiling) * arms, 1), min(floor * arms, 1)
    verdict: Verdict = "inconclusive"
    if no_worse < ALPHA:
        verdict = "equivalent" if equivalent < ALPHA else "no worse"
    elif (1 - floor) * arms * len(MUST_NOT_SUFFER) < ALPHA:
        verdict = "worse"
    return Equivalence(item.arm, item.outcome, interval, level, equivalent, no_worse, verdict)
