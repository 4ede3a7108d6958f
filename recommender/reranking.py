"""Re-ranks anyone's candidates by QoS and interest, with no study and no graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from recommender.compiled import kernel
from recommender.delivery.sampling import Sampler, predicted_routes
from recommender.errors import RecommenderError
from recommender.policies.qoe import Weights, expected_experience, weights_of
from recommender.qoe_model import QoeModel
from recommender.quality.star_map import TYPICAL_DURATION_S, Judge, StarMap, star_map_through
from recommender.streaming.links import NO_LINKS
from recommender.streaming.player import Player
from recommender.streaming.streamer import Streamer, new_requests

Item = TypeVar("Item")


@dataclass(frozen=True)
class Ranked(Generic[Item]):
    """A candidate with its expected QoS, its interest and its score, all in stars."""

    item: Item
    qos: float
    interest: float
    score: float


def rerank(
    candidates: Sequence[Item],
    interest: ArrayLike,
    qos: Any,
    *,
    rule: str | QoeModel = "min",
    scale: float = 1.0,
    duration_s: float = TYPICAL_DURATION_S,
    player: Player = Player(),  # noqa: B008 (immutable)
    star_map: StarMap | None = None,
) -> list[Ranked[Item]]:
    """The candidates, best first, by the expected min(QoS, interest) with ties to interest.

    `interest` is in stars. `qos` is in stars too, or is a QoS model's prediction for the
    candidates, which the player turns into stars after multiplying throughput by `scale`.
    `rule` may instead be "qos", "interest" or a fitted QoE model.
    """
    weights = weights_of(rule)
    if hasattr(qos, "tp"):
        if not (scale > 0 and 0 < duration_s < np.inf):
            raise RecommenderError("scale and duration_s must be above 0.")
        streamer = Streamer(player, Judge(star_map=star_map or star_map_through()))
        sampler = Sampler(streamer, NO_LINKS, new_requests(1, duration_s)[0])
        stars = sampler.over_steady_routes(*predicted_routes(qos, scale))
    else:
        stars = np.array(qos, float).reshape(-1, 1)
    interest = np.array(interest, float).ravel()
    for name, values in (("interest", interest), ("qos", stars)):
        if len(values) != len(candidates):
            raise RecommenderError(
                f"{len(candidates)} candidates have {len(values)} values of {name}."
            )
        if not np.all((values >= 1) & (values <= 5)):
            raise RecommenderError(f"{name} must be in stars, from 1 to 5.")
    expected, scores = _score(weights, stars, interest)
    rows = zip(candidates, expected.tolist(), interest.tolist(), scores.tolist(), strict=True)
    return sorted((Ranked(*row) for row in rows), key=lambda item: (-item.score, -item.interest))


@kernel
def _score(weights: Weights, stars: np.ndarray, interest: np.ndarray) -> tuple[np.ndarray, ...]:
    qos, scores = np.empty(len(stars)), np.empty(len(stars))
    for row in range(len(stars)):
        qos[row], scores[row] = expected_experience(weights, stars, row, 1.0, interest[row])
    return qos, scores
