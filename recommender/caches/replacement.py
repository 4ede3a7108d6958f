"""LRU and LFU: caches that change with each request."""

from typing import Literal, NamedTuple

import numpy as np

from recommender.batch.sessions import Sessions, mark_cached
from recommender.compiled import inlined, lean_kernel

# A priority is (requests, time of the last one) in one integer; LRU leaves requests at 0.
_ONE_REQUEST = 1 << 36


class ChangingCache(NamedTuple):
    """A min-heap of the cached videos by priority. `counters` holds its size and the clock."""

    counts_requests: bool
    cached: np.ndarray
    priority: np.ndarray
    heap: np.ndarray
    place: np.ndarray
    counters: np.ndarray

    def serve(self, sessions: Sessions) -> None:
        """It hears the sessions' requests one at a time, in order. A video that was cached when
        their slates were made is a hit, even if an earlier request of this step evicts it."""
        _serve(self, sessions.now)


def empty_cache(kind: Literal["lru", "lfu"], videos: int, size: int) -> ChangingCache:
    """LFU counts every request, cached or not, and breaks ties by recency."""
    return ChangingCache(
        counts_requests=kind == "lfu",
        cached=np.zeros(videos, bool),
        priority=np.zeros(videos, np.int64),
        heap=np.zeros(size, np.int32),
        place=np.zeros(videos, np.int32),
        counters=np.zeros(2, np.int64),
    )


@lean_kernel
def _serve(cache: ChangingCache, now: np.ndarray) -> None:
    mark_cached(cache.cached, now)
    for index in range(len(now)):
        now[index]["cached"] |= cache.cached[now[index]["video"]]
        request(cache, now[index]["video"])


@inlined
def request(cache: ChangingCache, video: int) -> None:
    heap, priority = cache.heap, cache.priority
    cache.counters[1] += 1
    requests = min(priority[video] // _ONE_REQUEST + cache.counts_requests, (1 << 26) - 1)
    priority[video] = requests * _ONE_REQUEST + cache.counters[1]
    size = cache.counters[0]
    if cache.cached[video]:
        place = cache.place[video]
    elif size < len(heap):
        place = size
        size = cache.counters[0] = size + 1
        while place > 0 and priority[heap[(place - 1) // 2]] > priority[video]:
            heap[place] = heap[(place - 1) // 2]
            cache.place[heap[place]] = place
            place = (place - 1) // 2
    elif size > 0 and priority[video] > priority[heap[0]]:
        cache.cached[heap[0]] = False
        place = 0
    else:
        return
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and priority[heap[child + 1]] < priority[heap[child]]
        if priority[heap[child]] > priority[video]:
            break
        heap[place] = heap[child]
        cache.place[heap[place]] = place
        place = child
    heap[place], cache.place[video], cache.cached[video] = video, place, True
