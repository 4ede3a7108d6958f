"""Ranking by estimated experience: min(QoS, interest), or a fitted mix of the three."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from recommender.batch.sessions import History, Sessions, is_excluded
from recommender.batch.slates import (
    ESTIMATES,
    Candidates,
    SlateRules,
    place_in,
    relevance_kept,
)
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import most_relevant
from recommender.compiled import inlined, lean_kernel
from recommender.delivery.estimates import QosEstimates, row_of_stars
from recommender.errors import RecommenderError
from recommender.policies.policy import Policy, depth_option, option, width_option
from recommender.qoe_model import QoeModel

if TYPE_CHECKING:
    from recommender.recommending import Recommender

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


def weights_of(rule: str | QoeModel) -> Weights:
    """A fitted model's are scaled, so that its scores read as stars."""
    if not isinstance(rule, QoeModel):
        if rule not in RULES:
            raise RecommenderError(f"The rule is {', '.join(RULES)} or a QoeModel, not {rule!r}.")
        return RULES[rule]
    weights = (rule.qos_weight, rule.interest_weight, rule.min_weight)
    if sum(weights) <= 0:
        raise RecommenderError("This QoE model does not rise with QoS and interest together.")
    qos, interest, least = (weight / sum(weights) for weight in weights)
    return qos, interest, least


class _Scoring(NamedTuple):
    """Interest runs from `least_interest` at relevance 0 to `most_interest` at 1."""

    weights: Weights
    least_interest: float
    most_interest: float


@dataclass(frozen=True)
class Qoe(Policy):
    """Candidates are the `width` most relevant videos within `depth`, and the nearest cached ones.

    One enters the slate only by scoring above the video of the baseline that it displaces. The
    policy sees estimates only, never a true network value.
    """

    reads_qos: ClassVar[bool] = True
    depth: int = depth_option(2)
    width: int = width_option()
    rank_by: str | QoeModel = option("min", "min, qos, interest, or a QoE model from `analyze`.")
    interest_stars: Sequence[float] = option(
        (3.0, 4.0), "Expected interest at relevance 0 and at 1.", min_length=2, max_length=2
    )

    def __post_init__(self) -> None:
        if not 1 <= self.interest_stars[0] <= self.interest_stars[1] <= 5:
            raise RecommenderError("interest_stars must rise, between 1 and 5")

    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        more_cached = self.table_width(regional, rules) - self.width
        graph, search = regional.filled, self.search(regional)
        return Candidates(
            *most_relevant(graph, search, after, regional.is_cached, self.width, more_cached)
        )

    def rank(
        self, recommender: "Recommender", sessions: Sessions, baselines: np.ndarray
    ) -> tuple[Candidates, np.ndarray]:
        candidates, rows = recommender.candidates_for(sessions)
        shape = baselines["baseline"].shape
        ranked = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, ESTIMATES)
        known = self._scoring, recommender.qos, recommender.regional.is_cached
        offered = *candidates[:2], rows, baselines, recommender.rules.max_nudged
        _rank(*known, *offered, sessions.now, sessions.history, *ranked)
        return Candidates(*ranked), np.arange(sessions.count, dtype=np.int32)

    def table_width(self, regional: RegionalCatalog, rules: SlateRules) -> int:
        return self.width + regional.most_cached(rules.size + rules.excluded)

    def files(self) -> list[str]:
        return [self.rank_by] if isinstance(self.rank_by, str) and self.rank_by not in RULES else []

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        for name in self.files():
            if name not in files:
                raise RecommenderError(
                    f"rank_by is '{name}', but should be {', '.join(RULES)} or a QoE model file."
                )
            model = QoeModel.from_json(files[name], name)
            weights_of(model)
            return replace(self, rank_by=model)
        return self

    @cached_property
    def _scoring(self) -> _Scoring:
        return _Scoring(weights_of(self.rank_by), *map(float, self.interest_stars))


@inlined
def _experience(weights: Weights, qos: float, interest: float) -> float:
    return weights[0] * qos + weights[1] * interest + weights[2] * min(qos, interest)


@inlined
def expected_experience(
    weights: Weights, stars: np.ndarray, row: int, kept: float, interest: float
) -> tuple[float, float]:
    """The mean QoS and the mean score over one row of equally likely QoS values."""
    qos, score = 0.0, 0.0
    for column in range(stars.shape[1]):
        likely = 1 + (stars[row, column] - 1) * np.float64(kept)
        qos, score = qos + likely, score + _experience(weights, likely, interest)
    # Rounding keeps the sum's last bits from breaking ties, which must go to interest.
    return qos / stars.shape[1], np.float32(score / stars.shape[1])  # type: ignore[return-value]


@inlined
def _prior_interest(scoring: _Scoring, relevance: float) -> float:
    known = 0.5 if np.isnan(relevance) else relevance
    return scoring.least_interest + (scoring.most_interest - scoring.least_interest) * known


@inlined
def _leaning(scoring: _Scoring, history: History, row: int) -> float:
    """How far the session's interest ratings lie above their priors, shrunk towards 0."""
    surprise, ratings = 0.0, 0
    for step in range(history.steps):
        view = history.rated[row, step]
        if view["interest"]:
            surprise += view["interest"] - _prior_interest(scoring, view["relevance"])
            ratings += 1
    return surprise / (ratings + PRIOR_RATINGS)


@inlined
def _interest(scoring: _Scoring, relevance: float, leaning: float) -> float:
    return min(max(_prior_interest(scoring, relevance) + leaning, 1.0), 5.0)


@inlined
def _estimate(
    weights: Weights, qos: QosEstimates, cached: bool, network: int, video: int, interest: float
) -> tuple[float, float]:
    """A video's QoS in stars, and its score."""
    row, kept = row_of_stars(qos, cached, network, video), qos.kept[np.uint8(cached), video]
    return expected_experience(weights, qos.stars, row, kept, interest)


@lean_kernel
def _rank(
    scoring: _Scoring,
    qos: QosEstimates,
    is_cached: np.ndarray,
    candidates: np.ndarray,
    relevance: np.ndarray,
    rows: np.ndarray,
    baselines: np.ndarray,
    max_nudged: int,
    now: np.ndarray,
    history: History,
    best_videos: np.ndarray,
    best_relevance: np.ndarray,
    best_estimates: np.ndarray,
) -> None:
    """Rank each baseline, and then let each candidate from outside it try for a place."""
    weights, rises_with_both = scoring.weights, min(scoring.weights) >= 0
    # The score is concave in QoS, so no expected score is above that of this mean.
    best_qos = qos.ceiling[1].sum() / qos.ceiling.shape[1]
    for index in range(len(now)):
        session, slate = now[index], baselines[index]
        baseline, size = slate["baseline"], slate["size"]
        best = best_videos[index], best_relevance[index], best_estimates[index]
        leaning, row, nudges = _leaning(scoring, history, session["row"]), rows[index], 0
        for place in range(size):
            video, own = baseline[place], slate["baseline_relevance"][place]
            interest = _interest(scoring, own, leaning)
            found = _estimate(weights, qos, is_cached[video], session["network"], video, interest)
            _put(best, place, video, own, interest, *found)
        for place in range(size, len(baseline)):
            best_videos[index, place] = -1
        if row < 0 or not size or not max_nudged:
            continue
        weakest, last = slate["weakest"], size - 1
        # No uncached candidate scores above this.
        most_interest = _interest(scoring, weakest, leaning)
        _, ceiling = expected_experience(weights, qos.ceiling, 0, 1.0, most_interest)
        for column in range(candidates.shape[1]):
            video, to_beat = candidates[row, column], best[2][last]["score"]
            if video < 0:
                break
            if rises_with_both and ceiling <= to_beat and not is_cached[video]:
                continue
            own = relevance[row, column]
            interest = _interest(scoring, relevance_kept(own, True, weakest), leaning)
            # Rows are in falling relevance, so once even the best QoS would lose, all will.
            if rises_with_both and np.float32(_experience(weights, best_qos, interest)) <= to_beat:
                break
            found = _estimate(weights, qos, is_cached[video], session["network"], video, interest)
            is_new = found[1] > to_beat and place_in(baseline, video) < 0
            if is_new and not is_excluded(history, session, video):
                nudges += place_in(baseline, best[0][last]) >= 0
                _put(best, last, video, own, interest, *found)
                # At the cap, a candidate can displace only another from outside the baseline.
                last = size - 1
                while nudges == max_nudged and place_in(baseline, best[0][last]) >= 0:
                    last -= 1


@inlined
def _put(
    best: tuple[np.ndarray, np.ndarray, np.ndarray],
    place: int,
    video: int,
    relevance: float,
    interest: float,
    qos: float,
    score: float,
) -> None:
    """Replace the entry at `place`, and move it up to its rank by score and then interest."""
    videos, relevances, estimates = best
    while place:
        ahead = estimates[place - 1]
        if (ahead["score"], ahead["estimated_interest"]) >= (score, interest):
            break
        videos[place], relevances[place] = videos[place - 1], relevances[place - 1]
        estimates[place] = ahead
        place -= 1
    videos[place], relevances[place], own = video, relevance, estimates[place]
    own["estimated_qos"], own["estimated_interest"] = qos, interest
    own["score"], own["probability"] = score, np.nan
