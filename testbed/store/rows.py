"""The reads and writes of one session. Statements are built once, since that is costly."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from testbed.store.tables import (
    answers,
    events,
    now_ms,
    offers,
    sessions,
    views,
    views_with_offers,
    withdrawn,
)

Row = sa.Row[*tuple[Any, ...]]
_IS_SESSION = sessions.c.token == sa.bindparam("of_token")
_IS_VIEW = (views.c.session == sa.bindparam("of_session")) & (
    views.c.number == sa.bindparam("of_view")
)

_FIND = sa.select(sessions).where(_IS_SESSION)
_FIND_RECRUIT = (
    sa.select(sessions)
    .where(sessions.c.recruiter_key == sa.bindparam("key"))
    .order_by(sessions.c.recruiter_id != sa.bindparam("spelled"), sessions.c.id)
)
_LOCK = (
    sessions.update()
    .where(_IS_SESSION)
    .values(seen_at=sa.bindparam("now"), events_sent=sessions.c.events_sent + sa.bindparam("sent"))
)
_UPDATE_SESSION = sessions.update().where(_IS_SESSION)
_VIEW = (
    sa.select(views, *offers.c["slate", "plan", "fallback", "abr_fallback"])
    .join(offers, views_with_offers)
    .where(_IS_VIEW)
)
_REPLACE_OFFER = {
    column: offers.update().where(
        offers.c.session == sa.bindparam("of_session"),
        offers.c.number == sa.bindparam("of_view"),
        offers.c[column] == sa.bindparam("of_fallback"),
    )
    for column in ("fallback", "abr_fallback")
}
_ANSWERS = sa.select(answers.c.question, sa.func.coalesce(answers.c.answer, answers.c.text)).where(
    answers.c.session == sa.bindparam("of_session")
)
_HISTORY = (
    sa.select(*views.c["number", "video", "state", "relevance", "interest"])
    .where(views.c.session == sa.bindparam("of_session"))
    .order_by(views.c.number)
)
_UPDATE_VIEW = views.update().where(_IS_VIEW)
_NEW_SESSION, _NEW_VIEW, _NEW_OFFER = sessions.insert(), views.insert(), offers.insert()
_NEW_EVENT = events.insert()
_EVENTS = sa.select(events).where(
    events.c.session == sa.bindparam("of_session"), events.c.view == sa.bindparam("of_view")
)


def find_session(connection: sa.Connection, token: str) -> Row | None:
    return connection.execute(_FIND, {"of_token": token}).first()


def find_recruit(connection: sa.Connection, recruiter_id: str) -> Row | None:
    """In any letter case. Of two sessions that differ only in that, the exact match comes first."""
    values = {"key": recruiter_id.casefold(), "spelled": recruiter_id}
    return connection.execute(_FIND_RECRUIT, values).first()


def find_withdrawn(connection: sa.Connection, **values: str) -> Row | None:
    return connection.execute(sa.select(withdrawn).filter_by(**values)).first()


def insert_withdrawn(connection: sa.Connection, **values: Any) -> None:
    connection.execute(withdrawn.insert(), values)


def lock_session(connection: sa.Connection, token: str, events_sent: int = 0) -> Row | None:
    """Mark the session as active, and hold it against other writers until the commit."""
    # RETURNING would save a statement, but the SQLite of RHEL 9 and its kin lacks it.
    connection.execute(_LOCK, {"of_token": token, "now": now_ms(), "sent": events_sent})
    return find_session(connection, token)


def insert_session(connection: sa.Connection, recruiter_id: str | None, **values: Any) -> None:
    key = recruiter_id and recruiter_id.casefold()
    connection.execute(_NEW_SESSION, {"recruiter_id": recruiter_id, "recruiter_key": key, **values})


def update_session(connection: sa.Connection, session: Row, **values: Any) -> None:
    connection.execute(_UPDATE_SESSION, {"of_token": session.token, **values})


def delete_session(connection: sa.Connection, session: Row) -> None:
    connection.execute(sessions.delete().where(sessions.c.id == session.id))


def find_view(connection: sa.Connection, session: Row, number: int) -> Row:
    return connection.execute(_VIEW, {"of_session": session.id, "of_view": number}).one()


def history(connection: sa.Connection, session: Row) -> Sequence[Row]:
    return connection.execute(_HISTORY, {"of_session": session.id}).all()


def insert_view(
    connection: sa.Connection, session: Row, number: int, offer: dict[str, Any], **values: Any
) -> None:
    key = {"session": session.id, "number": number}
    connection.execute(_NEW_VIEW, key | values)
    connection.execute(_NEW_OFFER, key | offer)


def update_view(connection: sa.Connection, view: Row, **values: Any) -> None:
    connection.execute(_UPDATE_VIEW, {"of_session": view.session, "of_view": view.number, **values})


def update_plan(connection: sa.Connection, view: Row, plan: str) -> None:
    is_offer = (offers.c.session == view.session) & (offers.c.number == view.number)
    connection.execute(offers.update().where(is_offer).values(plan=plan))


def replace_offer(
    connection: sa.Connection, session: Row, number: int, only_if: tuple[str, str], **values: Any
) -> None:
    """Nothing changes unless the column that `only_if` names still has its value."""
    offer = {"of_session": session.id, "of_view": number, "of_fallback": only_if[1]}
    connection.execute(_REPLACE_OFFER[only_if[0]], offer | values)


def events_of(connection: sa.Connection, view: Row) -> list[dict[str, Any]]:
    result = connection.execute(_EVENTS, {"of_session": view.session, "of_view": view.number})
    names = tuple(result.keys())
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def insert_events(connection: sa.Connection, view: Row, new: list[dict[str, Any]]) -> None:
    owner = {"session": view.session, "view": view.number, "received_at": now_ms()}
    connection.execute(_NEW_EVENT, [event | owner for event in new])


def answers_of(connection: sa.Connection, session: Row) -> dict[str, str | None]:
    found = connection.execute(_ANSWERS, {"of_session": session.id})
    return dict(sorted(map(tuple, found)))


def insert_answers(connection: sa.Connection, session: Row, given: list[dict[str, Any]]) -> None:
    if given:
        connection.execute(answers.insert(), [{"session": session.id, **row} for row in given])
