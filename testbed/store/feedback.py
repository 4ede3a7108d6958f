"""The finished views that a policy class learns from, each learner's in one fixed order."""

import json

import sqlalchemy as sa

from recommender.batch.views import View
from testbed.store import counters
from testbed.store.rows import Row
from testbed.store.tables import feedback

READ_AT_ONCE = 1000
_NEW = feedback.insert()
_HISTORY = (
    sa.select(feedback.c.view)
    .where(feedback.c.session == sa.bindparam("of_session"))
    .order_by(feedback.c.number)
)
_SINCE = (
    sa.select(feedback.c.place, feedback.c.view)
    .where(feedback.c.learner == sa.bindparam("name"), feedback.c.place > sa.bindparam("heard"))
    .order_by(feedback.c.place)
    .limit(READ_AT_ONCE)
)


def learner_name(version: str, arm: str, kind: str) -> str:
    return f"{version} {kind} {arm}"


def store(
    connection: sa.Connection, session: Row, number: int, view: View, learner: str | None
) -> int | None:
    """Return its place among the learner's."""
    # The counter stays locked until the commit, so places become visible in their order.
    place = counters.add(connection, f"feedback {learner}") if learner else None
    values = {"learner": learner, "place": place, "view": json.dumps(view._asdict())}
    connection.execute(_NEW, {"session": session.id, "number": number, **values})
    return place


def history(connection: sa.Connection, session: Row) -> tuple[View, ...]:
    return tuple(map(_load, connection.scalars(_HISTORY, {"of_session": session.id})))


def since(connection: sa.Connection, learner: str, place: int) -> list[tuple[int, View]]:
    found = connection.execute(_SINCE, {"name": learner, "heard": place})
    return [(later, _load(text)) for later, text in found]


def count_erasure(connection: sa.Connection, session: Row) -> None:
    """Before a session is deleted: whatever learnt from it must start again without it."""
    taught = sa.select(feedback.c.learner).where(feedback.c.session == session.id).limit(1)
    if learner := connection.scalar(taught):
        counters.add(connection, f"erasures {learner}")
        # A place is left empty, so a view that follows the last one heard shows no erasure.
        counters.add(connection, f"feedback {learner}")


def erasures(connection: sa.Connection, learner: str) -> int:
    return counters.read(connection, f"erasures {learner}")


def _load(text: str) -> View:
    fields = json.loads(text)
    return View(**fields | {"slate": tuple(fields["slate"])})
