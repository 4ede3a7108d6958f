"""The reads and writes of one session. Statements are built once, since that is costly."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from testbed.store.tables import answers, events, now_ms, offers, sessions, views, views_with_offers

Row = sa.Row[*tuple[Any, ...]]
_IS_SESSION = sessions.c.token == sa.bindparam("of_token")
_IS_VIEW = (views.c.session == sa.bindparam("of_session")) & (
    views.c.number == sa.bindparam("of_view")
)

_FIND = sa.select(sessions).where(_IS_SESSION)
_FIND_RECRUIT = sa.select(sessions).where(sessions.c.recruiter_id == sa.bindparam("recruiter_id"))
_LOCK = (
    sessions.update()
    .where(_IS_SESSION)
    .values(seen_at=sa.bindparam("now"), events_sent=sessions.c.events_sent + sa.bindparam("sent"))
    .returning(sessions)
)
_UPDATE_SESSION = sessions.update().where(_IS_SESSION)
_VIEW = (
    sa.select(views, offers.c.slate, offers.c.plan).join(offers, views_with_offers).where(_IS_VIEW)
)
_HISTORY = (
    sa.select(*views.c["number", "video", "state", "relevance", "interest"])
    .where(views.c.session == sa.bindparam("of_session"))
    .order_by(views.c.number)
)
_UPDATE_VIEW = views.update().where(_IS_VIEW)
_NEW_SESSION, _NEW_VIEW, _NEW_OFFER = sessions.insert(), views.insert(), offers.insert()
_NEW_EVENT = events.insert()
_STORED_EVENTS = sa.select(events.c.page, events.c.number).where(
    events.c.session == sa.bindparam("of_session"),
    events.c.view == sa.bindparam("of_view"),
    events.c.number >= sa.bindparam("first"),
)


def find_session(connection: sa.Connection, token: str) -> Row | None:
    return connection.execute(_FIND, {"of_token": token}).first()


def find_recruit(connection: sa.Connection, recruiter_id: str) -> Row | None:
    return connection.execute(_FIND_RECRUIT, {"recruiter_id": recruiter_id}).first()


def lock_session(connection: sa.Connection, token: str, events_sent: int = 0) -> Row | None:
    """Mark the session as active, and hold it against other writers until the commit."""
    values = {"of_token": token, "now": now_ms(), "sent": events_sent}
    return connection.execute(_LOCK, values).first()


def insert_session(connection: sa.Connection, **values: Any) -> None:
    connection.execute(_NEW_SESSION, values)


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


def insert_new_events(
    connection: sa.Connection, view: Row, batch: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Store the events that are not there yet, and return them. The session must be locked."""
    if not batch:
        return []
    first = min(event["number"] for event in batch)
    place = {"of_session": view.session, "of_view": view.number, "first": first}
    stored = {tuple(key) for key in connection.execute(_STORED_EVENTS, place)}
    unique = {(event["page"], event["number"]): event for event in batch}
    new = [event for key, event in unique.items() if key not in stored]
    if new:
        owner = {"session": view.session, "view": view.number, "received_at": now_ms()}
        connection.execute(_NEW_EVENT, [event | owner for event in new])
    return new


def insert_answers(connection: sa.Connection, session: Row, given: list[dict[str, Any]]) -> None:
    if given:
        connection.execute(answers.insert(), [{"session": session.id, **row} for row in given])
