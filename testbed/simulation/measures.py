"""Results of an arm, each with its 95% interval."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from analysis.inference.clustered import Estimate, Totals, arm_test
from recommender.demand import session_demand
from testbed.simulation.engine.records import SLATE, Log
from testbed.simulation.engine.runs import ArmRun
from testbed.study.versions.assembly import start_chances

# Each result as the two totals whose ratio it is.
RATIOS = {
    "hit_ratio": ("hits", "clicks"),
    "related_hit_ratio": ("related_hits", "related_clicks"),
    "filled_hit_ratio": ("filled_hits", "filled_clicks"),
    "filled_click_share": ("filled_clicks", "clicks"),
    "recommendation_ratio": ("cached_slots", "slots"),
    "nudged_share": ("nudged_slots", "slots"),
    "filled_share": ("filled_slots", "slots"),
    "relevance_kept": ("relevance", "baseline_relevance"),
    "clicked_relevance": ("clicked_relevance", "clicks"),
    "stall_ratio": ("stall_ms", "content_ms"),
    "stalled_share": ("stalled_views", "views"),
    "mean_interest": ("interest", "views"),
    "mean_qos": ("qos", "views"),
    "mean_qor": ("qor", "views"),
    "mean_qoe": ("qoe", "views"),
    "retention": ("completed", "sessions"),
    "views_per_session": ("views", "sessions"),
}
NEED_RELEVANCE = (
    *("related_hit_ratio", "filled_hit_ratio", "filled_click_share"),
    *("filled_share", "relevance_kept", "clicked_relevance"),
)
# Exposure is counted on about this many slots, or on fewer where each view needs a full search.
SAMPLE_SLOTS, SEARCHED_SAMPLE_SLOTS = 2_500_000, 500_000


def ratio(totals: np.ndarray, name: str) -> Estimate:
    return Totals(*(_total(totals, part).astype(float) for part in RATIOS[name])).estimate()


def difference(totals: np.ndarray, reference: np.ndarray, name: str) -> Estimate:
    return arm_test(*(_total(side, part) for side in (totals, reference) for part in RATIOS[name]))


def _total(totals: np.ndarray, name: str) -> np.ndarray:
    """The walk counts all clicks and hits, and the filled ones. The rest are related."""
    whole = name.removeprefix("related_")
    return totals[name] if whole == name else totals[whole] - totals[f"filled_{whole}"]


def sample_size(run: ArmRun, sessions: int) -> int:
    session = run.version.settings.session
    slots = SEARCHED_SAMPLE_SLOTS if run.searches else SAMPLE_SLOTS
    return min(sessions, slots // (session.views * session.slate))


def measure(run: ArmRun, totals: np.ndarray) -> dict[str, Estimate]:
    """Every ratio from the totals, and fairness from the first sessions, run again with a log."""
    sessions = sample_size(run, int(totals["sessions"].sum()))
    sampled, shown, clicked = _logged(run, sessions)
    results = {
        name: ratio(sampled if run.searches and name in NEED_RELEVANCE else totals, name)
        for name in RATIOS
    }
    videos = len(run.catalog)
    unnudged = clicked
    if sampled["nudged_slots"].any() or run.version.settings.arms[run.arm].policy != "related":
        unnudged = _logged(replace(run, plain=True), sessions)[2]
    return results | {
        "exposure_gini": _bracketed([shown], videos, _gini_weights),
        "demand_shift": _bracketed([clicked, unnudged], videos, _shift_weights),
    }


def exact_hit_ratio(run: ArmRun) -> float | None:
    """Where a slate depends on the current video alone, and nothing else sways a session."""
    version, viewer, views = run.version, run.behaviour, run.version.settings.session.views
    if (
        version.settings.cache.changes
        or version.settings.session.exclude_watched
        or run.arm in version.scoring
        or (viewer.nudged_odds, viewer.watched_odds) != (1, 1)
        or np.ptp(viewer.quit_by_qoe) > 1e-9
    ):
        return None
    staying = np.r_[1, 1 - viewer.quit_first, np.full(views, 1 - viewer.quit_by_qoe[0])]
    hits = clicks = 0.0
    for market in version.markets:
        demand = session_demand(
            version.recommender(run.arm, market.regions[0]),
            start_chances(run.settings, run.catalog, market.trending, market.own),
            np.cumprod(staying)[:views],
            viewer.position_weights,
            1 - viewer.fresh_start,
        )
        hits += demand.hits * len(market.regions)
        clicks += demand.clicks * len(market.regions)
    return hits / clicks if clicks else None


@dataclass(frozen=True)
class _Occurrences:
    """Videos, each with the session in which it occurred."""

    session: np.ndarray
    video: np.ndarray


def _logged(run: ArmRun, sessions: int) -> tuple[np.ndarray, _Occurrences, _Occurrences]:
    """The totals, the videos shown in slates, and the videos clicked."""
    parts = []

    def keep(log: Log) -> None:
        session, is_click = log.views["session"].astype(np.int32), log.views["origin"] == SLATE
        shown = np.repeat(session, log.views["slots"]), log.slots["video"].copy()
        parts.append((*shown, session[is_click], log.views["video"][is_click]))

    totals = run.totals(sessions, sink=keep)
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return totals, _Occurrences(*columns[:2]), _Occurrences(*columns[2:])


def _gini_weights(shares: list[np.ndarray]) -> list[np.ndarray]:
    size = len(shares[0])
    weights = np.empty(size)
    weights[np.argsort(shares[0], kind="stable")] = (2 * np.arange(size) + 1 - size) / size
    return [weights]


def _shift_weights(shares: list[np.ndarray]) -> list[np.ndarray]:
    """Total variation is the gain in share of the videos that gain."""
    gains = (shares[0] > shares[1]) * 1.0
    return [gains, -gains]


def _bracketed(
    samples: list[_Occurrences],
    videos: int,
    weigh: Callable[[list[np.ndarray]], list[np.ndarray]],
) -> Estimate:
    """A measure that is the largest weighted sum of videos' shares, as Gini's index is.

    Weights chosen on the same sessions overstate it, and weights chosen on the other half
    understate it. The interval runs from the low end of the one to the high end of the other.
    """
    if not all(len(sample.video) for sample in samples):
        return Estimate(None)
    size = max(int(sample.session.max()) for sample in samples) + 1
    counts = [np.bincount(sample.session, minlength=size) for sample in samples]
    # The video's index within a table that has one half of the sessions after the other.
    places = [sample.video + videos * (2 * sample.session >= size) for sample in samples]
    halves = [np.bincount(place, minlength=2 * videos).reshape(2, videos) for place in places]

    def weights(half: slice) -> list[np.ndarray]:
        return weigh([table[half].sum(axis=0) / max(table[half].sum(), 1) for table in halves])

    def value_and_error(first: list[np.ndarray], second: list[np.ndarray]) -> tuple[float, float]:
        value, influence = 0.0, np.zeros(size)
        for sample, place, count, *pair in zip(samples, places, counts, first, second, strict=True):
            sums = np.bincount(sample.session, np.concatenate(pair)[place], size)
            mean = sums.sum() / len(place)
            value, influence = value + mean, influence + (sums - count * mean) / len(place)
        return float(value), 1.96 * float(np.linalg.norm(influence))

    whole = weights(slice(0, 2))
    value, above = value_and_error(whole, whole)
    crossed, under = value_and_error(weights(slice(1, 2)), weights(slice(0, 1)))
    return Estimate(value, max(min(crossed, value) - under, 0.0), min(value + above, 1.0))
