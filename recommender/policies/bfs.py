"""The paper's policy: cached videos that a breadth-first search finds come first."""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from recommender.batch.slates import Candidates, SlateRules
from recommender.catalog.cached_entries import MARKED
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import Search, contains
from recommender.compiled import inlined, lean_kernel
from recommender.policies.policy import Policy, depth_option, width_option


@dataclass(frozen=True)
class Bfs(Policy):
    """CABaRet (Kastanakis et al. 2018): read `width` entries of each list, to `depth`."""

    depth: int = depth_option(2)
    width: int = width_option()

    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        found = np.empty((len(after), self.table_width(regional, rules)), np.int32)
        cache = regional.is_cached, regional.cached_entries()
        _search_from_each(regional.filled, self.search(regional), *cache, after, found)
        return Candidates(found)

    def table_width(self, regional: RegionalCatalog, rules: SlateRules) -> int:
        return regional.most_cached(rules.size + rules.excluded)


@lean_kernel
def _search_from_each(
    graph: RelatedGraph,
    search: Search,
    is_cached: np.ndarray,
    cached_entries: np.ndarray,
    after: np.ndarray,
    table: np.ndarray,
) -> None:
    """Fill each row of `table` with cached videos, in breadth-first order from its video."""
    queue, queued = search.queue, search.best
    for row, video in enumerate(after):
        found, head, tail, count = table[row], 0, 1, 0
        queue[0], queued[video] = video, 1
        for level in range(1, search.depth + 1):
            level_start, level_end = head, tail
            while head < level_end and count < len(found):
                first = graph.start[queue[head]]
                listed = graph.related[
                    first : min(graph.start[queue[head] + 1], first + search.width)
                ]
                count = _add_cached(
                    listed, cached_entries[queue[head]], is_cached, video, found, count
                )
                head += 1
            if level == search.depth or count == len(found):
                break
            for parent in queue[level_start:level_end]:
                first = graph.start[parent]
                for other in graph.related[
                    first : min(graph.start[parent + 1], first + search.width)
                ]:
                    queue[tail] = other
                    tail += not queued[other]
                    queued[other] = 1
        for index in range(tail):
            queued[queue[index]] = 0
        for column in range(count, len(found)):
            found[column] = -1


@inlined
def _add_cached(
    listed: np.ndarray, marks: int, is_cached: np.ndarray, video: int, found: np.ndarray, count: int
) -> int:
    """Add one list's cached videos to the `count` found so far, and return the new count."""
    marks &= (1 << min(len(listed), MARKED)) - 1
    while marks and count < len(found):
        lowest: int = trailing_zeros(marks)  # type: ignore[call-arg]
        count = _add(listed[lowest], video, found, count)
        marks &= marks - 1
    for position in range(MARKED, len(listed)):
        if is_cached[listed[position]] and count < len(found):
            count = _add(listed[position], video, found, count)
    return count


@inlined
def _add(other: int, video: int, found: np.ndarray, count: int) -> int:
    found[count] = other
    return count + (other != video and not contains(found, count, other))
