"""A consistent backup of a running study, as one zip file, and its restoration."""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import sqlalchemy as sa

from testbed.errors import StudyError
from testbed.fieldwork import password
from testbed.files import replacing
from testbed.settings.reading import FILE_NAME
from testbed.store.database import Database, open_database
from testbed.store.tables import metadata, sessions
from testbed.study.folder import Study
from testbed.study.versions.ingredients import ingredient_files

FORMAT_VERSION = 1
_MARKER, _DATABASE = "backup.json", "study.db"
_COPY_ROWS = 5000


def back_up(study: Study, out: Path) -> None:
    """Whichever database the study uses, the backup holds an SQLite copy of it."""
    if out.exists() and not _is_backup(out):
        raise StudyError(f"{out} exists and is not a backup. Choose another name.")
    with tempfile.TemporaryDirectory() as scratch, open_database(study) as database:
        copy = Path(scratch) / _DATABASE
        if database.is_sqlite:
            with database.read() as connection:
                connection.execute(sa.text("VACUUM INTO :path"), {"path": str(copy)})
        else:
            with open_database(copy) as target:
                _copy_rows(database, target)
        # Files are listed after the copy, so every version that it names is among them.
        with replacing(out) as partial:
            partial.touch(mode=0o600)
            with zipfile.ZipFile(
                partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.writestr(_MARKER, json.dumps({"format": FORMAT_VERSION}))
                archive.write(copy, _DATABASE)
                for file in _own_files(study):
                    archive.write(file, file.relative_to(study.root))


def restore(backup: Path, folder: Path) -> int:
    """Unpack into a new folder, and return the number of sessions.

    If the study uses PostgreSQL its rows are loaded there, and that database must be empty.
    """
    if not _is_backup(backup):
        raise StudyError(f"{backup} is damaged, or is not a qosrec backup.")
    if folder.exists() and any(folder.iterdir()):
        raise StudyError(f"{folder} is not empty. Restore into a new folder.")
    try:
        with zipfile.ZipFile(backup) as archive:
            if json.loads(archive.read(_MARKER))["format"] > FORMAT_VERSION:
                raise StudyError(f"{backup} was written by a newer qosrec. Please upgrade.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            archive.extractall(folder, set(archive.namelist()) - {_MARKER})
        study = Study.open(folder)
        with open_database(study.sqlite_file) as source:
            with source.read() as connection:
                count = connection.execute(sa.func.count(sessions.c.id).select()).scalar_one()
            if study.settings.server.database:
                with open_database(study) as target:
                    _copy_rows(source, target)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, zipfile.BadZipFile):
            raise StudyError(f"{backup} is damaged: {error}") from error
        raise
    if study.settings.server.database:
        study.sqlite_file.unlink()
    return count


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MARKER in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _own_files(study: Study) -> list[Path]:
    """The study file, keys, versions, and the tables that it names inside its folder."""
    catalog = study.settings.catalog
    videos = [catalog.videos] if isinstance(catalog.videos, str) else catalog.videos or []
    names = [FILE_NAME, "secret.key", password.FILE_NAME, "videos.csv", catalog.related, *videos]
    names.append(study.settings.simulation.viewers)
    named = [study.root / name for name in names if name]
    found = {
        file
        for path in (*named, study.versions, *ingredient_files(study))
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file() and file.is_relative_to(study.root) and ".." not in file.parts
    }
    return sorted(found)


def _copy_rows(source: Database, target: Database) -> None:
    with source.snapshot() as reading, target.write() as writing:
        if writing.execute(sa.select(sessions.c.id).limit(1)).first():
            raise StudyError("The study's database already holds sessions, which would be lost.")
        for table in metadata.sorted_tables:
            writing.execute(table.delete())
            result = reading.execute(table.select(), execution_options={"yield_per": _COPY_ROWS})
            for rows in result.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            sequence = sa.func.pg_get_serial_sequence("sessions", "id")
            writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(sessions.c.id))))
