"""Low and high QoS, by what each view delivered.

An uncached video on a fast network plays as well as a cached one, so cache state decides only where
the data records no playback.
"""

import polars as pl

from analysis.dataset.manifest import About

NOTICEABLE_BUFFERING_MS = 500
# Every video takes a moment to start, so only a longer wait is an impairment.
SLOW_START_MS = 2000

# In a simulation no player runs, and the plan is what was delivered.
_STALLS = pl.coalesce("delivered_stalls", "planned_stalls")
STALL_MS = pl.coalesce("delivered_stall_ms", "planned_stall_ms")
_STARTUP_MS = pl.coalesce(
    "startup_ms", pl.when(pl.col("delivered_stalls").is_null()).then("planned_startup_ms")
)
# A player that adapts starts low, so only a picture that stays well below its best is lowered.
LOWERED_SHARE = 0.9
_HEIGHT_PX = pl.coalesce("delivered_height_px", "planned_height_px")
MUCH_LOWER = (LOWERED_SHARE * pl.col("top_height_px") > _HEIGHT_PX).fill_null(False)
# Whoever gave up during a wait met it, however soon they gave up.
_CUT = pl.col("cut_short")
_NEVER_STARTED = pl.col("watched_s").eq_missing(0) & (_CUT.eq_missing("startup") | pl.col("broken"))
IMPAIRMENTS = {
    "stalled": (_STALLS > 0)
    | (pl.col("buffering_ms") >= NOTICEABLE_BUFFERING_MS)
    | _CUT.is_in(["stall", "buffering"]),
    "slow_start": (_STARTUP_MS >= SLOW_START_MS)
    | ((_CUT == "startup") & (pl.col("planned_startup_ms") >= SLOW_START_MS)),
    "lowered_picture": (pl.col("height_px").is_not_null() | pl.col("much_lower")) & ~_NEVER_STARTED,
}
BY_QOS = {"low": pl.col("low_qos"), "high": ~pl.col("low_qos")}
BY_CACHE = {"uncached": ~pl.col("cached"), "cached": pl.col("cached")}


def with_qos_group(views: pl.DataFrame, about: About) -> pl.DataFrame:
    """Add `playback_known`, and `low_qos`, which is null for a video that never started."""
    # The paper grouped by cache state, and its logs' count of interruptions holds no lengths.
    known = _STALLS.is_not_null() & (about.notes.get("layout") != "CABaRet logs")
    impaired = pl.any_horizontal(*IMPAIRMENTS.values()).fill_null(False)
    delivered = pl.when(impaired | ~_NEVER_STARTED).then(impaired)
    return views.with_columns(
        playback_known=known, low_qos=pl.when(known).then(delivered).otherwise(~pl.col("cached"))
    )
