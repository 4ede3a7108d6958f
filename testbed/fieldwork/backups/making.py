"""A consistent backup of a running study, which is restored and exported before it is kept."""

import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from analysis.errors import Occupied
from analysis.outputs import Earlier, Kind, result_file
from analysis.outputs.staging import HIDDEN_PREFIX
from analysis.tables import read_text
from testbed.errors import StudyError
from testbed.fieldwork import password
from testbed.fieldwork.backups import archive
from testbed.fieldwork.backups.restoring import SQLITE, put_back
from testbed.fieldwork.copies import Roll, refuse_loss
from testbed.fieldwork.export import export_study
from testbed.settings.reading import FILE_NAME
from testbed.store.copying import copy_rows
from testbed.store.database import Database, existing_database, open_database
from testbed.study.folder import Study
from testbed.study.inputs import named_inputs
from testbed.study.versions.file import load_version

_USUAL_FILES = (FILE_NAME, "secret.key", password.FILE_NAME, "addresses.json", "videos.csv")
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
        with result_file(out, kind, named_inputs(study), private=True) as file:
            scratch = file.parent.parent
            _copy_database(database, copy := scratch / archive.DATABASE)
            progress(1, _STEPS)
            roll = archive.roll_in(copy)
            # Files are listed after the copy, so every version that it names is among them.
            versions, damaged = _sound_versions(study, roll)
            inputs, absent = _inputs(study)
            progress(2, _STEPS)
            archive.pack(file, copy, study.root, [*inputs, *versions])
            copy.unlink()
            progress(3, _STEPS)
            _prove(file, scratch)
    names = [path.relative_to(study.root).as_posix() for path in inputs]
    return Contents(roll, [path.stem for path in versions], names, absent + damaged)


def _prove(backup: Path, scratch: Path) -> None:
    try:
        put_back(backup, scratch / "restored", SQLITE)
        restored = Study.open(scratch / "restored")
        export_study(restored, scratch / "exported", file_format="parquet", include_test=True)
    except Exception as error:
        raise StudyError(
            f"The new backup could not be restored and exported, and was not kept: {error}"
        ) from error


def _earlier_backup(study: Study, database: Database, backup: Path) -> Earlier | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            archive.unpack(backup, Path(folder), only=[archive.DATABASE])
            then = archive.roll_in(Path(folder, archive.DATABASE))
        except StudyError:
            return None
        settings = tomllib.loads(read_text(Path(folder, FILE_NAME)))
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
    named = set(named_inputs(study))
    outside = {path for path in named if not path.is_relative_to(study.root) or ".." in path.parts}
    found = {
        file
        for path in {study.root / name for name in _USUAL_FILES} | (named - outside)
        for file in (path.rglob("*") if path.is_dir() else [path])
        if file.is_file() and HIDDEN_PREFIX not in str(file.relative_to(study.root))
    }
    left_out = [f"{path} (outside the study's folder)" for path in sorted(outside)]
    left_out += [f"{path} (missing)" for path in sorted(named - outside) if not path.exists()]
    return sorted(found), left_out
