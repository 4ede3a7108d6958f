"""Flags for sessions that may not have been done with care. A flag removes nobody by itself."""

import polars as pl

from analysis.dataset.schema import RATINGS

MIN_WATCH_S = 10
MAX_HIDDEN_SHARE = 0.25
MIN_IDENTICAL_RATINGS = 8

RULES = {
    "short_watch": f"Rated most videos after watching less than {MIN_WATCH_S} s of them "
    "(or less than half, for a short video)",
    "hidden_tab": f"Hid the tab for over {MAX_HIDDEN_SHARE:.0%} of watched plus hidden time",
    "identical_answers": f"Gave {MIN_IDENTICAL_RATINGS} or more ratings, all the same",
    "failed_check": "Failed an attention check",
    "overrode_player": "Sought, changed the speed or switched the video in the player",
}


def with_flags(sessions: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each rule, null where the data cannot tell, and `flagged` for any."""
    given = pl.sum_horizontal(pl.col(RATINGS).is_not_null())
    enough_s = pl.min_horizontal(pl.col("duration_s") / 2, MIN_WATCH_S)
    hidden_s = pl.col("hidden_ms") / 1000
    # The view on which someone left may stay hidden for hours, which says nothing of their care.
    habits = (
        views.lazy()
        .filter(given > 0)
        .group_by("session")
        .agg(
            short=(pl.col("watched_s") < enough_s).mean(),
            hidden_s=hidden_s.mean(),
            watched_s=pl.col("watched_s").mean(),
            ratings=given.sum(),
            lowest=pl.min_horizontal(RATINGS).min(),
            highest=pl.max_horizontal(RATINGS).max(),
        )
    )
    flags = habits.select(
        "session",
        short_watch=pl.col("short") > 0.5,
        hidden_tab=pl.col("hidden_s")
        > MAX_HIDDEN_SHARE * (pl.col("hidden_s") + pl.col("watched_s")),
        identical_answers=(pl.col("ratings") >= MIN_IDENTICAL_RATINGS)
        & (pl.col("lowest") == pl.col("highest")),
    ).collect()
    overrides = views.group_by("session").agg(overrode_player=pl.max("player_overrides") > 0)
    return (
        sessions.join(flags, on="session", how="left", maintain_order="left")
        .join(overrides, on="session", how="left", maintain_order="left")
        .with_columns(failed_check=pl.col("failed_checks") > 0)
        .with_columns(flagged=pl.any_horizontal(list(RULES)).fill_null(False))
    )
