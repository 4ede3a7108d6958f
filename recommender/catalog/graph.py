"""Each video's related list, with videos as indices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from recommender.errors import RecommenderError

# Relevance 0 marks a filled slot, so a real edge stays above it, even at a dataset's four decimals.
LEAST_RELEVANCE = 1e-4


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

    def heads(self, videos: np.ndarray, length: int) -> np.ndarray:
        """The first `length` entries of each of these videos' lists, in one array."""
        entries = self.start[videos, None] + np.arange(length)
        return self.related[entries[entries < self.start[videos + 1, None]]]

    def lists_of(self, videos: np.ndarray) -> np.ndarray:
        """These videos' whole lists, in one array."""
        lengths = self.start[videos + 1] - self.start[videos]
        firsts = self.start[videos] - np.cumsum(lengths) + lengths
        return self.related[np.repeat(firsts, lengths) + np.arange(lengths.sum())]

    def sources(self) -> np.ndarray:
        """For each entry of `related`, the video in whose list it stands."""
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.start))

    def keeping(self, entries: np.ndarray) -> "RelatedGraph":
        """The graph with only these entries of `related`, given as a mask or in a new order."""
        columns = self.sources(), self.related, self.relevance
        return graph_of_rows(self.size, *(column[entries] for column in columns))


def graph_of_rows(
    size: int, video: np.ndarray, related: np.ndarray, relevance: np.ndarray
) -> RelatedGraph:
    """The graph with just these edges, each video's in the order given."""
    order = np.argsort(video, kind="stable")
    start = np.searchsorted(video[order], np.arange(size + 1))
    return RelatedGraph(start, related[order].astype(np.int32), relevance[order].astype(np.float32))


def own_first(graph: RelatedGraph, own: np.ndarray, enough: int) -> RelatedGraph:
    """The lists of one region. With `enough` videos marked in `own` it keeps to those, and with
    fewer they head each list."""
    if own.all():
        return graph
    is_own = own[graph.related]
    if own.sum() >= enough:
        return graph.keeping(is_own & own[graph.sources()])
    return graph.keeping(np.argsort(~is_own, kind="stable"))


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


def empty_graph(size: int) -> RelatedGraph:
    return graph_from_edges(size, [], [])


def graph_from_lists(lists: Sequence[Sequence[int]]) -> RelatedGraph:
    """Build the graph from one list of indices for each video, best first."""
    video = np.repeat(np.arange(len(lists)), [len(entries) for entries in lists])
    return graph_from_edges(len(lists), video, [j for entries in lists for j in entries])
