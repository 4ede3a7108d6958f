"""The paper's policy: cached videos that a breadth-first search finds come first."""

from dataclasses import dataclass

import numpy as np

from recommender.catalog.graph import RelatedGraph
from recommender.compiled import kernel
from recommender.policies.candidates import Candidates, Situation, in_order
from recommender.policies.search import Search, find_cached, new_search, relevance_table


@dataclass(frozen=True)
class Bfs:
    """CABaRet (Kastanakis et al. 2018): walk `width` entries of each list, to `depth`."""

    depth: int = 2
    width: int = 50

    def candidates(self, situation: Situation) -> Candidates:
        graph = situation.filled
        search = new_search(graph, self.depth, self.width)
        found = _tabulate(graph, situation.cached, search, situation.slate + situation.spare)
        return in_order(found, relevance_table(graph, search, found))


@kernel
def _tabulate(graph: RelatedGraph, cached: np.ndarray, search: Search, length: int) -> np.ndarray:
    found = np.full((len(cached), length), -1, np.int32)
    for video in range(len(cached)):
        find_cached(graph, video, cached, search, found[video], 0, found[video])
    return found
