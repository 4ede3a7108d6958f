"""The list of whom to pay. It holds no arm, rating or screening flag, so none can sway it."""

from functools import cache

import polars as pl

from testbed.sessions.joining.pay import reason_to_pay
from testbed.store import overview
from testbed.store.database import Database
from testbed.study.folder import Study
from testbed.study.versions.file import load_record

_STORED = {
    **dict.fromkeys(("recruiter_id", "completion_code", "status"), pl.String),
    **dict.fromkeys(("views", "started_at", "seen_at", "finished_at"), pl.Int64),
}


def payment_list(study: Study, database: Database) -> pl.DataFrame:
    """`pay` is 1 where there is a `reason`: the work was done, or the study stopped them."""
    with database.snapshot() as connection:
        sessions = overview.work_done(connection, study.settings.session.abandoned_after_s)
        withdrawn = overview.withdrawn_to_pay(connection)
    settings = cache(lambda version: load_record(study.versions, version).settings["session"])
    people = [
        {name: getattr(work, name) for name in _STORED}
        | {"reason": reason_to_pay(work, settings(work.version))}
        for work in sessions
    ]
    left = {"status": "withdrawn", "reason": "withdrew after earning it"}
    people += [person._asdict() | left for person in withdrawn]
    ended_at = pl.coalesce("finished_at", "seen_at")
    return pl.DataFrame(people, {**_STORED, "reason": pl.String}).select(
        "recruiter_id",
        "completion_code",
        "status",
        pl.col("reason").is_not_null().alias("pay"),
        "views",
        ((ended_at - pl.col("started_at")) / 60_000).round(1).alias("minutes"),
        pl.col("started_at").cast(pl.Datetime("ms", "UTC")),
        "reason",
    )
