"""Robust MPC (Yin et al. 2015): the first rung of the best plan for the next few segments.

A plan earns each segment's bitrate, less each change of bitrate, less the top bitrate for each
second stalled. Throughput is the recent harmonic mean over 1 + its largest recent error. Branch
and bound finds a plan as good as trying them all would.
"""

import numpy as np

from recommender.compiled import inlined
from recommender.streaming.player import MAX_RUNGS
from recommender.streaming.state import RECENT, Setup, mean_pace, row_after

HORIZON = 5
# One for each segment of a plan. `fetch_s` goes by rung, and `cheapest_s` is the least time for a
# kbps of any rung from here on. The rest describe the plan being tried, before this segment.
STAGE = np.dtype(
    [
        ("fetch_s", np.float64, (MAX_RUNGS,)),
        *((name, np.float64) for name in ("cheapest_s", "buffered_s", "earned", "last_kbps")),
        ("rung", np.int64),
    ]
)
# A plan must be better by more than rounding could make it.
_TIE_KBPS = 1e-6


@inlined
def robust_mpc(setup: Setup, stream: np.ndarray, stages: np.ndarray) -> int:
    kbps, rungs = setup.ladders.kbps, setup.ladders.rungs[stream["request"]["ladder"]]
    horizon, top_kbps = min(HORIZON, stream["segments"] - stream["segment"]), kbps[rungs - 1]
    _time_fetches(setup, stream, _cautious_pace(stream), rungs, horizon, stages)
    first = stages[0]
    first["buffered_s"], first["last_kbps"] = stream["buffered_s"], kbps[stream["rung"]]
    best, choice = _best_steady_plan(setup, rungs, horizon, stages)
    depth, first["earned"], first["rung"] = 0, 0.0, rungs
    while depth >= 0:
        stage = stages[depth]
        rung = stage["rung"] = stage["rung"] - 1
        if rung < 0:
            depth -= 1
            continue
        spare_s, left = stage["buffered_s"] - stage["fetch_s"][rung], horizon - 1 - depth
        earned = stage["earned"] + kbps[rung] - abs(kbps[rung] - stage["last_kbps"])
        earned += top_kbps * min(spare_s, 0.0)
        if not left:
            if earned > best + _TIE_KBPS:
                best, choice = earned, first["rung"]
            continue
        following, buffered_s = stages[depth + 1], max(spare_s, 0.0) + setup.segment_s
        time_s = buffered_s + (left - 1) * setup.segment_s
        hope = _most_to_earn(left, kbps[rung], kbps[0], top_kbps, time_s, following["cheapest_s"])
        if earned + hope > best + _TIE_KBPS:
            following["buffered_s"], following["earned"] = buffered_s, earned
            following["last_kbps"], following["rung"] = kbps[rung], rungs
            depth += 1
    return choice


@inlined
def _cautious_pace(stream: np.ndarray) -> float:
    last, worst = (stream["segment"] - 1) % RECENT, 0.0
    if stream["segment"] > 1:
        stream["error"][last] = abs(stream["pace"][last] / stream["expected_pace"] - 1)
    for place in range(RECENT):
        worst = max(worst, stream["error"][place])
    stream["expected_pace"] = mean_pace(stream)
    return stream["expected_pace"] * (1 + worst)


@inlined
def _time_fetches(
    setup: Setup, stream: np.ndarray, pace: float, rungs: int, horizon: int, stages: np.ndarray
) -> None:
    request, row = stream["request"], stream["row"]
    left_s = request["duration_s"] - stream["segment"] * setup.segment_s
    for depth in range(horizon):
        stage, length_s = stages[depth], min(left_s - depth * setup.segment_s, setup.segment_s)
        cheapest_s = np.inf
        for rung in range(rungs):
            fetch_s = stage["fetch_s"][rung] = setup.sizes_kbps[row, rung] * length_s * pace
            cheapest_s = min(cheapest_s, fetch_s / setup.ladders.kbps[rung])
        stage["cheapest_s"], row = cheapest_s, row_after(request, row)
    for depth in range(horizon - 2, 0, -1):
        stage = stages[depth]
        stage["cheapest_s"] = min(stage["cheapest_s"], stages[depth + 1]["cheapest_s"])


@inlined
def _best_steady_plan(
    setup: Setup, rungs: int, horizon: int, stages: np.ndarray
) -> tuple[float, int]:
    """Most often the best of all, so that the search has little left to try."""
    kbps, best, choice = setup.ladders.kbps, -np.inf, 0
    for rung in range(rungs):
        buffered_s, stalled_s = stages[0]["buffered_s"], 0.0
        for depth in range(horizon):
            spare_s = buffered_s - stages[depth]["fetch_s"][rung]
            stalled_s -= min(spare_s, 0.0)
            buffered_s = max(spare_s, 0.0) + setup.segment_s
        earned = horizon * kbps[rung] - abs(kbps[rung] - stages[0]["last_kbps"])
        earned -= kbps[rungs - 1] * stalled_s
        if earned > best + _TIE_KBPS:
            best, choice = earned, rung
    return best, choice


@inlined
def _most_to_earn(
    left: int, last_kbps: float, low_kbps: float, top_kbps: float, time_s: float, cheapest_s: float
) -> float:
    """No plan for `left` more segments earns more.

    One with a mean bitrate m changes by at least |m - last|, and stalls for at least what its
    fetches take beyond `time_s`. That bound is concave in m, so its maximum is at a corner.
    """
    most, each_s = -np.inf, left * cheapest_s
    for mean in (min(max(time_s / each_s, low_kbps), top_kbps), last_kbps, top_kbps):
        stalled_s = max(mean * each_s - time_s, 0.0)
        most = max(most, left * mean - abs(mean - last_kbps) - top_kbps * stalled_s)
    return most
