"""Makes a study's folder from a backup, and says what it still lacks."""

from dataclasses import dataclass
from pathlib import Path

import tomlkit

from analysis.outputs import Kind, result_folder
from analysis.outputs.atomic import PRIVATE_FILE, PRIVATE_FOLDER
from analysis.outputs.staging import HIDDEN_PREFIX
from analysis.tables import read_text
from testbed.errors import StudyError
from testbed.fieldwork.backups import archive
from testbed.fieldwork.copies import Roll
from testbed.settings.reading import FILE_NAME
from testbed.store.continuity import is_in_use
from testbed.store.copying import copy_rows
from testbed.store.database import adopt, connected, existing_database, open_database
from testbed.study.folder import Study
from testbed.study.inputs import named_inputs
from testbed.study.media.served import missing_videos
from testbed.study.versions.file import load_version

SQLITE = "sqlite"
_RESTORED = Kind("a restored study", receipt=False)


@dataclass(frozen=True)
class Restored:
    """`notes` say where the rows went, if not where they came from, and what is lacking."""

    roll: Roll
    notes: list[str]
    missing_videos: list[str]
    media: Path


def restore(backup: Path, folder: Path, database: str | None = None) -> Restored:
    """Unpack into a new or empty folder. A failure leaves the folder as it was.

    `database` is a PostgreSQL URL, or "sqlite". By default the rows go where the study kept them;
    or, if that PostgreSQL database is in use or out of reach, into SQLite in the new folder.
    """
    if database and database != SQLITE and not database.startswith("postgres"):
        raise StudyError(f"The database is {SQLITE}, or a URL that starts with postgresql://")
    notes = put_back(backup, folder, database)
    study, missing = Study.open(folder), set()
    with existing_database(study) as restored, restored.read() as connection:
        roll = Roll.of(connection)
    for version in sorted(roll.versions or (file.stem for file in study.versions.glob("*.npz"))):
        try:
            missing |= set(missing_videos(study, load_version(study.versions, version)))
        except StudyError as error:
            notes.append(f"{error} Its sessions cannot be exported until it is put right.")
    notes += [
        f"{FILE_NAME} names {path}, which is not there. The study needs it to be served."
        for path in named_inputs(study)
        if not path.exists()
    ]
    if study.settings.youtube:
        notes.append(
            "A backup holds none of YouTube's data. Copy the study's youtube/ folder here, or "
            f"fetch a new pool, and so a new version, with: qosrec catalog build {folder}"
        )
    return Restored(roll, notes, sorted(missing), study.media)


def put_back(backup: Path, folder: Path, database: str | None) -> list[str]:
    """The files and the rows. Says so if the rows could not go where the study kept them."""
    is_new, notes = not folder.exists(), []
    if not is_new and any(not path.name.startswith(HIDDEN_PREFIX) for path in folder.iterdir()):
        raise StudyError(f"{folder} is not empty. Restore into a new folder.")
    with result_folder(folder, _RESTORED) as staging:
        if is_new:
            folder.chmod(PRIVATE_FOLDER)
        archive.unpack(backup, staging)
        archive.check_every_page(staging / archive.DATABASE)
        url = Study.open(staging).settings.server.database
        if not database and url and (obstacle := _obstacle(url)):
            database = SQLITE
            notes.append(
                f"{obstacle}\nIt was left alone, and this copy uses SQLite. To use PostgreSQL, "
                "restore again with --database and the URL of an empty database."
            )
        if database and (url or database != SQLITE):
            _set_database(staging / FILE_NAME, database)
        _load(Study.open(staging))
        for path in staging.rglob("*"):
            if path.is_file():
                path.chmod(PRIVATE_FILE)
    return notes


def _obstacle(url: str) -> str | None:
    try:
        with connected(url) as target, target.read() as connection:
            return f"The database {target.place} is in use." if is_in_use(connection) else None
    except StudyError as error:
        return str(error)


def _set_database(study_file: Path, database: str) -> None:
    settings = tomlkit.parse(read_text(study_file))
    if database == SQLITE:
        settings.get("server", {}).pop("database", None)
    else:
        settings.setdefault("server", {})["database"] = database
    study_file.write_bytes(tomlkit.dumps(settings).encode())


def _load(study: Study) -> None:
    url = study.settings.server.database
    if url and (obstacle := _obstacle(url)):
        raise StudyError(f"{obstacle} Name an empty database, or --database {SQLITE}.")
    with open_database(study.sqlite_file) as unpacked:
        if not url:
            adopt(study, unpacked)
            return
        with open_database(url) as target:
            copy_rows(unpacked, target)
            adopt(study, target)
    for file in study.root.glob(f"{study.sqlite_file.name}*"):
        file.unlink()
