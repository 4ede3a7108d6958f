"""Removes from SQLite's files every trace of rows that were deleted.

Deleting is not enough, even with secure_delete. The log keeps old pages until it is emptied, and
a page keeps copies of rows that once moved off it. So the file is rebuilt, and the log emptied.
"""

import threading
import time
from contextlib import suppress

import sqlalchemy as sa

from testbed.store import counters
from testbed.store.sqlite_writer import SqliteWriter

# The withdrawals that have been cleared up after. It lags if a process ended before it could.
_SCRUBBED = "scrubbed"
_READER_WAIT_MS = 200
_RETRY_S = 1
# Writers wait for a rebuild, so a run of withdrawals may take only so much of their time.
_REST_PER_REBUILD = 10
_UNNOTICED_S = 0.25


class Scrubber:
    def __init__(self, engine: sa.Engine, writer: SqliteWriter) -> None:
        self._engine, self._writer = engine, writer
        self._stopped = threading.Event()
        self._retrying: threading.Thread | None = None
        self._rests_until = 0.0

    def scrub(self) -> bool:
        """Whether it is done. If a reader is in the way, it is tried again until it succeeds."""
        if self._attempt():
            return True
        if not (self._retrying and self._retrying.is_alive()):
            self._retrying = threading.Thread(target=self._retry, daemon=True)
            self._retrying.start()
        return False

    def catch_up(self) -> bool:
        """Scrub if any process has left that undone, and say whether nothing is owed."""
        with self._engine.connect() as connection:
            withdrawn, scrubbed = (
                counters.read(connection, name) for name in (counters.WITHDRAWN, _SCRUBBED)
            )
        return withdrawn <= scrubbed or self.scrub()

    def stop(self) -> None:
        self._stopped.set()
        if self._retrying:
            self._retrying.join()

    def _retry(self) -> None:
        while not (self._stopped.wait(_RETRY_S) or self._attempt()):
            pass

    def _attempt(self) -> bool:
        if time.monotonic() < self._rests_until:
            return False
        # A full disk must not make a withdrawal that is stored look like one that failed.
        with suppress(sa.exc.OperationalError):
            with self._writer.alone() as connection:
                withdrawn = counters.read(connection, counters.WITHDRAWN)
                if not _empty_log(connection):
                    return False
                started = time.monotonic()
                connection.exec_driver_sql("VACUUM")
                if (took_s := time.monotonic() - started) > _UNNOTICED_S:
                    self._rests_until = time.monotonic() + _REST_PER_REBUILD * took_s
                if not _empty_log(connection):
                    return False
            with self._writer.write() as connection:
                counters.put(connection, _SCRUBBED, withdrawn)
            return True
        return False


def _empty_log(connection: sa.Connection) -> bool:
    """Writers queue meanwhile, so a reader of an earlier moment gets only a moment to finish."""
    usual_ms = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
    connection.exec_driver_sql(f"PRAGMA busy_timeout={_READER_WAIT_MS}")
    try:
        is_busy, *_ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={usual_ms}")
    return not is_busy
