"""The tables. Times are milliseconds since 1970. A change here needs a migration."""

import time
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _required(name: str, kind: Any) -> sa.Column:
    return sa.Column(name, kind, nullable=False)


def _count(name: str, kind: Any = sa.BigInteger) -> sa.Column:
    return sa.Column(name, kind, nullable=False, server_default="0")


def _key(*names: str) -> list[sa.Column]:
    """The session that owns the row, and the integers that tell its rows apart."""
    owner = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    return [
        sa.Column("session", sa.Integer, owner, primary_key=True),
        *(sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in names),
    ]


sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    # The token is in the participant's cookie; only public_id may appear in a dataset.
    sa.Column("token", sa.Text, nullable=False, unique=True),
    sa.Column("public_id", sa.Text, nullable=False, unique=True),
    sa.Column("recruiter_id", sa.Text, unique=True),
    # The id without letter case, by which a returning recruit is known.
    sa.Column("recruiter_key", sa.Text, index=True),
    _required("version", sa.Text),
    _required("arm", sa.Text),
    _required("kind", sa.Text),
    _required("seed", sa.BigInteger),
    _required("language", sa.Text),
    _required("device", sa.Text),
    sa.Column("region", sa.Text),
    sa.Column("network", sa.Integer),
    _required("stage", sa.Text),
    # The step being watched or chosen for, and the number of the last view that was opened.
    _required("step", sa.Integer),
    _count("last_view", sa.Integer),
    _count("failures", sa.Integer),
    _count("failed_checks", sa.Integer),
    _count("events_sent"),
    sa.Column("completion_code", sa.Text),
    _required("started_at", sa.BigInteger),
    _required("seen_at", sa.BigInteger),
    sa.Column("finished_at", sa.BigInteger),
)

# `number` counts every video opened, and so runs ahead of `step` once one has failed.
views = sa.Table(
    "views",
    metadata,
    *_key("number"),
    _required("step", sa.Integer),
    _required("video", sa.Integer),
    _required("cached", sa.Boolean),
    _required("origin", sa.Text),
    sa.Column("position", sa.Integer),
    sa.Column("nudged", sa.Boolean),
    sa.Column("relevance", sa.Double),
    sa.Column("probability", sa.Double),
    _required("state", sa.Text),
    sa.Column("clicked_position", sa.Integer),
    sa.Column("interest", sa.Integer),
    sa.Column("qos", sa.Integer),
    sa.Column("qor", sa.Integer),
    sa.Column("qoe", sa.Integer),
    sa.Column("comment", sa.Text),
    sa.Column("duration_s", sa.Double),
    sa.Column("height_px", sa.Integer),
    _count("watched_s", sa.Double),
    _count("hidden_ms"),
    sa.Column("startup_ms", sa.BigInteger),
    _count("buffering_ms"),
    _count("delivered_stalls", sa.Integer),
    _count("delivered_stall_ms"),
    # The plan's stalls within the content that was played.
    _count("due_stalls", sa.Integer),
    _count("due_stall_ms"),
    # Over the content that was played, where the plan switches quality.
    sa.Column("delivered_height_px", sa.Double),
    sa.Column("delivered_kbps", sa.Double),
    sa.Column("delivered_switches", sa.Integer),
    sa.Column("due_switches", sa.Integer),
    sa.Column("cut_short", sa.Text),
    sa.Column("player_overrides", sa.Integer),
    sa.Column("playback_error", sa.Text),
    _required("opened_at", sa.BigInteger),
    sa.Column("closed_at", sa.BigInteger),
    sqlite_with_rowid=False,
)

# A view's slate and playback plan, as JSON. They lie apart so that scans of views stay quick.
# `fallback` says why the slate is the baseline in place of a class's, and `problem` says more. The
# last two say the same of a researcher's ABR rule.
_FELL_BACK, _ABR_FAILED = sa.text("fallback IS NOT NULL"), sa.text("abr_problem IS NOT NULL")
offers = sa.Table(
    "offers",
    metadata,
    *_key("number"),
    _required("slate", sa.Text),
    sa.Column("plan", sa.Text),
    sa.Column("fallback", sa.Text),
    sa.Column("problem", sa.Text),
    sa.Column("abr_fallback", sa.Text),
    sa.Column("abr_problem", sa.Text),
    sa.Index(
        "ix_offers_abr", "abr_fallback", sqlite_where=_ABR_FAILED, postgresql_where=_ABR_FAILED
    ),
    sa.Index(
        "ix_offers_fallback", "fallback", sqlite_where=_FELL_BACK, postgresql_where=_FELL_BACK
    ),
)

# Each finished view of an arm with a class, as JSON. A learner hears them in order of `place`.
feedback = sa.Table(
    "feedback",
    metadata,
    *_key("number"),
    sa.Column("learner", sa.Text),
    sa.Column("place", sa.BigInteger),
    _required("view", sa.Text),
    sa.Index("ix_feedback_learner", "learner", "place"),
)

events = sa.Table(
    "events",
    metadata,
    *_key("view", "page", "number"),
    _required("type", sa.Text),
    _required("time_ms", sa.BigInteger),
    sa.Column("position_s", sa.Double),
    sa.Column("duration_ms", sa.BigInteger),
    sa.Column("planned_position_s", sa.Double),
    sa.Column("planned_ms", sa.Integer),
    sa.Column("detail", sa.Text),
    sa.Column("stars", sa.Integer),
    sa.Column("height_px", sa.Integer),
    _required("received_at", sa.BigInteger),
    sqlite_with_rowid=False,
)

answers = sa.Table(
    "answers",
    metadata,
    *_key(),
    sa.Column("question", sa.Text, primary_key=True),
    sa.Column("answer", sa.Text),
    sa.Column("passed", sa.Boolean),
    sa.Column("text", sa.Text),
)

# Its rows have no order of their own, which could link them to the counts by arm.
withdrawn = sa.Table(
    "withdrawn",
    metadata,
    sa.Column("token", sa.Text, primary_key=True),
    sa.Column("recruiter_hash", sa.Text, index=True),
    # These two are kept only for someone who is to be paid.
    sa.Column("recruiter_id", sa.Text),
    sa.Column("completion_code", sa.Text),
    sqlite_with_rowid=False,
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("value", sa.BigInteger),
    sa.Column("expires_at", sa.BigInteger),
)

# A session's rows in the dataset: every video that it opened, less those that failed.
steps_opened = sessions.c.last_view - sessions.c.failures
views_with_offers = (offers.c.session == views.c.session) & (offers.c.number == views.c.number)


def session_status(abandoned_after_s: int) -> sa.ColumnElement[str]:
    """completed, open, technical or abandoned, as of now."""
    stage, last = sessions.c.stage, views.alias()
    has_broken = sa.exists().where(
        last.c.session == sessions.c.id,
        last.c.number == sessions.c.last_view,
        last.c.playback_error.is_not(None),
    )
    return sa.case(
        (stage == "done", "completed"),
        (stage == "stranded", "technical"),
        (sessions.c.seen_at > now_ms() - 1000 * abandoned_after_s, "open"),
        (stage.in_(["choose", "unavailable"]) & (sessions.c.failures > 0), "technical"),
        ((stage == "watch") & has_broken, "technical"),
        else_="abandoned",
    )
