"""The catalog as the viewers of one region meet it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import get_ident

import numpy as np

from recommender.catalog.cached_entries import (
    Mentions,
    follow_cache,
    mark_cached_entries,
    mentions_in,
)
from recommender.catalog.filling import Fill, filled_graph
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.search import Search, new_search


@dataclass(frozen=True, eq=False)
class RegionalCatalog:
    """Related lists, trending videos and a cache, shared by the `regions` that have the same ones.

    `fill` tops lists up to a `slate`. `own` marks the region's videos, and `is_cached` those in its
    cache. Where that changes as viewers watch, `unchanging` is the catalog that this one copies.
    """

    graph: RelatedGraph
    fill: Fill
    slate: int
    trending: np.ndarray
    own: np.ndarray
    is_cached: np.ndarray
    regions: list[str] = field(default_factory=list)
    unchanging: "RegionalCatalog | None" = None

    @property
    def cache_changes(self) -> bool:
        return self.unchanging is not None

    @property
    def cached(self) -> np.ndarray:
        return np.flatnonzero(self.is_cached)

    @cached_property
    def filled(self) -> RelatedGraph:
        """The lists that policies search: the related ones, filled to a slate's length."""
        return (
            self.unchanging.filled
            if self.unchanging
            else filled_graph(self.graph, self.fill, self.slate)
        )

    def most_cached(self, wanted: int) -> int:
        """How many of so many cached videos a search could find."""
        return wanted if self.cache_changes else min(wanted, len(self.cached))

    def following(self, is_cached: np.ndarray) -> "RegionalCatalog":
        """A copy with a cache that changes."""
        return replace(self, is_cached=is_cached, unchanging=self)

    def cached_entries(self) -> np.ndarray:
        """For each video, a bit for each of the first MARKED entries of its list: is it cached?"""
        was_cached, marks = self._marks
        if self.unchanging:
            follow_cache(self.unchanging._mentions, self.is_cached, was_cached, marks)
        return marks

    def search(self, depth: int, width: int) -> Search:
        """A thread's searches share one working memory."""
        if (thread := get_ident()) not in self._searches:
            self._searches[thread] = new_search(self.graph, 0, 0)
        return Search(depth, width, *self._searches[thread][2:])

    def watchable(self, excluded: int) -> np.ndarray:
        """The videos with a list that a session can come to, if it excludes at most so many."""
        reached = self.own.copy()
        reached[self.trending] = reached[self.fill.reserve[: self.slate + excluded + 1]] = True
        newest = np.flatnonzero(reached)
        while len(newest) and not reached.all():
            listed = np.r_[self.graph.lists_of(newest), self.fill.lists.lists_of(newest)]
            newest = np.unique(listed[~reached[listed]])
            reached[newest] = True
        return np.flatnonzero(reached & (np.diff(self.filled.start) > 0)).astype(np.int32)

    @cached_property
    def _marks(self) -> tuple[np.ndarray, np.ndarray]:
        return self.is_cached.copy(), mark_cached_entries(self.filled, self.is_cached)

    @cached_property
    def _mentions(self) -> Mentions:
        return mentions_in(self.filled)

    @cached_property
    def _searches(self) -> dict[int, Search]:
        return {}
