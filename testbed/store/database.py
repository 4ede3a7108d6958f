"""Connections and transactions. A write has been made durable when its block ends."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from analysis.outputs.atomic import PRIVATE_FILE
from testbed.errors import StudyError, require_extra
from testbed.store import continuity
from testbed.store.continuity import LostDatabase
from testbed.store.erasing import Scrubber
from testbed.store.sqlite_writer import SqliteWriter
from testbed.study.folder import Study

MIGRATIONS = Path(__file__).with_name("migrations")
POSTGRES_CONNECTIONS = 8
BUSY_TIMEOUT_S = 60
OLDEST_SQLITE = (3, 30)
_SQLITE_PRAGMAS = "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"
_SMALLEST_SQLITE_BYTES = 512
_LITTLE_BYTES = 100_000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Database:
    """Open one in each process: connections do not survive a fork."""

    def __init__(self, location: Path | str) -> None:
        """`location` is an SQLite file, which only `migrate` creates, or a PostgreSQL URL."""
        self.file = location.absolute() if isinstance(location, Path) else None
        self.is_sqlite = self.file is not None
        self._write: Callable[[], AbstractContextManager[sa.Connection]]
        self._scrubber: Scrubber | None = None
        if self.file:
            _require_recent_sqlite()
            self.place, address = str(self.file), f"{self.file.as_uri()}?mode=rw"
            self.engine = sa.create_engine(
                sa.URL.create("sqlite", database=self.place),
                creator=lambda: sqlite3.connect(
                    address, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
                ),
                pool_size=8,
                max_overflow=-1,
                pool_use_lifo=True,
                hide_parameters=True,
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            writer = SqliteWriter(self.engine, self.file)
            self._write, self._scrubber = writer.write, Scrubber(self.engine, writer)
        else:
            require_extra("postgres", "psycopg", "PostgreSQL")
            self.engine = sa.create_engine(
                sa.make_url(str(location)).set(drivername="postgresql+psycopg"),
                connect_args={"connect_timeout": 10},
                pool_size=POSTGRES_CONNECTIONS,
                max_overflow=0,
                hide_parameters=True,
            )
            self.place = str(self.engine.url.set(drivername="postgresql", query={}))
            self._write = self.engine.begin

    @classmethod
    def of(cls, study: Study) -> Self:
        return cls(_location(study))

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
        self.finish_scrubbing()

    @contextmanager
    def long_snapshot(self) -> Iterator[sa.Connection]:
        """A snapshot for minutes. On SQLite it is a nameless copy, and so holds up no erasure."""
        with ExitStack() as stack:
            if not self.is_sqlite:
                yield stack.enter_context(self.snapshot())
                return
            copy = stack.enter_context(closing(sqlite3.connect("")))
            with self.snapshot() as connection:
                connection.connection.backup(copy)
            engine = sa.create_engine("sqlite://", creator=lambda: copy, poolclass=sa.StaticPool)
            yield stack.enter_context(engine.connect())

    def write(self) -> AbstractContextManager[sa.Connection]:
        return self._write()

    def scrub(self) -> None:
        """Clear SQLite's files of deleted rows: now, or as soon as their last reader has gone."""
        if self._scrubber:
            self._scrubber.scrub()

    def finish_scrubbing(self) -> bool:
        """Take over a scrub that had to wait, in any process. False if it must wait still."""
        return not self._scrubber or self._scrubber.catch_up()

    def migrate(self) -> None:
        """Create the tables, or bring those of an earlier release up to date."""
        from alembic import command, config, migration, script, util

        if self.file and not self.file.exists():
            self.file.touch(PRIVATE_FILE)
        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.read() as connection:
            revision = migration.MigrationContext.configure(connection).get_current_revision()
        if revision == script.ScriptDirectory.from_config(settings).get_current_head():
            return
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
        if self._scrubber:
            self._scrubber.stop()
        self.engine.dispose()


@contextmanager
def open_database(source: Study | Path | str) -> Iterator[Database]:
    """A database, migrated, for the length of one command. A study's first is made here."""
    study = source if isinstance(source, Study) else None
    with connected(_location(source)) as database:
        if study:
            _start(study, database)
        else:
            database.migrate()
        yield database


@contextmanager
def existing_database(study: Study) -> Iterator[Database]:
    """As `open_database`, but it makes nothing: a study with none yet gets an empty stand-in."""
    with connected(_location(study)) as database:
        if _is_there(study, database):
            database.migrate()
            yield database
            return
    with tempfile.TemporaryDirectory() as folder, open_database(Path(folder, "none.db")) as empty:
        yield empty


def start_afresh(study: Study) -> list[Path]:
    """Give a study that has lost its database an empty one. Returns the files that it set aside."""
    with study.lock(), connected(_location(study)) as database:
        try:
            if _is_there(study, database):
                raise StudyError(
                    f"{database.place} is in order, and stays. To start again, back the study up "
                    "and then move that database away, or empty it."
                )
        except LostDatabase:
            database.engine.dispose()
        kept = continuity.set_aside(database.file) if database.file else []
        adopt(study, database)
    return kept


def adopt(study: Study, database: Database) -> None:
    """Make this the study's database, whose loss will be noticed from now on."""
    database.migrate()
    with database.write() as connection:
        continuity.record_start(connection)
    continuity.mark(study)


@contextmanager
def connected(location: Path | str) -> Iterator[Database]:
    """A database as it is, whose failures become one message."""
    with closing(Database(location)) as database:
        try:
            yield database
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = f"{getattr(error, 'orig', error)}{_full_disks(database)}"
            raise StudyError(f"The database {database.place} cannot be used: {cause}") from error


def _full_disks(database: Database) -> str:
    """SQLite often says no more of a full disk than "disk I/O error"."""
    folders = [database.file.parent, Path(tempfile.gettempdir())] if database.file else []
    full = [str(f) for f in folders if f.exists() and shutil.disk_usage(f).free < _LITTLE_BYTES]
    return f". There is no room left in {' or '.join(full)}." if full else ""


def _location(source: Study | Path | str) -> Path | str:
    if isinstance(source, Study):
        return source.settings.server.database or source.sqlite_file
    return source


def _start(study: Study, database: Database) -> None:
    is_marked = continuity.is_marked(study)
    # Without the lock, a second command could take a half-made database for an emptied one.
    with nullcontext() if is_marked else study.lock():
        if _is_there(study, database) and is_marked:
            database.migrate()
        else:
            adopt(study, database)
    database.finish_scrubbing()


def _is_there(study: Study, database: Database) -> bool:
    """False only for a study that has never had a database."""
    problem = _loss(database, continuity.is_marked(study))
    if problem and continuity.has_had_database(study):
        raise LostDatabase(study, database.place, problem)
    return not problem


def _loss(database: Database, has_started: bool) -> str | None:
    if database.file and not database.file.exists():
        return "is missing"
    # SQLite would take such a file for a new database, and delete the log beside it.
    if database.file and database.file.stat().st_size < _SMALLEST_SQLITE_BYTES:
        return "is empty"
    try:
        with database.read() as connection:
            is_whole = continuity.is_in_use if has_started else continuity.has_tables
            return None if is_whole(connection) else "is empty"
    except sa.exc.DatabaseError as error:
        if getattr(error.orig, "sqlite_errorname", None) in _DAMAGE:
            return f"is damaged ({error.orig})"
        raise


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StudyError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and qosrec needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a newer Python, such as one from "
            "python.org or conda."
        )


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
