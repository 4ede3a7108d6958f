"""The list of whom to pay. It holds no arm, rating or screening flag, so none can sway it."""

import polars as pl

from testbed.store import overview
from testbed.store.database import Database

_SCHEMA = {
    **dict.fromkeys(("recruiter_id", "completion_code", "status"), pl.String),
    **dict.fromkeys(("views", "started_at", "seen_at", "finished_at"), pl.Int64),
}


def payment_list(database: Database, abandoned_after_s: int) -> pl.DataFrame:
    """`pay` is 1 for all who finished, or whom the study's own videos failed."""
    with database.read() as connection:
        rows = overview.payable(connection, abandoned_after_s)
    ended_at = pl.coalesce("finished_at", "seen_at")
    return pl.DataFrame([tuple(row) for row in rows], _SCHEMA, orient="row").select(
        "recruiter_id",
        "completion_code",
        "status",
        pl.col("status").is_in(["completed", "technical"]).alias("pay"),
        "views",
        ((ended_at - pl.col("started_at")) / 60_000).round(1).alias("minutes"),
        pl.col("started_at").cast(pl.Datetime("ms", "UTC")),
    )
