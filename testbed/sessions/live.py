"""A study as one server process holds it: its database and its versions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from testbed.sessions.classes.messages import ERROR, Reply, Request
from testbed.sessions.classes.process import ClassProcess
from testbed.sessions.errors import NoSession, Refused
from testbed.sessions.keys import derived_key
from testbed.sessions.views.events import MAX_EVENTS_PER_VIEW
from testbed.store import counters, rows
from testbed.store.database import Database
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from testbed.study.versions.version import Version

VERSIONS_HELD = 8
# gunicorn replaces a worker that takes twice this long to start.
CLASSES_WAIT_S = 60
LONGEST_PROBLEM = 500


class Visit(NamedTuple):
    """A session inside a transaction, with the version that it started on.

    What is put in `afterwards` is called once the transaction has ended.
    """

    connection: sa.Connection
    session: rows.Row
    version: Version
    study: Study
    afterwards: list[Callable[["LiveStudy"], None]]

    def update(self, **values: Any) -> None:
        rows.update_session(self.connection, self.session, **values)


class LiveStudy:
    def __init__(self, study: Study, current: Version, database: Database) -> None:
        self.study, self.current, self.database = study, current, database
        self.secret = study.secret()
        self._load = lru_cache(VERSIONS_HELD)(load_version)
        self._processes: dict[tuple[str, str], ClassProcess] = {}
        self._starting = threading.Lock()

    def version(self, version_id: str) -> Version:
        is_current = version_id == self.current.id
        return self.current if is_current else self._load(self.study.versions, version_id)

    @contextmanager
    def reading(self, token: str) -> Iterator[Visit]:
        with self.database.read() as connection:
            yield (visit := self._visit(connection, rows.find_session(connection, token)))
        for call in visit.afterwards:
            call(self)

    @contextmanager
    def writing(self, token: str, events_sent: int = 0) -> Iterator[Visit]:
        with self.database.write() as connection:
            visit = self._visit(connection, rows.lock_session(connection, token, events_sent))
            limit = MAX_EVENTS_PER_VIEW * max(visit.session.last_view, 1)
            if visit.session.events_sent > limit:
                raise Refused(status=413)
            yield visit
        for call in visit.afterwards:
            call(self)

    def class_process(self, version_id: str, arm: str) -> ClassProcess:
        """This worker's own. It starts when it is first wanted."""
        with self._starting:
            if (version_id, arm) not in self._processes:
                stays = version_id == self.current.id
                started = ClassProcess(self.study, version_id, arm, stays)
                self._processes[version_id, arm] = started
            return self._processes[version_id, arm]

    def ask_own_code(self, session: rows.Row, request: Request) -> Reply:
        try:
            reply = self.class_process(session.version, session.arm).ask(request)
        except OSError as error:
            reply = Reply(None, ERROR, f"Its process could not be started: {error}")
        return reply._replace(problem=reply.problem and _storable(reply.problem))

    def start_classes(self) -> None:
        """Before the first participant comes."""
        settings = self.current.settings
        arms = [n for n, arm in settings.arms.items() if arm.is_class or settings.own_rule_in(n)]
        for process in [self.class_process(self.current.id, arm) for arm in arms]:
            process.wait_until_ready(CLASSES_WAIT_S / len(arms))

    def stop_classes(self) -> None:
        while self._processes:
            self._processes.popitem()[1].stop()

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
        return Visit(connection, session, self.version(session.version), self.study, [])


def _storable(problem: str) -> str:
    """PostgreSQL holds no NUL, and no database holds half of a surrogate pair."""
    return problem[:LONGEST_PROBLEM].replace("\0", "").encode(errors="replace").decode()
