"""Connections and transactions. A write has been made durable when its block ends."""

import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from testbed.errors import StudyError, require_extra
from testbed.study.folder import Study

MIGRATIONS = Path(__file__).with_name("migrations")
POSTGRES_CONNECTIONS = 8
BUSY_TIMEOUT_S = 60
_SQLITE_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"


class Database:
    """Open one in each process: connections do not survive a fork."""

    def __init__(self, location: Path | str) -> None:
        """`location` is an SQLite file or a PostgreSQL URL."""
        self.is_sqlite = isinstance(location, Path)
        self._queue: AbstractContextManager[Any] = nullcontext()
        if isinstance(location, Path):
            location.touch(mode=0o600)
            self.engine = sa.create_engine(
                sa.URL.create("sqlite", database=str(location)),
                connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None},
                pool_size=8,
                max_overflow=-1,
                pool_use_lifo=True,
                hide_parameters=True,
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            self._queue = _WriteQueue(location.with_name(f"{location.name}-lock"))
        else:
            require_extra("postgres", "psycopg", "PostgreSQL")
            self.engine = sa.create_engine(
                sa.make_url(location).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                pool_size=POSTGRES_CONNECTIONS,
                max_overflow=0,
                hide_parameters=True,
            )

    @classmethod
    def of(cls, study: Study) -> Self:
        return cls(study.settings.server.database or study.sqlite_file)

    def read(self) -> sa.Connection:
        """For single statements, each of which sees the latest commit."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """For many statements that must all see the same moment. It blocks no writer."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._queue, self.engine.begin() as connection:
            if self.is_sqlite:
                # A plain BEGIN would fail at its first write if another had come between.
                connection.connection.execute("BEGIN IMMEDIATE")
            yield connection

    def scrub(self) -> None:
        """Empty SQLite's log, which would otherwise hold erased rows until it is reused."""
        if self.is_sqlite:
            with self._queue, self.read() as connection:
                # A long export may be reading the log; writers must not wait for it.
                connection.exec_driver_sql("PRAGMA busy_timeout=200")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
                connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_TIMEOUT_S * 1000}")

    def migrate(self) -> None:
        """Create the tables, or bring those of an earlier release up to date."""
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        try:
            with self.write() as connection:
                if not self.is_sqlite:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(0x716F73)))
                settings.attributes["connection"] = connection
                command.upgrade(settings, "head")
        except util.CommandError as error:
            raise StudyError(
                "The database was written by a newer qosrec. Please upgrade."
            ) from error

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def open_database(source: Study | Path) -> Iterator[Database]:
    """A study's database, migrated, for the length of one command."""
    database = Database(source) if isinstance(source, Path) else Database.of(source)
    try:
        database.migrate()
        yield database
    except sa.exc.DBAPIError as error:
        place = (
            database.engine.url.database
            if database.is_sqlite
            else database.engine.url.set(query={})
        )
        raise StudyError(f"The database {place} cannot be used: {error.orig}") from error
    finally:
        database.close()


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


class _WriteQueue:
    """Makes writers wait in line, across threads and processes. SQLite's own lock has them
    sleep and retry, which starves some for seconds."""

    def __init__(self, path: Path) -> None:
        self._threads, self._path = threading.Lock(), path

    def __enter__(self) -> None:
        self._threads.acquire()
        try:
            self._file = self._path.open("wb", buffering=0)
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(self._file, fcntl.LOCK_EX)
        except BaseException:
            self._threads.release()
            raise

    def __exit__(self, *_: object) -> None:
        self._file.close()
        self._threads.release()
