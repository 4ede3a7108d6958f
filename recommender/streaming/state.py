"""A stream, which is one view on its way through the player, and all that its kernels read."""

import math
from typing import NamedTuple

import numpy as np

from recommender.compiled import inlined
from recommender.quality.model import QualityModel
from recommender.streaming.links import PLACE
from recommender.streaming.plans import END_MARGIN_S

# The rules estimate throughput from this many segments.
RECENT = 5


class Ladders(NamedTuple):
    """Videos of different heights have different ladders, all with the first `rungs` of `kbps`.

    The other arrays have a row for each ladder. A rule may take a rung once the buffer holds
    `from_s`. `picture` is its score in the quality model. `top_height_px` is the top rung's where
    the video is not lowered.
    """

    kbps: np.ndarray
    rungs: np.ndarray
    first_rung: np.ndarray
    top_height_px: np.ndarray
    height_px: np.ndarray
    picture: np.ndarray
    from_s: np.ndarray


class Setup(NamedTuple):
    """`rule` is a place in RULES. `sizes_kbps` has rows of segments: each rung's size over the
    segment's length."""

    rule: int
    segment_s: float
    buffer_s: float
    max_stall_s: float
    request_s: float
    ladders: Ladders
    sizes_kbps: np.ndarray
    model: QualityModel


# What to stream. Its segments take `rows` rows of the sizes in turn, from `first_row`. `access`
# and `origin` are links, each entered at a phase from 0 to 1.
REQUEST = np.dtype(
    [
        *((name, np.float64) for name in ("duration_s", "access_phase", "origin_phase")),
        *((name, np.int64) for name in ("ladder", "first_row", "rows", "access", "origin")),
    ]
)
# The next segment is number `segment`, of `length_s`, in `row` of the sizes. `rung` was the last's.
# `pace` holds recent fetches in s for a kbit. `error` and `is_starting` belong to the rules. The
# last line sums up the playback so far.
STREAM = np.dtype(
    [
        ("request", REQUEST),
        *((name, PLACE) for name in ("near", "far")),
        *((name, np.int64) for name in ("segment", "segments", "row", "rung", "is_starting")),
        *((name, np.float64) for name in ("length_s", "clock_s", "buffered_s", "wait_s")),
        *((name, np.float64, (RECENT,)) for name in ("pace", "error")),
        *((name, np.float64) for name in ("expected_pace", "felt", "left", "mean_left")),
        *((name, np.int64) for name in ("startup_ms", "stalls", "stall_ms", "capped", "switches")),
        *(
            (name, np.float64)
            for name in ("costs", "picture_lost", "kbits", "real_kbits", "lines", "ahead")
        ),
    ]
)


@inlined
def segments_in(duration_s: float, segment_s: float) -> int:
    return max(math.ceil((duration_s - END_MARGIN_S) / segment_s), 1)


@inlined
def row_after(request: np.ndarray, row: int) -> int:
    first = int(request["first_row"])
    return row + 1 if row + 1 < first + request["rows"] else first


@inlined
def mean_pace(stream: np.ndarray) -> float:
    """Its inverse is the harmonic mean of recent throughput."""
    total = 0.0
    for place in range(RECENT):
        total += stream["pace"][place]
    return total / min(int(stream["segment"]), RECENT)
