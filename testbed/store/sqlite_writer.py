"""Writes to SQLite: one at a time, and sharing a commit when several are waiting."""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

# Other processes wait while a batch is open, so it must end.
MAX_BATCH = 16


@dataclass
class _Batch:
    connection: sa.Connection
    held: ExitStack
    writes: int = 0
    committed: Future[None] = field(default_factory=Future)


class SqliteWriter:
    """No write returns before the commit that holds it is on disk, and one that fails undoes only
    itself. A disk may take 10 ms over a commit, which would otherwise cap the whole site."""

    def __init__(self, engine: sa.Engine, file: Path) -> None:
        self._engine, self._file, self._lock_file = engine, file, Path(f"{file}-lock")
        self._opened: os.stat_result | None = None
        sa.event.listen(engine, "connect", self._note_the_file)
        self._turn, self._waiting = threading.Lock(), deque[None]()
        self._batch: _Batch | None = None

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        self._waiting.append(None)
        with self._turn:
            self._waiting.pop()
            batch = self._batch = self._batch or self._begin()
            sqlite = batch.connection.connection
            try:
                sqlite.execute("SAVEPOINT one_write")
                yield batch.connection
            except BaseException:
                if sqlite.in_transaction:
                    sqlite.execute("ROLLBACK TO one_write")
                raise
            finally:
                batch.writes += 1
                if not (self._waiting and batch.writes < MAX_BATCH and sqlite.in_transaction):
                    self._commit(batch)
        batch.committed.result()

    @contextmanager
    def alone(self) -> Iterator[sa.Connection]:
        """A connection outside any transaction, while the writers of every process queue."""
        with ExitStack() as held:
            if sys.platform != "win32":
                import fcntl

                # SQLite's own lock has processes sleep and retry, which starves some for seconds.
                fcntl.flock(
                    held.enter_context(self._lock_file.open("wb", buffering=0)), fcntl.LOCK_EX
                )
            yield held.enter_context(self._engine.connect())

    def _begin(self) -> _Batch:
        with ExitStack() as held:
            connection = held.enter_context(self.alone())
            self._refuse_if_moved()
            # A plain BEGIN would fail at its first write if another had come between.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return _Batch(connection, held.pop_all())

    def _note_the_file(self, *_: object) -> None:
        self._opened = self._opened or self._file.stat()

    def _refuse_if_moved(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and call that saved."""
        with suppress(FileNotFoundError):
            now = self._file.stat()
            if now.st_size and self._opened and os.path.samestat(self._opened, now):
                return
        lost = OSError(f"{self._file} has been moved, emptied or replaced since it was opened")
        raise sa.exc.OperationalError(None, None, lost)

    def _commit(self, batch: _Batch) -> None:
        self._batch = None
        try:
            with batch.held:
                # This fails, as it must, if an error such as a full disk has undone the batch.
                batch.connection.exec_driver_sql("COMMIT")
        except BaseException as error:
            batch.committed.set_exception(error)
        else:
            batch.committed.set_result(None)
