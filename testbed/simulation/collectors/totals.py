"""Sums over groups of sessions. Every result is a ratio of two of them."""

import math

import numpy as np

from recommender.batch.sessions import SLATE
from recommender.batch.step import COMPLETED, Step
from recommender.compiled import inlined, lean_kernel

_COUNTS = (
    *("sessions", "completed", "views", "clicks", "hits", "filled_clicks", "filled_hits"),
    *("slots", "cached_slots", "nudged_slots", "filled_slots", "stalled_views", "stall_ms"),
    *("stalls", "startup_ms", "switches", "capped_views"),
    *("interest", "qos", "qor", "qoe", "interest_given", "qos_given", "qor_given", "qoe_given"),
)
_AMOUNTS = (
    *("relevance_kept", "baseline_relevance", "clicked_relevance", "content_s", "watched_s"),
    *("kbits", "fetched_gb", "cached_gb", "origin_gb", "whole_origin_gb"),
)
_GB_PER_KBIT = 1000 / 8 / 1e9
TOTALS = np.dtype([(name, np.int64) for name in _COUNTS] + [(n, np.float64) for n in _AMOUNTS])


class Totals:
    """`rows` has a TOTALS for each `group` consecutive sessions of those with these numbers."""

    def __init__(self, numbers: range, group: int) -> None:
        self._first, self._group = numbers.start, group
        self.rows = np.zeros(math.ceil(len(numbers) / group), TOTALS)

    def collect(self, step: Step) -> None:
        happened = step.sessions.now, step.slates.records, step.playback, step.responses
        _add(*happened, step.sessions.step == 1, self._first, self._group, self.rows)


@lean_kernel
def _add(
    now: np.ndarray,
    slates: np.ndarray,
    playback: np.ndarray,
    responses: np.ndarray,
    is_first_step: bool,
    first: int,
    group: int,
    rows: np.ndarray,
) -> None:
    row, end = 0, first
    for index in range(len(now)):
        session, slate, played, response = (
            now[index],
            slates[index],
            playback[index],
            responses[index],
        )
        if session["number"] >= end:
            row = (session["number"] - first) // group
            end = first + (row + 1) * group
        total = rows[row]
        total["sessions"] += is_first_step
        total["completed"] += response["outcome"] == COMPLETED
        total["views"] += 1

        if session["origin"] == SLATE:
            is_filled = session["relevance"] == 0
            total["clicks"] += 1
            total["hits"] += session["cached"]
            total["filled_clicks"] += is_filled
            total["filled_hits"] += is_filled & session["cached"]
            total["clicked_relevance"] += session["relevance"]

        total["slots"] += slate["size"]
        total["cached_slots"] += slate["cached_slots"]
        total["nudged_slots"] += slate["nudged_slots"]
        total["filled_slots"] += slate["filled_slots"]
        total["relevance_kept"] += slate["relevance_kept"]
        total["baseline_relevance"] += slate["baseline_total"]

        total["stalled_views"] += played["stalls"] > 0
        total["stall_ms"] += played["stall_ms"]
        total["stalls"] += played["stalls"]
        total["startup_ms"] += played["startup_ms"]
        total["switches"] += played["switches"]
        total["content_s"] += played["duration_s"]
        total["watched_s"] += played["duration_s"] * response["watched"]
        if played["kbps"]:
            _add_traffic(total, played, response["watched"], session["cached"])

        total["interest"] += response["interest"]
        total["qos"] += response["qos"]
        total["qor"] += response["qor"]
        total["qoe"] += response["qoe"]
        total["interest_given"] += response["interest"] > 0
        total["qos_given"] += response["qos"] > 0
        total["qor_given"] += response["qor"] > 0
        total["qoe_given"] += response["qoe"] > 0


@inlined
def _add_traffic(total: np.ndarray, played: np.ndarray, watched: float, cached: bool) -> None:
    """One who stops early has also fetched what the buffer usually holds."""
    duration_s, gb_per_s = played["duration_s"], _GB_PER_KBIT * played["real_kbps"]
    fetched_gb = gb_per_s * min(
        watched * duration_s + played["ahead_s"] * (watched > 0), duration_s
    )
    total["kbits"] += played["kbps"] * duration_s
    total["capped_views"] += played["capped"] > 0
    total["fetched_gb"] += fetched_gb
    total["cached_gb"] += fetched_gb * cached
    total["origin_gb"] += fetched_gb * (not cached)
    total["whole_origin_gb"] += gb_per_s * duration_s * (not cached)
