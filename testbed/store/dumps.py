"""Whole tables for an export, in chunks of flat memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from analysis.dataset.schema import CUT_SHORT
from testbed.store.tables import (
    answers,
    events,
    offers,
    session_status,
    sessions,
    steps_opened,
    views,
    views_with_offers,
)

CHUNK_CELLS = 80_000
_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean}
_SESSION_ID = sessions.c.public_id.label("session_id")


def versions_used(connection: sa.Connection, include_test: bool) -> list[str]:
    """In the order in which they were first used."""
    query = sa.select(sessions.c.version).where(_counted(include_test)).group_by(sessions.c.version)
    return list(connection.scalars(query.order_by(sa.func.min(sessions.c.id))))


def count_tests(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(~_counted(False))).scalar_one()


def _counted(include_test: bool) -> sa.ColumnElement[bool]:
    return sa.true() if include_test else sessions.c.kind == "participant"


def _is_last_report() -> sa.ColumnElement[bool]:
    """A planned wait that was interrupted and then went on has one row: that of its full length."""
    later = events.alias()
    goes_on = sa.exists().where(
        *(later.c[name] == events.c[name] for name in ("session", "view", "type")),
        later.c.planned_position_s.is_not_distinct_from(events.c.planned_position_s),
        later.c.detail.is_(None)
        | (sa.tuple_(*later.c["page", "number"]) > sa.tuple_(*events.c["page", "number"])),
    )
    return events.c.detail.is_distinct_from(CUT_SHORT) | (events.c.type == "buffering") | ~goes_on


@dataclass(frozen=True)
class Dump:
    """The rows of one version's sessions, in the order of arrival."""

    connection: sa.Connection
    version: str
    include_test: bool
    abandoned_after_s: int

    def sessions(self) -> Iterator[pl.DataFrame]:
        return self._chunks(
            sa.select(
                _SESSION_ID,
                *sessions.c["arm", "version", "kind", "region", "network", "language", "device"],
                *sessions.c["failed_checks", "started_at", "recruiter_id", "seed"],
                session_status(self.abandoned_after_s).label("status"),
                steps_opened.label("views"),
                sessions.c.failures.label("technical_failures"),
                sa.func.coalesce(sessions.c.finished_at, sessions.c.seen_at).label("ended_at"),
            ).order_by(sessions.c.id)
        )

    def views(self) -> Iterator[pl.DataFrame]:
        status = session_status(self.abandoned_after_s)
        outcome = sa.case(
            (views.c.state == "open", status),
            (views.c.clicked_position.is_(None), "completed"),
            (views.c.step < steps_opened, "continued"),
            else_="technical",
        )
        query = (
            sa.select(_SESSION_ID, *sessions.c["arm", "region"], outcome.label("outcome"))
            .add_columns(views, *offers.c["slate", "plan", "fallback", "abr_fallback"])
            .join_from(sessions, views)
            .join(offers, views_with_offers)
            .where(views.c.state != "failed")
        )
        return self._chunks(query.order_by(sessions.c.id, views.c.number))

    def events(self) -> Iterator[pl.DataFrame]:
        own = [column for column in events.c if column.name not in ("session", "view")]
        query = (
            sa.select(_SESSION_ID, *views.c["step", "video"], *own)
            .join_from(sessions, views)
            .join(events, (events.c.session == views.c.session) & (events.c.view == views.c.number))
            .where(_is_last_report())
        )
        order = (views.c.number, events.c.received_at, events.c.page, events.c.number)
        return self._chunks(query.order_by(sessions.c.id, *order))

    def answers(self) -> Iterator[pl.DataFrame]:
        query = sa.select(_SESSION_ID, *answers.c["question", "answer", "passed", "text"])
        query = query.join_from(sessions, answers)
        return self._chunks(query.order_by(sessions.c.id, answers.c.question))

    def _chunks(self, query: sa.Select) -> Iterator[pl.DataFrame]:
        query = query.where(sessions.c.version == self.version, _counted(self.include_test))
        schema = {column.name: _TYPES[column.type.python_type] for column in query.selected_columns}
        result = self.connection.execute(
            query, execution_options={"yield_per": CHUNK_CELLS // len(schema)}
        )
        for rows in result.partitions():
            yield pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
