"""A researcher's own rule. It is plain Python, and the same kernels play what it picks."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from recommender.compiled import lean_kernel
from recommender.errors import RecommenderError, blame
from recommender.streaming.links import Links
from recommender.streaming.playing import begin, fetch, sum_up
from recommender.streaming.state import RECENT, STREAM, Setup


class PlayerState:
    """What a rule knows before it picks a segment's rung. The manual describes each field."""

    def __init__(self, setup: Setup, request: np.void, segments: int) -> None:
        ladders, ladder = setup.ladders, request["ladder"]
        self.kbps = ladders.kbps[: ladders.rungs[ladder]].tolist()
        self.height_px = ladders.height_px[ladder, : len(self.kbps)].tolist()
        self.segment, self.segments, self.segment_s = 0, segments, setup.segment_s
        self.buffer_s, self.max_buffer_s = 0.0, setup.buffer_s
        self.rungs: list[int] = []
        self.throughput_kbps: list[float] = []
        self.waits_s: list[float] = []
        self.memory: dict[str, Any] = {}
        self._sizes_kbps, self._request = setup.sizes_kbps, request

    def kbits(self, segment: int) -> list[float]:
        """The size of each rung of any segment."""
        if not 0 <= segment < self.segments:
            raise IndexError(f"the video has segments 0 to {self.segments - 1}, not {segment}")
        request = self._request
        length_s = min(self.segment_s, request["duration_s"] - segment * self.segment_s)
        row = self._sizes_kbps[request["first_row"] + segment % request["rows"]]
        return (length_s * row[: len(self.kbps)]).tolist()


def play_by(
    rule: Callable[[PlayerState], int],
    setup: Setup,
    links: tuple[Links, Links],
    requests: np.ndarray,
    log: np.ndarray,
    playback: np.ndarray,
) -> None:
    """All the streams go in step, so that a kernel is called once for each round of segments."""
    streams = np.zeros(len(requests), STREAM)
    streams["request"] = requests
    _begin_all(setup, *links, streams)
    counts = streams["segments"].tolist()
    states = [PlayerState(setup, *own) for own in zip(requests, counts, strict=True)]
    tops = [len(state.kbps) - 1 for state in states]
    active, segment = list(range(len(states))), 0
    while active:
        rungs = [_ask(rule, states[index], tops[index]) for index in active]
        seen = np.empty((len(active), 3))
        _fetch_all(setup, *links, streams, np.array(active), np.array(rungs), log, seen, playback)
        segment += 1
        for index, rung, (buffer_s, kbps, wait_s) in zip(active, rungs, seen.tolist(), strict=True):
            state = states[index]
            state.segment, state.buffer_s = segment, buffer_s
            state.rungs.append(rung)
            state.throughput_kbps.append(kbps)
            state.waits_s.append(wait_s)
        active = [index for index in active if segment < counts[index]]


def _ask(rule: Callable[[PlayerState], int], state: PlayerState, top: int) -> int:
    try:
        rung = rule(state)
    except (Exception, SystemExit) as error:
        problem = f"The ABR rule failed at segment {state.segment}: {blame(error)}"
        raise RecommenderError(problem) from error
    if type(rung) is int and 0 <= rung <= top:
        return rung
    if isinstance(rung, Integral) and not isinstance(rung, bool) and 0 <= int(rung) <= top:
        return int(rung)
    raise RecommenderError(
        f"The ABR rule returned {rung!r:.200} at segment {state.segment}, but should return the "
        f"place of a rung in state.kbps: a whole number from 0 to {top}."
    )


@lean_kernel
def _begin_all(setup: Setup, access: Links, origin: Links, streams: np.ndarray) -> None:
    for index in range(len(streams)):
        begin(setup, access, origin, streams[index])


@lean_kernel
def _fetch_all(
    setup: Setup,
    access: Links,
    origin: Links,
    streams: np.ndarray,
    active: np.ndarray,
    rungs: np.ndarray,
    log: np.ndarray,
    seen: np.ndarray,
    playback: np.ndarray,
) -> None:
    for place, index in enumerate(active):
        stream = streams[index]
        fetch(setup, access, origin, stream, rungs[place], log)
        seen[place, 0], seen[place, 2] = stream["buffered_s"], max(stream["wait_s"], 0.0)
        seen[place, 1] = 1 / stream["pace"][(stream["segment"] - 1) % RECENT]
        if stream["segment"] == stream["segments"]:
            sum_up(setup, stream, playback[index])
