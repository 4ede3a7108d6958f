"""Exact demand, where a slate depends on the current video alone."""

from dataclasses import dataclass

import numpy as np

from recommender.recommending import Recommender


@dataclass(frozen=True)
class Demand:
    """Expected counts in one session: views of each video, clicks in slates, and cached clicks."""

    views: np.ndarray
    clicks: float
    hits: float


def session_demand(
    recommender: Recommender,
    start: np.ndarray,
    survival: np.ndarray,
    position_weights: np.ndarray,
    follow: float = 1.0,
) -> Demand:
    """Push the distribution of the current video through the slates, step by step.

    `survival[s]` is the share of sessions that reach step s + 1. A viewer clicks in the slate
    with chance `follow`, and otherwise starts afresh from `start`. Nothing is excluded.
    """
    rules, is_cached = recommender.rules, recommender.regional.is_cached
    weights = np.ones(rules.size) if rules.shuffle else np.asarray(position_weights, float)
    current, views, clicks, hits = start, survival[0] * start, 0.0, 0.0
    for share in survival[1:]:
        after, chance, slates = recommender.first_slates(np.flatnonzero(current))
        shown = slates.is_shown()
        pull = shown * np.resize(weights, shown.shape[1])
        mass = (current[after] * chance / np.maximum(pull.sum(axis=1), 1e-300))[:, None] * pull
        clicked = follow * np.bincount(slates.records["video"][shown], mass[shown], len(start))
        clicks += share * clicked.sum()
        hits += share * clicked[is_cached].sum()
        current = clicked + (1 - clicked.sum()) * start
        views = views + share * current
    return Demand(views, clicks, hits)
