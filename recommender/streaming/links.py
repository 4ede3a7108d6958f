"""Links whose throughput follows a trace, and the time that a transfer over two of them takes."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import inlined

NO_LINK = -1
# The throughput where there is no link to limit it.
UNLIMITED_KBPS = 1e9


class Links(NamedTuple):
    """The true behaviour of each link, which drives delivery and which no policy sees.

    Link n repeats periods start[n] to start[n + 1] of constant throughput. `end_s` is the time
    at which each period ends, counted from the start of its link.
    """

    start: np.ndarray
    end_s: np.ndarray
    kbps: np.ndarray
    response_time_s: np.ndarray


def steady_links(kbps: np.ndarray, response_time_s: np.ndarray) -> Links:
    count = len(kbps)
    return Links(
        np.arange(count + 1),
        np.ones(count),
        np.ascontiguousarray(kbps, np.float64),
        np.ascontiguousarray(response_time_s, np.float64),
    )


NO_LINKS = steady_links(np.zeros(0), np.zeros(0))
# Where a stream is in a link's trace. This round of the trace began at `began_s` by the stream's
# clock, and `kbps` holds until `until_s`.
PLACE = np.dtype(
    [
        *((name, np.int64) for name in ("first", "last", "period")),
        *((name, np.float64) for name in ("began_s", "until_s", "kbps", "response_time_s")),
    ]
)


@inlined
def enter(links: Links, link: int, phase: float, place: np.ndarray) -> None:
    """Start the clock at the share `phase` of the link's trace."""
    place["until_s"], place["kbps"], place["response_time_s"] = np.inf, UNLIMITED_KBPS, 0.0
    if link == NO_LINK:
        return
    first, last = links.start[link], links.start[link + 1] - 1
    at_s, period, high = phase * links.end_s[last], first, last
    while period < high:
        middle = (period + high) // 2
        period, high = (middle + 1, high) if links.end_s[middle] <= at_s else (period, middle)
    place["first"], place["last"], place["period"], place["began_s"] = first, last, period, -at_s
    place["kbps"], place["response_time_s"] = links.kbps[period], links.response_time_s[link]
    if first < last:
        place["until_s"] = links.end_s[period] - at_s


@inlined
def _next_period(links: Links, place: np.ndarray) -> tuple[float, float]:
    """Move on to it, and return its throughput and its end."""
    period = np.uint64(place["period"])
    if period == place["last"]:
        place["began_s"] += links.end_s[period]
        period = np.uint64(place["first"])
    else:
        period += np.uint64(1)
    kbps, until_s = links.kbps[period], place["began_s"] + links.end_s[period]
    place["period"], place["kbps"], place["until_s"] = period, kbps, until_s
    return kbps, until_s


@inlined
def _period_at(links: Links, place: np.ndarray, clock_s: float) -> tuple[float, float]:
    kbps, until_s = float(place["kbps"]), float(place["until_s"])
    while until_s <= clock_s:
        kbps, until_s = _next_period(links, place)
    return kbps, until_s


@inlined
def transfer(
    access: Links,
    near: np.ndarray,
    origin: Links,
    far: np.ndarray,
    clock_s: float,
    kbits: float,
    deadline_s: float,
) -> tuple[float, float]:
    """When the last bit arrives, or else the deadline, and the kbits that are still missing then.

    At each moment the slower link decides.
    """
    clock_s = min(clock_s + float(near["response_time_s"] + far["response_time_s"]), deadline_s)
    near_kbps, near_s = _period_at(access, near, clock_s)
    far_kbps, far_s = _period_at(origin, far, clock_s)
    while True:
        kbps, until_s = min(near_kbps, far_kbps), min(min(near_s, deadline_s), far_s)
        carried = kbps * (until_s - clock_s)
        if carried >= kbits:
            return clock_s + kbits / kbps, 0.0
        kbits, clock_s = kbits - carried, until_s
        if clock_s >= deadline_s:
            return deadline_s, kbits
        if far_s < near_s:
            far_kbps, far_s = _next_period(origin, far)
        else:
            near_kbps, near_s = _next_period(access, near)
