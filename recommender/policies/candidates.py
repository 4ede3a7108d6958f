"""What a policy is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from recommender.catalog.filling import Fill, filled_graph
from recommender.catalog.graph import RelatedGraph


@dataclass(frozen=True)
class Situation:
    """One region's view of a catalog.

    `fill` tops up short lists, and `spare` is how many videos a session may exclude.
    """

    graph: RelatedGraph
    cached: np.ndarray
    fill: Fill
    slate: int = 5
    spare: int = 0

    @cached_property
    def filled(self) -> RelatedGraph:
        """The lists that policies search: the related ones, filled to a slate's length."""
        return filled_graph(self.graph, self.fill, self.slate)


class Candidates(NamedTuple):
    """One row for each video: what to recommend after it, best first, padded with -1.

    A row may be short or empty, since a slate is topped up from the baseline. `share` is the
    chance that each is listed, where a policy draws lots; otherwise it has no columns.
    """

    video: np.ndarray
    relevance: np.ndarray
    share: np.ndarray


def in_order(video: np.ndarray, relevance: np.ndarray) -> Candidates:
    return Candidates(video, relevance, np.zeros((len(video), 0), np.float32))


class Policy(Protocol):
    def candidates(self, situation: Situation) -> Candidates: ...


@dataclass(frozen=True)
class Related:
    """No nudging: the slate is the baseline, the top of the related list."""

    def candidates(self, situation: Situation) -> Candidates:
        shape = (situation.graph.size, 0)
        return in_order(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
