"""A backup's file: a zip of an SQLite database and of some files from the study's folder."""

import json
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from testbed.errors import StudyError
from testbed.fieldwork.copies import Roll
from testbed.settings.reading import FILE_NAME
from testbed.store.database import connected

FORMAT_VERSION = 1
DATABASE = "study.db"
_MARKER = "backup.json"


def pack(backup: Path, database: Path, root: Path, files: Iterable[Path]) -> None:
    with zipfile.ZipFile(
        backup, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(_MARKER, json.dumps({"format": FORMAT_VERSION}))
        archive.write(database, DATABASE)
        for path in files:
            archive.write(path, path.relative_to(root))


def unpack(backup: Path, folder: Path, only: Collection[str] = ()) -> None:
    try:
        with zipfile.ZipFile(backup) as archive:
            if json.loads(archive.read(_MARKER))["format"] > FORMAT_VERSION:
                raise StudyError(f"{backup} was written by a newer qosrec. Please upgrade.")
            names = only or set(archive.namelist()) - {_MARKER}
            archive.extractall(folder, {DATABASE, FILE_NAME, *names})
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, json.JSONDecodeError) as error:
        raise StudyError(f"{backup} is damaged, or is not a qosrec backup: {error}") from error


def roll_in(file: Path) -> Roll:
    """Who is in an SQLite file of any release."""
    with connected(file) as database, database.read() as connection:
        return Roll.of(connection)


def check_every_page(file: Path) -> None:
    with connected(file) as database, database.read() as connection:
        if (found := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
            raise StudyError(f"The backup's database is damaged: {found}")
