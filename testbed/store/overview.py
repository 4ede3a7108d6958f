"""Totals and look-ups for the researcher. Previews and bots never count as participants."""

from collections.abc import Sequence

import sqlalchemy as sa

from analysis.dataset.schema import RATINGS
from testbed.store.rows import Row
from testbed.store.tables import (
    events,
    offers,
    session_status,
    sessions,
    steps_opened,
    views,
    views_with_offers,
    withdrawn,
)

_IS_PARTICIPANT = sessions.c.kind == "participant"
_STEPS_OPENED = steps_opened.label("views")
_SUMMED = (
    "due_stalls",
    "due_stall_ms",
    "delivered_stalls",
    "delivered_stall_ms",
    "startup_ms",
    "buffering_ms",
)


def session_counts(connection: sa.Connection, abandoned_after_s: int) -> Sequence[Row]:
    """How many sessions there are of each kind, version, arm, status and number of views."""
    status = session_status(abandoned_after_s).label("status")
    return connection.execute(
        sa.select(
            *sessions.c["kind", "version", "arm"],
            status,
            _STEPS_OPENED,
            sa.func.count().label("sessions"),
            sa.func.sum(sessions.c.failures).label("failures"),
            sa.func.max(sessions.c.id).label("latest"),
            sa.func.min(sessions.c.started_at).label("first_at"),
        ).group_by("kind", "version", "arm", "status", "views")
    ).all()


def status_counts(connection: sa.Connection, abandoned_after_s: int) -> dict[str, int]:
    status = session_status(abandoned_after_s).label("status")
    query = sa.select(status, sa.func.count()).where(_IS_PARTICIPANT).group_by("status")
    return {row[0]: row[1] for row in connection.execute(query)}


def view_totals(connection: sa.Connection, version: str, arm: str) -> Row:
    """One scan with no grouping, which SQLite would have to sort for."""
    clicked = views.c.origin == "slate"
    return connection.execute(
        sa.select(
            sa.func.count().label("views"),
            *(sa.func.count(views.c[name]).label(f"{name}_count") for name in RATINGS),
            *(sa.func.avg(views.c[name]).label(name) for name in RATINGS),
            sa.func.avg(sa.cast(views.c.cached, sa.Integer)).filter(clicked).label("hit_ratio"),
            sa.func.count().filter(clicked).label("clicks"),
            *(sa.func.coalesce(sa.func.sum(views.c[name]), 0).label(name) for name in _SUMMED),
            sa.func.count(views.c.cut_short).label("cut_short"),
            sa.func.count(views.c.playback_error).label("broken"),
            sa.func.count().filter(views.c.player_overrides > 0).label("overridden"),
        )
        .join_from(sessions, views)
        .where(_IS_PARTICIPANT, sessions.c.version == version, sessions.c.arm == arm)
        .where(views.c.state != "failed")
    ).one()


def commonest_failures(connection: sa.Connection, version: str, most: int = 10) -> Sequence[Row]:
    """Of videos that were replaced, and of those that broke part-way."""
    error = (
        sa.select(sa.func.min(events.c.detail))
        .where(events.c.session == views.c.session, events.c.view == views.c.number)
        .where(events.c.type == "error")
        .scalar_subquery()
    )
    return connection.execute(
        sa.select(views.c.video, error.label("error"), sa.func.count().label("times"))
        .join_from(views, sessions)
        .where((views.c.state == "failed") | views.c.playback_error.is_not(None))
        .where(_IS_PARTICIPANT, sessions.c.version == version)
        .group_by("video", "error")
        .order_by(sa.desc("times"))
        .limit(most)
    ).all()


def find_participants(
    connection: sa.Connection, key: str, abandoned_after_s: int, most: int = 20
) -> Sequence[Row]:
    """Sessions by their id, recruiter id or completion code."""
    key = key.replace("\0", "").strip()
    return connection.execute(
        sa.select(sessions, session_status(abandoned_after_s).label("status"))
        .where(
            (sessions.c.public_id == key)
            | (sessions.c.recruiter_key == key.casefold())
            | sessions.c.completion_code.in_([key, key.upper()])
        )
        .limit(most)
    ).all()


def views_of(connection: sa.Connection, session: Row) -> Sequence[Row]:
    query = sa.select(views).where(views.c.session == session.id).order_by(views.c.number)
    return connection.execute(query).all()


def work_done(
    connection: sa.Connection, abandoned_after_s: int, session: Row | None = None
) -> Sequence[Row]:
    """How far each participant has come, or one of them, with the view that they have open."""
    is_open_view = (views.c.session == sessions.c.id) & (views.c.state == "open")
    return connection.execute(
        sa.select(
            *sessions.c["recruiter_id", "completion_code", "version", "stage", "step"],
            *sessions.c["started_at", "seen_at", "finished_at"],
            session_status(abandoned_after_s).label("status"),
            _STEPS_OPENED,
            *views.c[*RATINGS, "watched_s", "duration_s", "playback_error"],
            *offers.c["slate", "fallback"],
        )
        .outerjoin_from(sessions, views, is_open_view)
        .outerjoin(offers, views_with_offers)
        .where(_IS_PARTICIPANT if session is None else sessions.c.id == session.id)
        .order_by(sessions.c.id)
    ).all()


def withdrawn_to_pay(connection: sa.Connection) -> Sequence[Row]:
    kept = withdrawn.c["recruiter_id", "completion_code"]
    query = sa.select(*kept).where(sa.or_(*(column.is_not(None) for column in kept)))
    return connection.execute(query.order_by(*kept)).all()


def fallbacks(connection: sa.Connection) -> Sequence[Row]:
    """Views in which a researcher's class or ABR rule was replaced, by version, arm, kind and
    cause. Each group has one of its problems."""
    found: list[Row] = []
    for names in ("fallback", "problem"), ("abr_fallback", "abr_problem"):
        (cause, problem), groups = offers.c[names], sessions.c["version", "arm", "kind"]
        query = (
            sa.select(*groups, cause.label("fallback"), sa.func.count().label("views"))
            .add_columns(sa.func.max(problem).label("problem"))
            .add_columns(sa.literal(cause is offers.c.fallback).label("of_slate"))
            .join_from(offers, sessions)
            .where(cause.is_not(None), problem.is_not(None))
        )
        found += connection.execute(query.group_by(*groups, cause).order_by(*groups, cause))
    return found
