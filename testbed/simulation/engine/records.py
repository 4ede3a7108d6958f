"""What the walk counts and logs."""

from typing import NamedTuple

import numpy as np

# Sums over a group of sessions. Every result is a ratio of two of them.
TOTALS = np.dtype(
    [(name, np.float64) for name in ("slots", "cached_slots", "nudged_slots", "filled_slots")]
    + [
        (name, np.float64)
        for name in ("relevance", "baseline_relevance", "clicked_relevance", "content_ms")
    ]
    + [(name, np.int64) for name in ("interest", "qos", "qor", "qoe", "stalled_views", "stall_ms")]
    + [(name, np.int64) for name in ("sessions", "completed", "views", "clicks", "hits")]
    + [(name, np.int64) for name in ("filled_clicks", "filled_hits")],
    align=True,
)
ORIGINS = ("trending", "slate", "fresh")
OUTCOMES = ("continued", "completed", "abandoned")
TRENDING, SLATE, FRESH = range(3)
CONTINUED, COMPLETED, ABANDONED = range(3)

VIEW_LOG = np.dtype(
    [
        ("session", np.int64),
        *((name, np.int32) for name in ("video", "network", "planned_stalls", "planned_stall_ms")),
        ("planned_startup_ms", np.int32),
        *((name, np.float32) for name in ("relevance", "duration_s")),
        *((name, np.int16) for name in ("step", "slots")),
        *((name, np.int8) for name in ("interest", "qos", "qor", "qoe")),
        *((name, np.int8) for name in ("origin", "position", "outcome")),
        *((name, np.bool_) for name in ("cached", "nudged")),
    ],
    align=True,
)
SLOT_LOG = np.dtype(
    [
        *((name, np.int32) for name in ("video", "baseline")),
        *((name, np.float32) for name in ("relevance", "baseline_relevance")),
        *((name, np.float32) for name in ("estimated_qos", "estimated_interest", "score")),
        ("position", np.int8),
        *((name, np.bool_) for name in ("cached", "nudged", "clicked")),
    ],
    align=True,
)


class Log(NamedTuple):
    """Every view, and every slot of each view's slate, in order. Empty arrays log nothing."""

    views: np.ndarray
    slots: np.ndarray


def new_log(views: int, slate: int) -> Log:
    return Log(np.empty(views, VIEW_LOG), np.empty(views * slate, SLOT_LOG))
