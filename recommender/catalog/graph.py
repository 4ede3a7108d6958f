"""Each video's related list, with videos as indices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recommender.errors import RecommenderError

# Relevance 0 marks a slot that was filled from trending, so a real edge stays just above it.
LEAST_RELEVANCE = 1e-6


class RelatedGraph(NamedTuple):
    """Video i's related list is related[start[i]:start[i + 1]], best first."""

    start: np.ndarray
    related: np.ndarray
    relevance: np.ndarray

    @property
    def size(self) -> int:
        return len(self.start) - 1

    def list_of(self, video: int) -> slice:
        return slice(self.start[video], self.start[video + 1])


def graph_from_edges(
    size: int, video: ArrayLike, related: ArrayLike, score: ArrayLike | None = None
) -> RelatedGraph:
    """Build the graph from edges that are listed best first within each video.

    Loops and repeats are dropped. Relevance is the score, or else 1 / log2(1 + rank).
    """
    source, target = np.asarray(video, np.int64), np.asarray(related, np.int64)
    if source.size and not 0 <= min(source.min(), target.min()) <= target.max() < size:
        raise RecommenderError(f"Related lists must hold video indices from 0 to {size - 1}.")
    _, first = np.unique(source * size + target, return_index=True)
    keep = np.zeros(len(source), bool)
    keep[first] = True
    kept = np.flatnonzero(keep & (source != target))
    kept = kept[np.argsort(source[kept], kind="stable")]
    start = np.searchsorted(source[kept], np.arange(size + 1))
    if score is None:
        relevance = 1 / np.log2(2 + np.arange(len(kept)) - start[source[kept]])
    else:
        relevance = np.asarray(score, np.float64)[kept]
        if not np.all((relevance >= 0) & (relevance <= 1)):
            raise RecommenderError("Relevance scores must lie between 0 and 1.")
    return RelatedGraph(
        start.astype(np.int64),
        target[kept].astype(np.int32),
        np.maximum(relevance, LEAST_RELEVANCE).astype(np.float32),
    )


def graph_from_lists(lists: Sequence[Sequence[int]]) -> RelatedGraph:
    """Build the graph from one list of indices for each video, best first."""
    video = np.repeat(np.arange(len(lists)), [len(entries) for entries in lists])
    return graph_from_edges(len(lists), video, [j for entries in lists for j in entries])
