"""Exact demand, where a slate depends on the current video alone."""

from dataclasses import dataclass

import numpy as np

from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.compiled import kernel
from recommender.policies.candidates import Candidates
from recommender.policies.qoe import Scoring
from recommender.recommending import Recommender
from recommender.slates import SlateBuffer, SlateRules, Viewing, make_slate, new_slate_buffer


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
    situation, rules = recommender.situation, recommender.rules
    weights = np.ones(rules.size) if rules.shuffle else np.asarray(position_weights, float)
    current, views, clicks, hits = start, survival[0] * start, 0.0, 0.0
    for share in survival[1:]:
        clicked = follow * _click_once(
            situation.graph,
            situation.fill,
            situation.cached,
            recommender.candidates,
            recommender.scoring,
            rules,
            weights,
            current,
            new_slate_buffer(rules.size),
        )
        clicks += share * clicked.sum()
        hits += share * clicked[situation.cached].sum()
        current = clicked + (1 - clicked.sum()) * start
        views = views + share * current
    return Demand(views, clicks, hits)


@kernel
def _click_once(
    graph: RelatedGraph,
    fill: Fill,
    cached: np.ndarray,
    candidates: Candidates,
    scoring: Scoring | None,
    rules: SlateRules,
    weights: np.ndarray,
    current: np.ndarray,
    out: SlateBuffer,
) -> np.ndarray:
    clicked = np.zeros(len(current))
    nothing = np.empty(0, np.int32)
    for video in np.flatnonzero(current):
        # The slate changes only where the lot crosses one of these points.
        turns = -np.cumsum(candidates.share[video].astype(np.float64)) % 1.0
        bounds = np.unique(np.concatenate((turns, np.array([0.0, 1.0]))))
        for part in range(len(bounds) - 1):
            seed = int((bounds[part] + bounds[part + 1]) / 2 * 2.0**32)
            viewing = Viewing(int(video), nothing, 0, seed, 0, 0.0)
            size = make_slate(graph, fill, cached, candidates, video, scoring, rules, viewing, out)
            mass = current[video] * (bounds[part + 1] - bounds[part]) / weights[:size].sum()
            for place in range(size):
                clicked[out.video[place]] += mass * weights[place]
    return clicked
