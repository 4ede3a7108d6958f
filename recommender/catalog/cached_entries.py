"""Marks the cached entries of each related list, so that a search for them skips the rest."""

from typing import NamedTuple

import numpy as np

from recommender.catalog.graph import RelatedGraph
from recommender.compiled import kernel, lean_kernel

# A video has one integer, with a bit for each of the first so many entries of its list.
MARKED = 63


class Mentions(NamedTuple):
    """Video v is entry `position[i]` of the list of `source[i]`, for i in start[v]:start[v + 1]."""

    start: np.ndarray
    source: np.ndarray
    position: np.ndarray


@kernel
def mark_cached_entries(graph: RelatedGraph, is_cached: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(is_cached), np.int64)
    for video in range(len(marks)):
        first = graph.start[video]
        for position in range(min(graph.start[video + 1] - first, MARKED)):
            marks[video] |= np.int64(is_cached[graph.related[first + position]]) << position
    return marks


def mentions_in(graph: RelatedGraph) -> Mentions:
    from scipy import sparse

    position = np.arange(len(graph.related)) - np.repeat(graph.start[:-1], np.diff(graph.start))
    entries = np.minimum(position, MARKED).astype(np.int8), graph.related, graph.start
    by_target = sparse.csr_array(entries, shape=(graph.size, graph.size)).tocsc()
    return Mentions(by_target.indptr, by_target.indices.astype(np.int32), by_target.data)


@lean_kernel
def follow_cache(
    mentions: Mentions, is_cached: np.ndarray, was_cached: np.ndarray, marks: np.ndarray
) -> None:
    """Bring `marks`, and `was_cached`, up to date with the cache."""
    for first in range(0, len(is_cached), 256):
        # Most runs of videos are unchanged, and this loop compares many at once.
        now, before, differs = (
            is_cached[first : first + 256],
            was_cached[first : first + 256],
            False,
        )
        for index in range(len(now)):
            differs |= now[index] != before[index]
        for video in range(first, first + len(now) * differs):
            if is_cached[video] != was_cached[video]:
                was_cached[video] = is_cached[video]
                for entry in range(mentions.start[video], mentions.start[video + 1]):
                    marks[mentions.source[entry]] ^= 1 << mentions.position[entry]
