"""Results of an arm, each with its 95% interval."""

import numpy as np

from analysis.inference.clustered import Estimate, Totals, arm_test
from recommender.demand import session_demand
from testbed.simulation.collectors.exposure import demand_shift, exposure_gini
from testbed.simulation.runs import ArmRun, Played
from testbed.study.versions.caches import start_chances

# Each result as the two totals whose ratio it is.
RATIOS = {
    "hit_ratio": ("hits", "clicks"),
    "related_hit_ratio": ("related_hits", "related_clicks"),
    "filled_hit_ratio": ("filled_hits", "filled_clicks"),
    "filled_click_share": ("filled_clicks", "clicks"),
    "recommendation_ratio": ("cached_slots", "slots"),
    "nudged_share": ("nudged_slots", "slots"),
    "filled_share": ("filled_slots", "slots"),
    "relevance_kept": ("relevance_kept", "baseline_relevance"),
    "clicked_relevance": ("clicked_relevance", "clicks"),
    "stall_ratio": ("stall_ms", "content_ms"),
    "stalled_share": ("stalled_views", "views"),
    "stalls_per_view": ("stalls", "views"),
    "mean_startup_ms": ("startup_ms", "views"),
    "switches_per_view": ("switches", "views"),
    "mean_kbps": ("kbits", "content_s"),
    "capped_share": ("capped_views", "views"),
    "mean_watched_s": ("watched_s", "views"),
    "watched_share": ("watched_s", "content_s"),
    "byte_hit_ratio": ("cached_gb", "fetched_gb"),
    "origin_gb": ("origin_gb", "sessions"),
    "whole_origin_gb": ("whole_origin_gb", "sessions"),
    "mean_interest": ("interest", "interest_given"),
    "mean_qos": ("qos", "qos_given"),
    "mean_qor": ("qor", "qor_given"),
    "mean_qoe": ("qoe", "qoe_given"),
    "retention": ("completed", "sessions"),
    "views_per_session": ("views", "sessions"),
}
# These are given for all the sessions together.
SUMS = ("origin_gb", "whole_origin_gb")
NEED_NETWORK = ("mean_kbps", "capped_share", "byte_hit_ratio", *SUMS)
NEED_RELEVANCE = (
    *("related_hit_ratio", "filled_hit_ratio", "filled_click_share"),
    *("filled_share", "relevance_kept", "clicked_relevance"),
)


def ratio(totals: np.ndarray, name: str, times: int = 1) -> Estimate:
    above, below = (_total(totals, part).astype(float) for part in RATIOS[name])
    return Totals(times * above, below).estimate()


def difference(totals: np.ndarray, reference: np.ndarray, name: str) -> Estimate:
    return arm_test(*(_total(side, part) for side in (totals, reference) for part in RATIOS[name]))


def _total(totals: np.ndarray, name: str) -> np.ndarray:
    """The totals count all clicks and hits, and the filled ones. The rest are related."""
    if name == "content_ms":
        return 1000 * totals["content_s"]
    whole = name.removeprefix("related_")
    return totals[name] if whole == name else totals[whole] - totals[f"filled_{whole}"]


def measure(run: ArmRun, played: Played) -> dict[str, Estimate]:
    """Every ratio, and from the run's sample whatever costs too much to count in all of it."""
    sessions, videos = int(played.totals["sessions"].sum()), len(run.catalog)
    names = (name for name in RATIOS if run.version.networks or name not in NEED_NETWORK)
    results = {name: ratio(played.totals, name, sessions if name in SUMS else 1) for name in names}
    if run.samples_relevance:
        results |= {name: ratio(played.sampled, name) for name in NEED_RELEVANCE}
    unnudged = run.unnudged_sample(sessions) if run.policy.nudges else played
    results["exposure_gini"] = exposure_gini(played.exposure, videos)
    results["demand_shift"] = demand_shift(played.exposure, unnudged.exposure, videos)
    # One run of sessions that sway each other says nothing of how another would go.
    if run.schedule.replicates == 1:
        return {name: Estimate(estimate.value) for name, estimate in results.items()}
    return results


def exact_hit_ratio(run: ArmRun) -> float | None:
    """Where a slate depends on the current video alone, and nothing else sways a session."""
    version, viewer, views = run.version, run.behaviour, run.version.settings.session.views
    if (
        version.settings.cache.changes
        or version.settings.session.exclude_watched
        or run.policy.is_personal
        or run.own_viewers
        or (viewer.nudged_odds, viewer.watched_odds) != (1, 1)
        or np.ptp(viewer.quit_by_qoe) > 1e-9
    ):
        return None
    staying = np.r_[1, 1 - viewer.quit_first, np.full(views, 1 - viewer.quit_by_qoe[0])]
    hits = clicks = 0.0
    for regional in version.regionals:
        demand = session_demand(
            version.recommender(run.arm, regional.regions[0]),
            start_chances(run.settings.start, run.catalog, regional),
            np.cumprod(staying)[:views],
            viewer.position_weights,
            1 - viewer.fresh_start,
        )
        hits += demand.hits * len(regional.regions)
        clicks += demand.clicks * len(regional.regions)
    return hits / clicks if clicks else None
