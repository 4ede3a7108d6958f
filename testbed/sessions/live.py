"""A study as one server process holds it: its database and its versions."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from testbed.sessions.errors import NoSession, Refused
from testbed.sessions.keys import derived_key
from testbed.sessions.views.events import MAX_EVENTS_PER_VIEW
from testbed.store import counters, rows
from testbed.store.database import Database
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from testbed.study.versions.version import Version

VERSIONS_HELD = 8


class Visit(NamedTuple):
    """A session inside a transaction, with the version that it started on."""

    connection: sa.Connection
    session: rows.Row
    version: Version
    study: Study

    def update(self, **values: Any) -> None:
        rows.update_session(self.connection, self.session, **values)


class LiveStudy:
    def __init__(self, study: Study, current: Version, database: Database) -> None:
        self.study, self.current, self.database = study, current, database
        self.secret = study.secret()
        self._load = lru_cache(VERSIONS_HELD)(load_version)

    def version(self, version_id: str) -> Version:
        is_current = version_id == self.current.id
        return self.current if is_current else self._load(self.study.versions, version_id)

    @contextmanager
    def reading(self, token: str) -> Iterator[Visit]:
        with self.database.read() as connection:
            yield self._visit(connection, rows.find_session(connection, token))

    @contextmanager
    def writing(self, token: str, events_sent: int = 0) -> Iterator[Visit]:
        with self.database.write() as connection:
            visit = self._visit(connection, rows.lock_session(connection, token, events_sent))
            limit = MAX_EVENTS_PER_VIEW * max(visit.session.last_view, 1)
            if visit.session.events_sent > limit:
                raise Refused(status=413)
            yield visit

    def count_try(
        self, connection: sa.Connection, action: str, address: str, lasts_s: int, amount: int = 1
    ) -> int:
        """Count an action by a client's address, and return how many there have been lately.

        Only 16 bits of a keyed hash are kept, which tens of thousands of addresses share.
        """
        bucket = derived_key(self.secret, address)[:4]
        return counters.add(connection, f"{action} {bucket}", amount, lasts_s)

    def _visit(self, connection: sa.Connection, session: rows.Row | None) -> Visit:
        if session is None:
            raise NoSession
        return Visit(connection, session, self.version(session.version), self.study)
