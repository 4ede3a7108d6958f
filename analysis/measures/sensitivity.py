"""How many sessions screening flags, and the main results without them."""

from dataclasses import dataclass

import polars as pl

from analysis.dataset.schema import RATINGS
from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Mean
from analysis.measures.arms import Arms, ArmTests, Comparison, Equivalence, equivalence_tests
from analysis.measures.hit_ratio import CLICK
from analysis.sample.playback import BY_QOS
from analysis.sample.screening import RULES
from analysis.sample.selection import Sample


@dataclass(frozen=True)
class Unflagged:
    """The main results on the sessions that have no flag. `hit_ratio` is by group."""

    low: dict[str, Mean]
    high: dict[str, Mean]
    difference: dict[str, Estimate]
    hit_ratio: dict[str, Mean]
    comparisons: list[Comparison]
    equivalence: list[Equivalence]


@dataclass(frozen=True)
class Screening:
    """`flags` counts sessions by rule and arm. A rule that the data cannot check is None."""

    flagged: int
    flagged_by_arm: dict[str, int]
    flags: dict[str, dict[str, int] | None]
    without_flagged: Unflagged | None


def screening(sample: Sample, arms: Arms | None) -> Screening:
    if not sample.participants_known:
        raise NotEstimable("the table has no participant column")

    def by_arm(flag: str) -> dict[str, int]:
        raised = sample.sessions_where(pl.col(flag))
        return {arm: int((raised & sample.in_arm(arm)).sum()) for arm in sample.arms}

    flags = {rule: by_arm(rule) if sample.sessions[rule].count() else None for rule in RULES}
    flagged = int(sample.sessions["flagged"].sum())
    rest = _without_flagged(sample, arms) if 0 < flagged < sample.sessions.height else None
    return Screening(flagged, by_arm("flagged"), flags, rest)


def _without_flagged(sample: Sample, arms: Arms | None) -> Unflagged:
    keep = sample.sessions_where(~pl.col("flagged"))
    low, high = (
        {rating: sample.totals(rating, where).only(keep) for rating in RATINGS}
        for where in BY_QOS.values()
    )
    comparisons = ArmTests(sample).compare(keep) if arms else []
    hits = sample.totals("cached", CLICK)
    return Unflagged(
        {rating: totals.mean() for rating, totals in low.items()},
        {rating: totals.mean() for rating, totals in high.items()},
        {rating: high[rating].minus(low[rating]) for rating in RATINGS},
        {group: hits.only(keep & sample.in_group(group)).share() for group in sample.groups},
        comparisons,
        equivalence_tests(comparisons, arms.margin) if arms else [],
    )
