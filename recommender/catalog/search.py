"""Searches through related lists, which filling and several policies share."""

from typing import NamedTuple

import numpy as np

from recommender.catalog.graph import LEAST_RELEVANCE, RelatedGraph
from recommender.compiled import inlined, kernel

# Marks a video that a search has reached only through a filled slot. Its relevance is 0.
UNRELATED = 1e-30


class Search(NamedTuple):
    """How far a search goes, and its working memory. `best` is all zero between searches."""

    depth: int
    width: int
    queue: np.ndarray
    best: np.ndarray
    frontier: np.ndarray
    frontier_relevance: np.ndarray
    level_met: np.ndarray


def new_search(graph: RelatedGraph, depth: int, width: int) -> Search:
    slots = graph.size + 1
    return Search(
        depth,
        width,
        queue=np.empty(slots, np.int32),
        best=np.zeros(slots, np.float32),
        frontier=np.empty(slots, np.int32),
        frontier_relevance=np.empty(slots, np.float32),
        level_met=np.zeros(slots, np.float32),
    )


@inlined
def contains(videos: np.ndarray, count: int, video: int) -> bool:
    found = False
    for index in range(count):
        found |= videos[index] == video
    return found


@inlined
def insert_ranked(
    videos: np.ndarray, scores: np.ndarray, count: int, video: int, score: float
) -> int:
    """Add to a list that keeps its best entries in falling order; earlier entries win ties."""
    if count == len(videos):
        if count == 0 or score <= scores[count - 1]:
            return count
        count -= 1
    place = count
    while place > 0 and scores[place - 1] < score:
        videos[place], scores[place] = videos[place - 1], scores[place - 1]
        place -= 1
    videos[place], scores[place] = video, score
    return count + 1


@inlined
def spread(graph: RelatedGraph, video: int, search: Search) -> int:
    """List all videos within reach in search.queue, with their relevance in search.best.

    A direct neighbour keeps its own relevance; any other video gets the largest product along a
    path. Returns the number listed. Read them with `relevance_of`, and call `forget` afterwards.
    """
    best, reached, on_level = search.best, search.queue, search.level_met
    frontier, frontier_relevance = search.frontier, search.frontier_relevance
    frontier[0], frontier_relevance[0] = video, 1
    best[video] = 1
    parents, count = 1, 0
    for _ in range(search.depth):
        for parent in range(parents):
            first = graph.start[frontier[parent]]
            for edge in range(first, min(graph.start[frontier[parent] + 1], first + search.width)):
                other = graph.related[edge]
                product = frontier_relevance[parent] * graph.relevance[edge]
                product = max(product, LEAST_RELEVANCE) if product else UNRELATED
                reached[count] = other
                count += (best[other] == 0) & (on_level[other] == 0)
                on_level[other] = max(on_level[other], product)
        parents = 0
        for index in range(count):
            other = reached[index]
            if on_level[other] > best[other]:
                best[other] = on_level[other]
                frontier[parents], frontier_relevance[parents] = other, relevance_of(search, other)
                parents += 1
            on_level[other] = 0
        on_level[video] = 0
    best[video] = 0
    for edge in range(graph.start[video], graph.start[video + 1]):
        if best[graph.related[edge]] > 0:
            best[graph.related[edge]] = max(graph.relevance[edge], UNRELATED)
    return count


@inlined
def relevance_of(search: Search, video: int) -> float:
    return search.best[video] if search.best[video] > 2 * UNRELATED else 0


@inlined
def forget(search: Search, count: int) -> None:
    for index in range(count):
        search.best[search.queue[index]] = 0


def entries_read(graph: RelatedGraph, depth: int, width: int, videos: np.ndarray) -> float:
    """How many entries of related lists a search from one of `videos` reads, on average."""
    read = 0
    for video in videos:
        met = level = np.array([video])
        for hops_left in reversed(range(depth)):
            lengths = np.minimum(graph.start[level + 1] - graph.start[level], width)
            read += lengths.sum()
            if hops_left:
                level = np.setdiff1d(graph.heads(level, width), met)
                met = np.r_[met, level]
    return read / max(len(videos), 1)


@kernel
def relevance_after(
    graph: RelatedGraph, search: Search, after: np.ndarray, videos: np.ndarray
) -> np.ndarray:
    """The relevance of each row of `videos` to its video of `after`: 0 for one out of reach."""
    relevance = np.zeros(videos.shape, np.float32)
    for row, video in enumerate(after):
        if _are_neighbours(graph, video, videos[row], relevance[row]):
            continue
        reached = spread(graph, video, search)
        for column, other in enumerate(videos[row]):
            relevance[row, column] = relevance_of(search, other) if other >= 0 else 0
        forget(search, reached)
    return relevance


@inlined
def _are_neighbours(
    graph: RelatedGraph, video: int, others: np.ndarray, relevance: np.ndarray
) -> bool:
    """Whether the video's own list holds all the others, and so gives their relevance."""
    for column, other in enumerate(others):
        edge, end = graph.start[video], graph.start[video + 1]
        if other < 0:
            break
        while edge < end and graph.related[edge] != other:
            edge += 1
        if edge == end:
            return False
        relevance[column] = graph.relevance[edge]
    return True


@kernel
def most_relevant(
    graph: RelatedGraph,
    search: Search,
    after: np.ndarray,
    is_cached: np.ndarray,
    length: int,
    more_cached: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each video of `after`, the `length` most relevant within reach, then up to `more_cached`
    others that are cached. Rows are in falling relevance and padded with -1."""
    videos = np.full((len(after), length + more_cached), -1, np.int32)
    relevance = np.zeros(videos.shape, np.float32)
    for index, video in enumerate(after):
        reached = spread(graph, video, search)
        row, scores = videos[index, :length], relevance[index, :length]
        count = 0
        for other in search.queue[:reached]:
            count = insert_ranked(row, scores, count, other, relevance_of(search, other))
        rest, rest_scores = videos[index, length:], relevance[index, length:]
        extra = 0
        for other in search.queue[:reached]:
            if is_cached[other] and not contains(row, count, other):
                extra = insert_ranked(rest, rest_scores, extra, other, relevance_of(search, other))
        forget(search, reached)
    return videos, relevance
