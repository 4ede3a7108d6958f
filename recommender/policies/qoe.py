"""Ranking by estimated experience: min(QoS, interest), or a fitted mix of the three."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recommender.compiled import inlined
from recommender.delivery.networks import Routes, route_of
from recommender.errors import RecommenderError
from recommender.policies.candidates import Candidates, Situation, in_order
from recommender.policies.search import most_relevant, new_search
from recommender.qoe_model import QoeModel

Weights = tuple[float, float, float]
# Weights of QoS, interest and min(QoS, interest).
RULES: dict[str, Weights] = {
    "min": (0.0, 0.0, 1.0),
    "qos": (1.0, 0.0, 0.0),
    "interest": (0.0, 1.0, 0.0),
}
# (1 - r) / r, for the correlation r = 0.45 between one person's interest ratings in the paper's
# logs: a session's own ratings count as much as the prior after this many of them.
PRIOR_RATINGS = 1.22


def weights_of(model: QoeModel) -> Weights:
    """A fitted model's weights, scaled so that its scores read as stars."""
    weights = (model.qos_weight, model.interest_weight, model.min_weight)
    if sum(weights) <= 0:
        raise RecommenderError("This QoE model does not rise with QoS and interest together.")
    qos, interest, least = (weight / sum(weights) for weight in weights)
    return qos, interest, least


@dataclass(frozen=True)
class Qoe:
    """Candidates are the `width` most relevant videos within `depth`, and the nearest cached ones.

    They are ranked when a slate is made, since the score depends on the participant.
    """

    depth: int = 2
    width: int = 50

    def candidates(self, situation: Situation) -> Candidates:
        search = new_search(situation.filled, self.depth, self.width)
        more_cached = situation.slate + situation.spare
        return in_order(
            *most_relevant(situation.filled, search, situation.cached, self.width, more_cached)
        )


class Scoring(NamedTuple):
    """All that the qoe policy knows. It holds estimates only, never a true network value.

    `stars` has a row of equally likely QoS estimates for each route, or a single row for all
    uncached videos. Interest runs from `least_interest` at relevance 0 to `most_interest` at 1.
    """

    weights: Weights
    least_interest: float
    most_interest: float
    cached_stars: float
    stars: np.ndarray
    routes: Routes


@inlined
def prior_interest(scoring: Scoring, relevance: float) -> float:
    """Expected interest before the session's ratings. Relevance below 0 means unknown."""
    known = relevance if relevance >= 0 else 0.5
    return scoring.least_interest + (scoring.most_interest - scoring.least_interest) * known


@inlined
def interest_shift(surprise: float, ratings: int) -> float:
    """A session's leaning, from the sum of its interest ratings less their priors."""
    return surprise / (ratings + PRIOR_RATINGS)


@inlined
def estimated_interest(scoring: Scoring, relevance: float, shift: float) -> float:
    return min(max(prior_interest(scoring, relevance) + shift, 1.0), 5.0)


@inlined
def experience(weights: Weights, qos: float, interest: float) -> float:
    return weights[0] * qos + weights[1] * interest + weights[2] * min(qos, interest)


@inlined
def expected_experience(
    weights: Weights, stars: np.ndarray, row: int, interest: float
) -> tuple[float, float]:
    """The mean QoS and the mean score over one row of equally likely QoS values."""
    qos, score = 0.0, 0.0
    for column in range(stars.shape[1]):
        qos += stars[row, column]
        score += experience(weights, stars[row, column], interest)
    # Rounding keeps the sum's last bits from breaking ties, which must go to interest.
    return qos / stars.shape[1], np.float32(score / stars.shape[1])  # type: ignore[return-value]


@inlined
def estimate(
    scoring: Scoring, network: int, video: int, cached: bool, interest: float
) -> tuple[float, float]:
    """The estimated QoS of a video in stars, and its score."""
    if cached:
        score = np.float32(experience(scoring.weights, scoring.cached_stars, interest))
        return scoring.cached_stars, score  # type: ignore[return-value]
    row = route_of(scoring.routes, network, video) if len(scoring.stars) > 1 else 0
    return expected_experience(scoring.weights, scoring.stars, row, interest)
