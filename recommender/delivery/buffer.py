"""The buffer model: from throughput, response time and bitrate to start-up delay and stalls."""

import math
from typing import NamedTuple

import numpy as np

from recommender.compiled import inlined, kernel
from recommender.delivery.networks import Links
from recommender.delivery.plans import END_MARGIN_S, StallPlan

# A shorter gap is under two frames, which no player can show or viewer notice.
SHORTEST_STALL_S = 0.05


class Player(NamedTuple):
    """A player that fetches one segment at a time, and starts once it has the first.

    No single wait exceeds `max_stall_s`, so that a dead link cannot trap a participant.
    """

    bitrate_kbps: float = 2500.0
    segment_s: float = 4.0
    buffer_s: float = 30.0
    max_stall_s: float = 10.0


@inlined
def play(
    player: Player, links: Links, route: int, phase: float, duration_s: float, waits: np.ndarray
) -> tuple[int, int, int]:
    """Return the start-up delay in ms, the number of stalls and their total length in ms.

    A segment that takes d seconds to fetch with B seconds buffered stalls playback for
    max(0, d - B). A trace is entered at the share `phase` of its length. The wait before each
    segment is written to `waits`, as far as it has room.
    """
    clock_s = phase * links.end_s[links.start[route + 1] - 1]
    buffered_s, startup_ms, stalls, stalled_ms = 0.0, 0, 0, 0
    for segment in range(_segments(player, duration_s)):
        length_s = min(player.segment_s, duration_s - segment * player.segment_s)
        idle_s = max(buffered_s + length_s - player.buffer_s, 0.0)
        clock_s, buffered_s = clock_s + idle_s, buffered_s - idle_s
        limit_s = buffered_s + player.max_stall_s
        fetch_s = links.response_time_s[route]
        fetch_s += _transfer_s(links, route, clock_s + fetch_s, length_s * player.bitrate_kbps)
        fetch_s = min(fetch_s, limit_s)
        wait_s = fetch_s - buffered_s
        wait_ms = int(wait_s * 1000 + 0.5) if wait_s >= SHORTEST_STALL_S else 0
        if segment < len(waits):
            waits[segment] = wait_ms
        if segment == 0:
            startup_ms = wait_ms
        else:
            stalls, stalled_ms = stalls + (wait_ms > 0), stalled_ms + wait_ms
        clock_s += fetch_s
        buffered_s = max(buffered_s - fetch_s, 0.0) + length_s
    return startup_ms, stalls, stalled_ms


@inlined
def _segments(player: Player, duration_s: float) -> int:
    return max(math.ceil((duration_s - END_MARGIN_S) / player.segment_s), 1)


@inlined
def _transfer_s(links: Links, route: int, clock_s: float, kbits: float) -> float:
    first, last = links.start[route], links.start[route + 1] - 1
    if first == last:
        return kbits / links.kbps[first]
    at_s = clock_s % links.end_s[last]
    period, high = first, last
    while period < high:
        middle = (period + high) // 2
        period, high = (middle + 1, high) if links.end_s[middle] <= at_s else (period, middle)
    elapsed_s = 0.0
    # An hour is beyond any wait that a player allows.
    while elapsed_s < 3600:
        left_s = links.end_s[period] - at_s
        if links.kbps[period] * left_s >= kbits:
            return elapsed_s + kbits / links.kbps[period]
        kbits, elapsed_s = kbits - links.kbps[period] * left_s, elapsed_s + left_s
        period, at_s = (first, 0.0) if period == last else (period + 1, links.end_s[period])
    return elapsed_s


def network_plan(
    player: Player, links: Links, route: int, duration_s: float, phase: float = 0.0
) -> StallPlan:
    waits = np.zeros(_segments(player, duration_s), np.int64)
    startup_ms, _, _ = play(player, links, route, phase, duration_s, waits)
    stalled = np.flatnonzero(waits[1:]) + 1
    stalls = tuple((round(int(n) * player.segment_s, 3), int(waits[n])) for n in stalled)
    return StallPlan(startup_ms, stalls)


@kernel
def waits_by_route(player: Player, links: Links, duration_s: float, every: int) -> np.ndarray:
    """The start-up delay and the total of stalls in ms, for each route or only `every` so many."""
    totals = np.empty((math.ceil(len(links.response_time_s) / every), 2))
    unused = np.empty(0, np.int64)
    for row in range(len(totals)):
        totals[row, 0], _, totals[row, 1] = play(
            player, links, row * every, 0.0, duration_s, unused
        )
    return totals
