"""One slate at a time, as plain Python objects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recommender.catalog.filling import Fill, fill_for
from recommender.catalog.graph import RelatedGraph
from recommender.errors import RecommenderError
from recommender.policies.candidates import Candidates, Policy, Situation
from recommender.policies.qoe import (
    Qoe,
    Scoring,
    estimate,
    estimated_interest,
    interest_shift,
    prior_interest,
)
from recommender.slates import SlateRules, Viewing, make_slate, new_slate_buffer

MAX_SLATE = 50


@dataclass(frozen=True)
class Slot:
    """One position of a slate. The last three are the qoe policy's, in stars."""

    video: int
    relevance: float
    nudged: bool
    baseline: int
    baseline_relevance: float
    estimated_qos: float | None = None
    estimated_interest: float | None = None
    score: float | None = None


@dataclass(frozen=True)
class Recommender:
    """A policy's candidates in one region, with the rules that turn them into slates."""

    situation: Situation
    candidates: Candidates
    rules: SlateRules
    scoring: Scoring | None = None

    @classmethod
    def build(
        cls,
        policy: Policy,
        graph: RelatedGraph,
        cached: Sequence[int] | np.ndarray,
        *,
        trending: Sequence[int] | np.ndarray = (),
        slate: int = 5,
        views: int = 5,
        max_nudged: int | None = None,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        fill: Fill | None = None,
    ) -> "Recommender":
        """Tabulate `policy` for sessions of `views` videos. Videos are indices into the graph.

        Without a `fill`, short lists are filled from the graph alone.
        """
        if not 1 <= slate <= MAX_SLATE:
            raise RecommenderError(f"A slate holds 1 to {MAX_SLATE} videos, not {slate}.")
        if isinstance(policy, Qoe) and scoring is None:
            raise RecommenderError("The qoe policy needs a scoring.")
        fill = fill or fill_for(graph, trending, slate)
        situation = Situation(graph, np.isin(np.arange(graph.size), cached), fill, slate, views)
        rules = SlateRules(slate, slate if max_nudged is None else max_nudged, shuffle)
        return cls(situation, policy.candidates(situation), rules, scoring)

    def slate(
        self,
        video: int,
        excluded: Sequence[int] = (),
        *,
        seed: int = 0,
        network: int = 0,
        rated: Sequence[tuple[float | None, int]] = (),
    ) -> list[Slot]:
        """The slate beside `video`. `rated` holds the relevance, where known, and the interest
        rating of the session's earlier videos."""
        situation, scoring = self.situation, self.scoring
        if not 0 <= video < situation.graph.size:
            raise RecommenderError(f"There is no video {video} in the graph.")
        shift = 0.0
        if scoring is not None:
            priors = [prior_interest(scoring, -1.0 if r is None else r) for r, _ in rated]
            shift = interest_shift(
                float(sum(stars for _, stars in rated) - sum(priors)), len(rated)
            )
        viewing = Viewing(video, np.array(excluded, np.int32), len(excluded), seed, network, shift)
        out = new_slate_buffer(self.rules.size)
        size = make_slate(
            situation.graph,
            situation.fill,
            situation.cached,
            self.candidates,
            video,
            scoring,
            self.rules,
            viewing,
            out,
        )
        rows = zip(*(column[:size].tolist() for column in out[:5]), strict=True)
        return [Slot(*row, *self._estimates(row[0], row[1], network, shift)) for row in rows]

    def _estimates(
        self, video: int, relevance: float, network: int, shift: float
    ) -> tuple[float, ...]:
        if self.scoring is None:
            return ()
        interest = estimated_interest(self.scoring, relevance, shift)
        qos, score = estimate(self.scoring, network, video, self.situation.cached[video], interest)
        return qos, interest, score
