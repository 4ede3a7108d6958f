"""The buffer model: a stream begins, fetches one segment after another, and is summed up."""

import numpy as np

from recommender.compiled import inlined, lean_kernel
from recommender.quality.model import (
    fading,
    impression,
    lateness,
    stall_cost,
    stars_of,
    waits_factor,
)
from recommender.streaming.abr.rules import choose_rung
from recommender.streaming.links import Links, enter, transfer
from recommender.streaming.state import RECENT, Setup, row_after, segments_in

# A shorter gap is under two frames, which no player can show or viewer notice.
SHORTEST_STALL_S = 0.05
# A segment's rung, and the wait before it is shown.
SEGMENT = np.dtype([("rung", np.int64), ("wait_s", np.float64), ("wait_ms", np.int64)])


@lean_kernel
def play_all(
    setup: Setup,
    access: Links,
    origin: Links,
    requests: np.ndarray,
    streams: np.ndarray,
    scratch: np.ndarray,
    log: np.ndarray,
    playback: np.ndarray,
) -> None:
    """By a built-in rule. `streams` holds two that are all zeros, and a `log` is of one request."""
    for index in range(len(requests)):
        streams[0] = streams[1]
        stream = streams[0]
        stream["request"] = requests[index]
        begin(setup, access, origin, stream)
        while stream["segment"] < stream["segments"]:
            fetch(setup, access, origin, stream, choose_rung(setup, stream, scratch), log)
        sum_up(setup, stream, playback[index])


@inlined
def begin(setup: Setup, access: Links, origin: Links, stream: np.ndarray) -> None:
    request = stream["request"]
    enter(access, request["access"], request["access_phase"], stream["near"])
    enter(origin, request["origin"], request["origin_phase"], stream["far"])
    stream["segments"] = segments_in(request["duration_s"], setup.segment_s)
    stream["row"], stream["felt"], stream["is_starting"] = request["first_row"], 1.0, True
    _await_room(setup, stream)


@inlined
def fetch(
    setup: Setup, access: Links, origin: Links, stream: np.ndarray, rung: int, log: np.ndarray
) -> None:
    """A segment that takes d seconds, with B seconds buffered, stalls playback for d - B."""
    segment, clock_s, buffered_s = stream["segment"], stream["clock_s"], stream["buffered_s"]
    kbits = stream["length_s"] * setup.sizes_kbps[stream["row"], rung]
    deadline_s = clock_s + max(buffered_s + setup.max_stall_s - setup.request_s, 0.0)
    near, far = stream["near"], stream["far"]
    end_s, missing = transfer(access, near, origin, far, clock_s, kbits, deadline_s)
    fetch_s = end_s - clock_s + setup.request_s
    wait_s, wait_ms = min(fetch_s - buffered_s, setup.max_stall_s), 0
    if wait_s >= SHORTEST_STALL_S:
        wait_ms = int(wait_s * 1000 + 0.5)
        _add_wait(setup, stream, wait_ms, missing > 0)
    if segment < len(log):
        noted = log[segment]
        noted["rung"], noted["wait_s"], noted["wait_ms"] = rung, max(wait_s, 0.0), wait_ms
    _add_picture(setup, stream, rung, kbits)
    # A fetch that the cap has ended must not make the link look faster than it is.
    arrived = max(kbits - missing, kbits / 1000)
    stream["pace"][np.uint64(segment) % np.uint64(RECENT)] = fetch_s / arrived
    stream["clock_s"], stream["wait_s"] = end_s, wait_s
    stream["buffered_s"] = max(buffered_s - fetch_s, 0.0) + stream["length_s"]
    stream["segment"], stream["rung"] = segment + 1, rung
    stream["row"] = row_after(stream["request"], stream["row"])
    if segment + 1 < stream["segments"]:
        _await_room(setup, stream)


@inlined
def _await_room(setup: Setup, stream: np.ndarray) -> None:
    left_s = stream["request"]["duration_s"] - stream["segment"] * setup.segment_s
    length_s = min(setup.segment_s, left_s)
    if length_s != stream["length_s"]:
        stream["length_s"] = length_s
        stream["left"], stream["mean_left"] = fading(setup.model, length_s)
    buffered_s = min(stream["buffered_s"], setup.buffer_s - length_s)
    stream["clock_s"] += stream["buffered_s"] - buffered_s
    stream["buffered_s"] = buffered_s


@inlined
def _add_wait(setup: Setup, stream: np.ndarray, wait_ms: int, is_capped: bool) -> None:
    stream["capped"] += is_capped
    if stream["segment"]:
        share = stream["segment"] * setup.segment_s / stream["request"]["duration_s"]
        stream["stalls"] += 1
        stream["stall_ms"] += wait_ms
        stream["costs"] += stall_cost(setup.model, share, wait_ms / 1000)
    else:
        stream["startup_ms"] = wait_ms


@inlined
def _add_picture(setup: Setup, stream: np.ndarray, rung: int, kbits: float) -> None:
    ladders, ladder, length_s = setup.ladders, stream["request"]["ladder"], stream["length_s"]
    fades = stream["left"], stream["mean_left"]
    stream["felt"], mean = impression(stream["felt"], ladders.picture[ladder, rung], fades)
    middle_s = stream["segment"] * setup.segment_s + length_s / 2
    weight = lateness(setup.model.late_picture, middle_s / stream["request"]["duration_s"])
    stream["picture_lost"] += (1 - mean) * weight * length_s
    stream["switches"] += (rung != stream["rung"]) & (stream["segment"] > 0)
    stream["kbits"] += ladders.kbps[rung] * length_s
    stream["real_kbits"] += kbits
    stream["lines"] += ladders.height_px[ladder, rung] * length_s
    stream["ahead"] += stream["buffered_s"]


@inlined
def sum_up(setup: Setup, stream: np.ndarray, played: np.ndarray) -> None:
    ladder, duration_s = stream["request"]["ladder"], stream["request"]["duration_s"]
    fetched_s = min(stream["segments"] * setup.segment_s, duration_s)
    played["duration_s"], played["startup_ms"] = duration_s, stream["startup_ms"]
    played["stalls"], played["stall_ms"] = stream["stalls"], stream["stall_ms"]
    played["switches"], played["capped"] = stream["switches"], stream["capped"]
    played["kbps"] = stream["kbits"] / fetched_s
    played["real_kbps"] = stream["real_kbits"] / duration_s
    played["mean_height_px"] = int(stream["lines"] / fetched_s + 0.5)
    played["top_height_px"] = setup.ladders.top_height_px[ladder]
    played["ahead_s"] = stream["ahead"] / stream["segments"]
    waits = waits_factor(setup.model, duration_s, stream["startup_ms"] / 1000, stream["costs"])
    played["stars"] = stars_of(setup.model, 1 - stream["picture_lost"] / fetched_s, waits)
