"""Connections and transactions. A write has been made durable when its block ends."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from testbed.errors import StudyError, require_extra
from testbed.store.sqlite_writer import SqliteWriter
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
        self._write: Callable[[], AbstractContextManager[sa.Connection]]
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
            self._write = SqliteWriter(
                self.engine, location.with_name(f"{location.name}-lock")
            ).write
        else:
            require_extra("postgres", "psycopg", "PostgreSQL")
            self.engine = sa.create_engine(
                sa.make_url(location).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                pool_size=POSTGRES_CONNECTIONS,
                max_overflow=0,
                hide_parameters=True,
            )
            self._write = self.engine.begin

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

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self._write()

    def scrub(self) -> None:
        """Empty SQLite's log, which would otherwise hold erased rows until it is reused."""
        if self.is_sqlite:
            with self.read() as connection:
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
