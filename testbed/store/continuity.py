"""Notices that a study's database has been lost, so that no new one takes its place unseen."""

import re
import stat
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from analysis.outputs import gitignore, replacing
from analysis.outputs.atomic import PRIVATE_FILE
from analysis.outputs.places import PRIVATE_IN_A_STUDY
from testbed.errors import StudyError
from testbed.store import counters, tables
from testbed.study.folder import Study

_MARKER = "database.started"
_MARKER_TEXT = "This study has a database. While this file is here, qosrec never starts another.\n"
_STARTED = "started"
_SQLITE_SUFFIXES = ("", "-wal", "-shm")
# Release 0.1.0 left no marker. It made its secret in this form, when it first served the study.
_FIRST_SECRET = re.compile(rb"[0-9a-f]{64}")


class LostDatabase(StudyError):
    def __init__(self, study: Study, place: str, problem: str) -> None:
        super().__init__(
            f"This study has had a database, but {place} {problem}. Put it back, or restore a "
            "backup with: qosrec restore BACKUP NEW_FOLDER\n"
            f"To go on without the earlier sessions: qosrec start-afresh {study.root}"
        )


def is_marked(study: Study) -> bool:
    return (study.root / _MARKER).exists()


def has_had_database(study: Study) -> bool:
    secret = study.root / "secret.key"
    return (
        is_marked(study)
        or any(study.root.glob(f"{study.sqlite_file.name}*"))
        or (secret.exists() and bool(_FIRST_SECRET.fullmatch(secret.read_bytes())))
    )


def has_tables(connection: sa.Connection) -> bool:
    return sa.inspect(connection).has_table(tables.sessions.name)


def is_in_use(connection: sa.Connection) -> bool:
    """Whether any study has started on this database."""
    return has_tables(connection) and any(
        connection.execute(sa.select(1).select_from(table).limit(1)).first()
        for table in (tables.counters, tables.sessions)
    )


def record_start(connection: sa.Connection) -> None:
    """A row that is always there tells a database with no sessions yet from an emptied one."""
    counters.put(connection, _STARTED, 1)


def mark(study: Study) -> None:
    """Also make private whatever an earlier release, or a copy of the folder, left open."""
    gitignore.ignore(study.root, PRIVATE_IN_A_STUDY)
    for pattern in PRIVATE_IN_A_STUDY:
        for path in study.root.glob(pattern):
            if path.is_file() and path.stat().st_mode & stat.S_IROTH:
                path.chmod(PRIVATE_FILE)
    with replacing(study.root / _MARKER) as partial:
        partial.write_text(_MARKER_TEXT)


def set_aside(file: Path) -> list[Path]:
    """Rename what is left of an SQLite database, since an expert might still recover some."""
    name = f"{file.name}.lost-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    left = {suffix: file.with_name(file.name + suffix) for suffix in _SQLITE_SUFFIXES}
    return [p.rename(p.with_name(name + suffix)) for suffix, p in left.items() if p.exists()]
