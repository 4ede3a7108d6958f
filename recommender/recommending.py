"""A policy at work in one region. The site, the simulator and the Python API all ask this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from recommender.batch.memory import SlateMemory
from recommender.batch.sessions import History, Sessions, new_sessions, one_session
from recommender.batch.slates import (
    MAX_SLATE,
    Candidates,
    SlateRules,
    Slates,
    arrange,
    slate_bits,
    slate_type,
    take_baselines,
)
from recommender.batch.step import Step
from recommender.batch.views import Participant
from recommender.catalog.filling import Fill, fill_for
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.compiled import lean_kernel, uniform
from recommender.delivery.delivery import Delivery
from recommender.delivery.estimates import QosEstimates
from recommender.delivery.fixed import papers_delivery
from recommender.errors import RecommenderError
from recommender.policies.policy import Policy, Related
from recommender.policies.table import NO_TABLE, CandidateTable, tabulate, with_relevance


@dataclass(frozen=True)
class Slot:
    """One position of a slate. The last four are there if the policy gave them."""

    video: int
    relevance: float
    nudged: bool
    baseline: int
    baseline_relevance: float
    estimated_qos: float | None = None
    estimated_interest: float | None = None
    score: float | None = None
    probability: float | None = None


@dataclass(frozen=True)
class Recommender:
    """`estimates` replace what `delivery` itself expects.

    Without `measures_relevance`, a nudged video whose relevance would have to be searched for
    gets 1. That search costs more than all the rest of a step.
    """

    policy: Policy
    regional: RegionalCatalog
    rules: SlateRules
    table: CandidateTable
    delivery: Delivery
    estimates: QosEstimates | None = field(default=None, repr=False)
    measures_relevance: bool = True
    memory: SlateMemory | None = field(default=None, repr=False)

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
        fill: Fill | None = None,
        delivery: Delivery | None = None,
    ) -> Self:
        """Tabulate `policy` for sessions of `views` videos. Videos are indices into the graph.

        `cached` lists videos, or is a boolean mask. Without a `fill`, short lists are filled from
        the graph alone. Without a `delivery`, uncached videos stall as in the paper.
        """
        if not 1 <= slate <= MAX_SLATE:
            raise RecommenderError(f"A slate holds 1 to {MAX_SLATE} videos, not {slate}.")
        is_cached, every_video = np.zeros(graph.size, bool), np.ones(graph.size, bool)
        is_cached[_indices(cached, graph.size, "cached")] = True
        trending = _indices(trending, graph.size, "trending")
        fill = fill or fill_for(graph, trending, slate)
        regional = RegionalCatalog(graph, fill, slate, trending, every_video, is_cached)
        rules = SlateRules(slate, slate if max_nudged is None else max_nudged, shuffle, views)
        table = tabulate(policy, regional, rules)
        return cls(policy, regional, rules, table, delivery or papers_delivery(graph.size))

    def recommend(self, sessions: Sessions) -> Slates:
        if self.memory:
            return self._recalled(sessions, self.memory)
        slates, everyone = self._with_baselines(sessions)
        candidates, rows = self.policy.rank(self, sessions, slates)
        candidates = self._with_relevance(sessions, candidates)
        arrange(self.regional, self.rules, sessions, candidates, rows, slates, everyone)
        return Slates(slates, candidates.estimates)

    def learn(self, step: Step) -> None:
        self.policy.learn(step)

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
        if not 0 <= video < self.regional.graph.size:
            raise RecommenderError(f"There is no video {video} in the graph.")
        earlier = [(-1, relevance, interest) for relevance, interest in rated]
        session = one_session(video, excluded, earlier, seed=seed, network=network)
        return self.slate_of(session._replace(participants=[Participant("")]))

    def slate_of(self, session: Sessions) -> list[Slot]:
        """The slate of a batch of one, as plain objects."""
        slates = self.recommend(session)
        size, said = slates.records["size"][0], slates.estimates_by_position()[0].tolist()
        columns = (slates.field(name)[0, :size].tolist() for name in _SLOT_FIELDS)
        return [
            Slot(*slot, *(None if math.isnan(number) else number for number in numbers))
            for *slot, numbers in zip(*columns, said, strict=False)
        ]

    def candidates_for(self, sessions: Sessions) -> tuple[Candidates, np.ndarray]:
        """The policy's candidates after each session's video, and each session's row of them.

        They come from the table or, where the cache changes, are found now.
        """
        rows = np.empty(sessions.count, np.int32)
        if self.regional.cache_changes and self.policy.is_local:
            rules = SlateRules(*self.rules[:3], sessions.history.excluded)
            candidates = self.policy.candidates(self.regional, rules, sessions.now["video"].copy())
            candidates, place_of = self._with_relevance(sessions, candidates), _OWN_PLACE
        else:
            candidates, place_of = self.table.candidates, self._place_in_table
        _draw_rows(place_of, candidates.chance, sessions.now, sessions.history, rows)
        return candidates, rows

    def first_slates(self, videos: np.ndarray) -> tuple[np.ndarray, np.ndarray, Slates]:
        """Every slate that a session with no history can get beside these videos: for each, its
        video and its chance."""
        candidates, places = self.table.candidates, self._place_in_table[videos]
        chance, rows = np.ones(len(videos)), places
        if len(candidates.chance):
            second = np.where(places >= 0, candidates.chance[places], 0).astype(float)
            videos, chance = videos.repeat(2), np.c_[1 - second, second].ravel()
            rows = np.c_[2 * places, 2 * places + 1].ravel()
        sessions = new_sessions(np.arange(len(videos)), 0, 1, False)
        sessions.now["video"] = videos
        if self.policy.is_personal:
            return videos, chance, self.recommend(sessions)
        slates, everyone = self._with_baselines(sessions)
        arrange(self.regional, self.rules, sessions, candidates, rows, slates, everyone)
        return videos, chance, Slates(slates)

    def remembering(self) -> Self:
        """One for a single thread, which gives the same slates and is faster over a long run."""
        if self.policy.is_personal or self.rules.shuffle:
            return self
        return replace(self, memory=SlateMemory(self._first)) if len(self._first) else self

    def using(self, policy: Policy) -> Self:
        """The same with another policy that has no table, such as another instance of a class."""
        return replace(self, policy=policy, table=NO_TABLE, memory=None)

    @cached_property
    def unnudged(self) -> Self:
        return self.using(Related())

    def replanned(self) -> Self:
        """With its table made again, for the cache as it is now."""
        return replace(self, table=tabulate(self.policy, self.regional, self.rules))

    @property
    def qos(self) -> QosEstimates:
        return self.estimates or self.delivery.expected

    @cached_property
    def _place_in_table(self) -> np.ndarray:
        places = np.full(self.regional.graph.size, -1, np.int32)
        places[self.table.after] = np.arange(len(self.table.after))
        return places

    @cached_property
    def _first(self) -> np.ndarray:
        return self.first_slates(self.table.after)[2].records

    def _with_baselines(self, sessions: Sessions) -> tuple[np.ndarray, np.ndarray]:
        slates = np.empty(sessions.count, slate_type(self.rules.size))
        everyone = np.arange(sessions.count, dtype=np.int32)
        take_baselines(self.regional, sessions, slates, everyone)
        return slates, everyone

    def _recalled(self, sessions: Sessions, memory: SlateMemory) -> Slates:
        candidates, rows = self.candidates_for(sessions)
        slates, unknown = memory.recall(sessions, rows)
        if len(unknown):
            take_baselines(self.regional, sessions, slates, unknown)
            arrange(self.regional, self.rules, sessions, candidates, rows, slates, unknown)
            memory.remember(sessions, rows, slates, unknown)
        return Slates(slates)

    def _with_relevance(self, sessions: Sessions, candidates: Candidates) -> Candidates:
        if candidates.has_relevance:
            return candidates
        if not self.measures_relevance:
            return candidates._replace(relevance=np.ones(candidates.video.shape, np.float32))
        return with_relevance(self.policy, self.regional, sessions.now["video"].copy(), candidates)


_SLOT_FIELDS = "video", "relevance", "nudged", "baseline", "baseline_relevance"
_OWN_PLACE = np.zeros(0, np.int32)


def _indices(videos: Sequence[int] | np.ndarray, size: int, name: str) -> np.ndarray:
    given = np.array(videos if isinstance(videos, np.ndarray) else list(videos))
    if given.dtype == bool and given.shape == (size,):
        return np.flatnonzero(given).astype(np.int32)
    is_whole = given.dtype.kind in "iuf" and given.ndim == 1 and np.all(given % 1 == 0)
    if not (is_whole and np.all((given >= 0) & (given < size))):
        raise RecommenderError(
            f"{name} must list indices from 0 to {size - 1}, or be a mask of {size} booleans."
        )
    return given.astype(np.int32)


@lean_kernel
def _draw_rows(
    place_of: np.ndarray, chance: np.ndarray, now: np.ndarray, history: History, rows: np.ndarray
) -> None:
    for index in range(len(now)):
        place = place_of[now[index]["video"]] if len(place_of) else index
        if len(chance) and place >= 0:
            place = 2 * place + (uniform(slate_bits(now[index], history)) + chance[place] >= 1)
        rows[index] = place
