"""A consistent backup of a running study, as one zip file that is proved before it is kept."""

import json
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from analysis.errors import Occupied
from analysis.outputs import Earlier, Kind, result_file
from analysis.tables import read_text
from testbed.errors import StudyError
from testbed.fieldwork import password
from testbed.fieldwork.copies import Roll, refuse_loss
from testbed.settings.reading import FILE_NAME
from testbed.store.continuity import is_in_use
from testbed.store.database import Database, connected, existing_database, open_database
from testbed.store.tables import metadata, sessions
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from testbed.study.versions.ingredients import ingredient_files

FORMAT_VERSION = 1
_MARKER, _DATABASE = "backup.json", "study.db"
_KEYS_AND_SETTINGS = (FILE_NAME, "secret.key", password.FILE_NAME, "addresses.json")
_COPY_ROWS = 5000
_STEPS = 4


@dataclass(frozen=True)
class Contents:
    """`left_out` names the study's inputs that lie outside its folder, and damaged versions."""

    roll: Roll
    versions: list[str]
    files: list[str]
    left_out: list[str]


def back_up(
    study: Study, out: Path, progress: Callable[[int, int], None] = lambda done, total: None
) -> Contents:
    """Whichever database the study uses, the backup holds an SQLite copy of it."""
    with existing_database(study) as database:
        kind = Kind("a backup", partial(_earlier_backup, study, database), receipt=False)
        with result_file(out, kind, private=True) as file:
            copy = file.parent.with_name(_DATABASE)
            _copy_database(database, copy)
            progress(1, _STEPS)
            roll = _proved_roll(copy)
            # Files are listed after the copy, so every version that it names is among them.
            versions, damaged = _sound_versions(study, roll)
            inputs, outside = _inputs(study)
            progress(2, _STEPS)
            with zipfile.ZipFile(
                file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as archive:
                archive.writestr(_MARKER, json.dumps({"format": FORMAT_VERSION}))
                archive.write(copy, _DATABASE)
                for path in (*inputs, *versions):
                    archive.write(path, path.relative_to(study.root))
            progress(3, _STEPS)
            with _opened(file) as archive:
                if name := archive.testzip():
                    raise StudyError(f"The backup's {name} does not read back. Check the disk.")
    names = [path.relative_to(study.root).as_posix() for path in inputs]
    return Contents(roll, [path.stem for path in versions], names, outside + damaged)


def unpack(backup: Path, folder: Path) -> Roll:
    """Put a backup's files in a folder, and prove its database."""
    with _opened(backup) as archive:
        archive.extractall(folder, set(archive.namelist()) - {_MARKER})
    return _proved_roll(folder / _DATABASE)


def copy_rows(source: Database, target: Database) -> None:
    with source.snapshot() as reading, target.write() as writing:
        if is_in_use(writing):
            raise StudyError(f"{target.place} is in use already, and its sessions would be lost.")
        for table in metadata.sorted_tables:
            result = reading.execute(table.select(), execution_options={"yield_per": _COPY_ROWS})
            for rows in result.mappings().partitions():
                writing.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            sequence = sa.func.pg_get_serial_sequence("sessions", "id")
            writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(sessions.c.id))))


@contextmanager
def _opened(backup: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(backup) as archive:
            if json.loads(archive.read(_MARKER))["format"] > FORMAT_VERSION:
                raise StudyError(f"{backup} was written by a newer qosrec. Please upgrade.")
            archive.getinfo(_DATABASE)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise StudyError(f"{backup} is damaged, or is not a qosrec backup: {error}") from error


def _earlier_backup(study: Study, database: Database, backup: Path) -> Earlier | None:
    then = None
    with tempfile.TemporaryDirectory() as folder, suppress(StudyError), _opened(backup) as archive:
        settings = tomllib.loads(read_text(Path(archive.extract(FILE_NAME, folder))))
        with connected(Path(archive.extract(_DATABASE, folder))) as old, old.read() as connection:
            then = Roll.of(connection)
    if then is None:
        return None
    with database.read() as connection:
        refuse_loss(backup, then, Roll.of(connection), study)
    own = study.settings
    is_alike = settings.get("seed", 0) == own.seed and (
        own.seed or settings.get("title", own.title) == own.title
    )
    if not (then.everyone or is_alike):
        raise Occupied(backup, "holds a backup of another study")
    return Earlier({backup.name: ()})


def _copy_database(database: Database, copy: Path) -> None:
    if database.is_sqlite:
        with database.read() as connection:
            connection.execute(sa.text("VACUUM INTO :path"), {"path": str(copy)})
    else:
        with open_database(copy) as target:
            copy_rows(database, target)


def _proved_roll(file: Path) -> Roll:
    with connected(file) as database, database.read() as connection:
        if (found := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
            raise StudyError(f"The backup's database is damaged: {found}")
        return Roll.of(connection)


def _sound_versions(study: Study, roll: Roll) -> tuple[list[Path], list[str]]:
    """Each is read whole. A damaged one on which no session ran is only left out."""
    files = {file.stem: file for file in study.versions.glob("*.npz")}
    sound, damaged = [], []
    for version in sorted({*files, *roll.versions}):
        try:
            load_version(study.versions, version)
            sound.append(files[version])
        except StudyError as error:
            if version in roll.versions:
                raise StudyError(
                    f"{error}\nWithout it the sessions could not be exported, so no backup was "
                    "made. An earlier backup holds the file, under versions/."
                ) from error
            damaged.append(f"versions/{files[version].name} (damaged, and unused)")
    return sound, damaged


def _inputs(study: Study) -> tuple[list[Path], list[str]]:
    """The study file, keys and named tables that lie in the folder; and the names of the rest."""
    catalog = study.settings.catalog
    videos = [catalog.videos] if isinstance(catalog.videos, str) else catalog.videos or []
    names = [*videos, catalog.related, catalog.crawl, study.settings.simulation.viewers]
    named = {*(study.root / name for name in names if name), *ingredient_files(study)}
    outside = {path for path in named if not path.is_relative_to(study.root) or ".." in path.parts}
    usual = {study.root / name for name in (*_KEYS_AND_SETTINGS, "videos.csv")}
    found = {
        file
        for path in usual | named - outside
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file()
    }
    left_out = [f"{path} (outside the study's folder)" for path in sorted(outside)]
    left_out += [f"{path} (missing)" for path in sorted(named - outside) if not path.exists()]
    return sorted(found), left_out
