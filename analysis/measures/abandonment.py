"""Who leaves, when, and how they rated the video on which they left (the paper's finding 3).

A session that is still open, or that ended on a technical failure, is not an abandonment.
"""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import stats

from analysis.dataset.schema import RATINGS
from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Floats, Mean, Totals, holm
from analysis.sample.selection import Sample

WAITS = ("startup", "stall", "buffering")
_ABANDONED = pl.col("outcome") == "abandoned"
_CONTINUED = pl.col("outcome").is_in(["continued", "completed"])


@dataclass(frozen=True)
class Leaving:
    """One rating in abandoned views, against continued ones and, as in the paper, against all.

    Ratings and leaving both change with the step and the arm. So continued views are weighted to
    the abandoned ones' mix of step, arm and version, and a view with no counterpart is left out.
    The paper's t-test (Student's) treats views as independent and compares a part with its whole.
    """

    all: Mean
    abandoned: Mean
    continued: Mean
    difference: Estimate
    adjusted_p: float | None
    paper_abandoned: float | None
    paper_t: float | None
    paper_p: float | None


@dataclass(frozen=True)
class Abandonment:
    """`after_first` leaves out first videos, which come from the mostly cached trending list."""

    abandoned_views: int
    every_step: dict[str, Leaving]
    after_first: dict[str, Leaving]


@dataclass(frozen=True)
class Waits:
    """Of the `left` who abandoned a video, how many had met low QoS in it, and left in each wait.

    They need not have rated it.
    """

    left: int
    met_low_qos: int
    left_during: dict[str, int]
    went_on_during: int


@dataclass(frozen=True)
class Step:
    """`stayed` is the Kaplan-Meier share that got past this step, with a log-log interval.

    Step 0 is all that comes before the first video.
    """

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
    cases = [(rating, first) for first in (1, 2) for rating in RATINGS]
    views = _with_strata(sample)
    found = [_leaving(sample, views, rating, first) for rating, first in cases]
    adjusted = holm([item.difference.p for item in found])
    found = [replace(item, adjusted_p=p) for item, p in zip(found, adjusted, strict=True)]
    every_step, after_first = found[: len(RATINGS)], found[len(RATINGS) :]
    return Abandonment(
        left.height,
        dict(zip(RATINGS, every_step, strict=True)),
        dict(zip(RATINGS, after_first, strict=True)),
    )


def _with_strata(sample: Sample) -> pl.DataFrame:
    """The views that were abandoned or continued, numbered by arm, version and step."""
    conditions = sample.sessions.select(pl.struct("arm", "version").rank("dense")).to_series()
    views = sample.views.lazy().filter(_ABANDONED | _CONTINUED, pl.col("step") > 0)
    stratum = pl.col("step") * (sample.sessions.height + 1) + pl.lit(conditions).gather("session")
    columns = views.select(
        "session", "step", *RATINGS, left=_ABANDONED, stratum=stratum.rank("dense")
    )
    return columns.collect()


def _leaving(sample: Sample, views: pl.DataFrame, rating: str, first_step: int) -> Leaving:
    steps = pl.col("step") >= first_step
    rows = views.select("session", "stratum", "left", rating, steps).filter("step").drop_nulls()
    session, stratum, left, stars, _ = (column.to_numpy() for column in rows)
    leavers, stayers = (np.bincount(stratum, side)[stratum] for side in (left, ~left))

    def side(weights: Floats) -> tuple[Totals, Mean]:
        size = sample.sessions.height
        totals = Totals(*(np.bincount(session, x, size) * 1.0 for x in (weights * stars, weights)))
        return totals, replace(totals.mean(), n=int(np.count_nonzero(weights)))

    gone, abandoned = side(left * (stayers > 0) * 1.0)
    stayed, continued = side(~left * leavers / np.maximum(stayers, 1))
    every = sample.views.select(pl.col(rating).filter(_ABANDONED & steps)).to_series()
    return Leaving(
        sample.totals(rating).mean(),
        abandoned,
        continued,
        gone.minus(stayed),
        None,
        *_t_test(every, sample.views[rating]),
    )


def _t_test(part: pl.Series, whole: pl.Series) -> tuple[float | None, float | None, float | None]:
    """The part's mean, with Student's t and p."""
    mean = part.to_frame().mean().item()
    if part.count() < 2 or not whole.std():
        return mean, None, None
    result = stats.ttest_ind_from_stats(
        mean, part.std(), part.count(), whole.mean(), whole.std(), whole.count()
    )
    return mean, float(result.statistic), float(result.pvalue)


def waits_cut_short(sample: Sample) -> dict[str, Waits]:
    """By arm."""
    wait = pl.col("cut_short")
    if not sample.views["cut_short"].count():
        raise NotEstimable("no view is known to have ended during a wait")
    left, went_on = sample.totals(_ABANDONED), sample.totals(wait.is_not_null(), _CONTINUED)
    met = sample.totals("low_qos", _ABANDONED)
    during = {kind: sample.totals(wait == kind, _ABANDONED) for kind in WAITS}

    def count(totals: Totals, arm: str) -> int:
        return int(totals.sums[sample.in_arm(arm)].sum())

    return {
        arm: Waits(
            count(left, arm),
            count(met, arm),
            {kind: count(totals, arm) for kind, totals in during.items()},
            count(went_on, arm),
        )
        for arm in sample.arms
    }


def retention(sample: Sample) -> dict[str, list[Step]]:
    """By group. An open or technically ended session counts up to the last step it finished."""
    undecided = pl.col("status").is_in(["open", "technical"])
    known = sample.sessions.select(
        "arm",
        "version",
        steps=pl.col("last_step").fill_null(0) - undecided.cast(pl.Int64),
        left=pl.col("status") == "abandoned",
    ).filter(pl.col("steps") >= 0)
    by_group = {name: known.filter(group.members) for name, group in sample.groups.items()}
    if not (known["steps"] > 0).any():
        raise NotEstimable("no session is known to have finished or left a step")
    first = 0 if known.filter("left", steps=0).height else 1
    curves = {name: _kaplan_meier(rows)[first:] for name, rows in by_group.items() if rows.height}
    return {name: steps for name, steps in curves.items() if steps}


def _kaplan_meier(sessions: pl.DataFrame) -> list[Step]:
    steps, left = sessions["steps"].to_numpy(), sessions["left"].to_numpy()
    curve = stats.ecdf(stats.CensoredData.right_censored(steps, ~left)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        interval = curve.confidence_interval(method="log-log")  # undefined at 0% and 100%
    at_risk = np.bincount(steps)[::-1].cumsum()[::-1]
    leavers = np.bincount(steps[left], minlength=len(at_risk))
    found = []
    for step in range(len(at_risk)):
        share = float(curve.evaluate(step))
        low, high = (float(bound.evaluate(step)) for bound in interval)
        defined = 0 < share < 1 and math.isfinite(low + high)
        stayed = Estimate(share, low, high) if defined else Estimate(share)
        found.append(Step(step, int(at_risk[step]), int(leavers[step]), stayed))
    return found
