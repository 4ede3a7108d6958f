"""LRU and LFU: caches that change with each request."""

from typing import Literal, NamedTuple

import numpy as np

from recommender.batch.sessions import Sessions, mark_cached
from recommender.caches.room import Room, room_of
from recommender.compiled import inlined, lean_kernel

# A priority is (requests, time of the last one) in one integer; LRU leaves requests at 0.
_ONE_REQUEST = 1 << 36
_VIDEOS, _CLOCK, _FREE = range(3)


class ChangingCache(NamedTuple):
    """A min-heap of the cached videos by priority. `counters` has their number, the clock, and the
    room that is free."""

    counts_requests: bool
    room: Room
    cached: np.ndarray
    priority: np.ndarray
    heap: np.ndarray
    place: np.ndarray
    counters: np.ndarray

    def serve(self, sessions: Sessions) -> None:
        """It hears the sessions' requests one at a time, in order. A video that was cached when
        their slates were made is a hit, even if an earlier request of this step evicts it."""
        _serve(self, sessions.now)


def empty_cache(kind: Literal["lru", "lfu"], videos: int, size: int | Room) -> ChangingCache:
    """LFU counts every request, cached or not, and breaks ties by recency."""
    room = room_of(size)
    return ChangingCache(
        counts_requests=kind == "lfu",
        room=room,
        cached=np.zeros(videos, bool),
        priority=np.zeros(videos, np.int64),
        heap=np.zeros(min(room.capacity, videos), np.int32),
        place=np.zeros(videos, np.int32),
        counters=np.array([0, 0, room.capacity], np.int64),
    )


@lean_kernel
def _serve(cache: ChangingCache, now: np.ndarray) -> None:
    mark_cached(cache.cached, now)
    for index in range(len(now)):
        now[index]["cached"] |= cache.cached[now[index]["video"]]
        request(cache, now[index]["video"])


@inlined
def request(cache: ChangingCache, video: int) -> None:
    heap, priority, counters = cache.heap, cache.priority, cache.counters
    counters[_CLOCK] += 1
    requests = min(priority[video] // _ONE_REQUEST + cache.counts_requests, (1 << 26) - 1)
    priority[video] = requests * _ONE_REQUEST + counters[_CLOCK]
    if cache.cached[video]:
        _sink(cache, video, cache.place[video])
        return
    size = _size_of(cache, video)
    if size <= counters[_FREE]:
        counters[_VIDEOS] += 1
        _rise(cache, video, counters[_VIDEOS] - 1)
    elif size <= cache.room.capacity and priority[video] > priority[heap[0]]:
        _evict(cache, heap[0])
        while size > counters[_FREE]:
            counters[_VIDEOS] -= 1
            _sink(cache, heap[counters[_VIDEOS]], 0)
            _evict(cache, heap[0])
        _sink(cache, video, 0)
    else:
        return
    counters[_FREE] -= size
    cache.cached[video] = True


@inlined
def _size_of(cache: ChangingCache, video: int) -> int:
    return cache.room.sizes[video] if len(cache.room.sizes) else 1


@inlined
def _evict(cache: ChangingCache, video: int) -> None:
    cache.cached[video] = False
    cache.counters[_FREE] += _size_of(cache, video)


@inlined
def _rise(cache: ChangingCache, video: int, place: int) -> None:
    heap, priority = cache.heap, cache.priority
    while place > 0 and priority[heap[(place - 1) // 2]] > priority[video]:
        heap[place] = heap[(place - 1) // 2]
        cache.place[heap[place]] = place
        place = (place - 1) // 2
    heap[place], cache.place[video] = video, place


@inlined
def _sink(cache: ChangingCache, video: int, place: int) -> None:
    heap, priority, size = cache.heap, cache.priority, cache.counters[_VIDEOS]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and priority[heap[child + 1]] < priority[heap[child]]
        if priority[heap[child]] > priority[video]:
            break
        heap[place] = heap[child]
        cache.place[heap[place]] = place
        place = child
    heap[place], cache.place[video] = video, place
