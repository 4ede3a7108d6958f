"""Who leaves, when, and how they rated the video on which they left (the paper's finding 3).

A session that is still open, or that ended on a technical failure, is not an abandonment.
"""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats

from analysis.dataset.schema import RATINGS
from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Mean, holm
from analysis.sample.selection import Sample

_ABANDONED, _CONTINUED = pl.col("outcome") == "abandoned", pl.col("outcome") == "continued"


@dataclass(frozen=True)
class Leaving:
    """One rating in abandoned views, against continued ones and, as in the paper, against all.

    The paper's t-test (Student's) treats views as independent and compares a part with its whole.
    """

    all: Mean
    abandoned: Mean
    continued: Mean
    difference: Estimate
    adjusted_p: float | None
    paper_t: float | None
    paper_p: float | None


@dataclass(frozen=True)
class Abandonment:
    """`after_first` leaves out first videos, which come from the mostly cached trending list."""

    abandoned_views: int
    every_step: dict[str, Leaving]
    after_first: dict[str, Leaving]


@dataclass(frozen=True)
class Step:
    """`stayed` is the Kaplan-Meier share that got past this step, with a log-log interval."""

    step: int
    at_risk: int
    left: int
    stayed: Estimate


def abandonment(sample: Sample) -> Abandonment:
    if not sample.views["outcome"].count():
        raise NotEstimable("the data does not say in which order the videos were watched")
    left = sample.views.select("outcome", *RATINGS).filter(_ABANDONED)
    if left.is_empty():
        raise NotEstimable("nobody abandoned a session during a video")
    if not any(left[rating].count() for rating in RATINGS):
        raise NotEstimable("those who left gave no rating to the video on which they left")
    cases = [(rating, pl.col("step") >= first) for first in (1, 2) for rating in RATINGS]
    pairs = [
        (sample.totals(rating, _ABANDONED & steps), sample.totals(rating, _CONTINUED & steps))
        for rating, steps in cases
    ]
    differences = [abandoned.minus(continued) for abandoned, continued in pairs]
    adjusted = holm([difference.p for difference in differences])
    found = [
        Leaving(
            sample.totals(rating).mean(),
            abandoned.mean(),
            continued.mean(),
            difference,
            p,
            *_t_test(sample.views, rating, _ABANDONED & steps),
        )
        for (rating, steps), (abandoned, continued), difference, p in zip(
            cases, pairs, differences, adjusted, strict=True
        )
    ]
    every_step, after_first = found[: len(RATINGS)], found[len(RATINGS) :]
    return Abandonment(
        left.height,
        dict(zip(RATINGS, every_step, strict=True)),
        dict(zip(RATINGS, after_first, strict=True)),
    )


def _t_test(views: pl.DataFrame, rating: str, part: pl.Expr) -> tuple[float | None, float | None]:
    some = views.select(pl.col(rating).filter(part)).to_series()
    summaries = [(stars.mean(), stars.std(), stars.count()) for stars in (some, views[rating])]
    if some.count() < 2 or not summaries[1][1]:
        return None, None
    result = stats.ttest_ind_from_stats(*summaries[0], *summaries[1])
    return float(result.statistic), float(result.pvalue)


def retention(sample: Sample) -> dict[str, list[Step]]:
    """By arm. An open or technically ended session counts up to the last step that it finished."""
    started = sample.sessions.drop_nulls(["last_step", "status"])
    undecided = pl.col("status").is_in(["open", "technical"])
    known = started.select(
        "arm",
        steps=pl.col("last_step") - undecided.cast(pl.Int64),
        left=pl.col("status") == "abandoned",
    ).filter(pl.col("steps") > 0)
    if known.is_empty():
        raise NotEstimable("no session is known to have finished or left a step")
    by_arm = known.partition_by("arm", as_dict=True)
    return {arm: _kaplan_meier(by_arm[arm,]) for arm in sample.arms if (arm,) in by_arm}


def _kaplan_meier(sessions: pl.DataFrame) -> list[Step]:
    steps, left = sessions["steps"].to_numpy(), sessions["left"].to_numpy()
    curve = stats.ecdf(stats.CensoredData.right_censored(steps, ~left)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = curve.confidence_interval(method="log-log")  # undefined at 0% and 100%
    at_risk = np.bincount(steps)[::-1].cumsum()[::-1]
    leavers = np.bincount(steps[left], minlength=len(at_risk))
    found = []
    for step in range(1, len(at_risk)):
        share = float(curve.evaluate(step))
        low, high = (float(bound.evaluate(step)) for bound in interval)
        defined = 0 < share < 1 and math.isfinite(low + high)
        stayed = Estimate(share, low, high) if defined else Estimate(share)
        found.append(Step(step, int(at_risk[step]), int(leavers[step]), stayed))
    return found
