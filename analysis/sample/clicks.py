"""Pairs each view with the slate that it was chosen from, and fills in what a dataset left out."""

import polars as pl

from analysis.dataset.reader import Dataset

ESTIMATES = ("estimated_qos", "estimated_interest", "score")
# A slate's cached and nudged positions are kept as the bits of one integer.
MAX_ORDERED_SLATE = 62
_VIEW = ["session_id", "step"]


def with_slates(dataset: Dataset, views: pl.DataFrame) -> pl.DataFrame:
    """Add each view's own slate (`shown_*`), and the one before it (`from_*`)."""
    shown = dataset.scan("recommendations")
    bit = pl.lit(2, pl.Int64).pow(pl.col("position").clip(1, MAX_ORDERED_SLATE) - 1)
    slates = shown.group_by(_VIEW).agg(
        size=pl.len(),
        cached=pl.col("cached").sum(),
        cached_bits=(bit * pl.col("cached").cast(pl.Int64)).sum(),
        nudged_bits=(bit * pl.col("nudged").cast(pl.Int64)).sum(),
        cached_known=pl.col("cached").count(),
        nudged_known=pl.col("nudged").count(),
        last=pl.col("position").max(),
        estimates=pl.any_horizontal(pl.col(ESTIMATES).is_not_null()).sum(),
    )
    size = pl.col("size")
    ordered = (pl.col("last") == size) & (size <= MAX_ORDERED_SLATE)
    summary = slates.select(
        *_VIEW,
        "size",
        "estimates",
        cached=pl.when(pl.col("cached_known") == size).then("cached"),
        cached_bits=pl.when(ordered, pl.col("cached_known") == size).then("cached_bits"),
        nudged_bits=pl.when(ordered, pl.col("nudged_known") == size).then("nudged_bits"),
    ).collect(engine="streaming")
    own = summary.select(*_VIEW, shown_size="size", shown_cached="cached")
    before = summary.select(
        "session_id", pl.col("step") + 1, pl.exclude(_VIEW).name.prefix("from_")
    )
    views = views.join(own, on=_VIEW, how="left").join(before, on=_VIEW, how="left")
    return _with_chosen_items(shown, views)


def _with_chosen_items(shown: pl.LazyFrame, views: pl.DataFrame) -> pl.DataFrame:
    """Look up each video in the slate before it, if its place or its estimates are needed."""
    on_slate = views.filter(pl.col("from_size").is_not_null()).select(
        "origin", "position", "from_estimates"
    )
    unplaced = on_slate["origin"].has_nulls() or on_slate["position"].count() == 0
    if on_slate.is_empty() or not (unplaced or on_slate["from_estimates"].sum()):
        shown = pl.LazyFrame(schema=shown.collect_schema())
    key = [*_VIEW, "video_id"]
    chosen = (
        shown.select("session_id", pl.col("step") + 1, "video_id", *ESTIMATES, place="position")
        .join(views.lazy().select(key), on=key, how="semi")
        .collect(engine="streaming")
        .sort("place")
        .unique(key, keep="first")
        .with_columns(listed=True)
    )
    step = pl.col("step")
    origin = (
        pl.when(step == 1)
        .then(pl.lit("trending"))
        .when(pl.col("from_size").is_not_null() & pl.col("listed").is_null())
        .then(pl.lit("fresh"))
        .when(step > 1)
        .then(pl.lit("slate"))
    )
    return (
        views.join(chosen, on=key, how="left")
        .with_columns(
            origin=pl.coalesce("origin", origin), position=pl.coalesce("position", "place")
        )
        .drop("place", "listed", "from_estimates")
    )
