"""The part of building that commands do for the videos themselves, and what they say of it."""

from analysis.notes import listed
from testbed.cli.console import note, progress_bar
from testbed.errors import StudyError
from testbed.study.building import Build
from testbed.study.catalogs.checking import not_lowered, outlasted_by_script
from testbed.study.folder import Study
from testbed.study.media.preparing import prepare_given_thumbnails, prepare_videos
from testbed.study.versions.file import load_version
from testbed.study.versions.version import Version


def prepare_cards_and_warn(study: Study, made: Build) -> None:
    prepare_given_thumbnails(study, made.built.thumbnails, note)
    if small := not_lowered(made.version):
        note(f"No taller than height_px, so shown at their own resolution: {listed(small)}")
    if short := outlasted_by_script(made.version):
        note(f"Too short for all of the script, so they get only its start: {listed(short)}")
    if doubts := made.built.doubts:
        first = next(iter(doubts.items()))
        note(f"{len(doubts):,} videos may not work for everyone, such as {': '.join(first)}.")


def prepare_with_progress(study: Study, versions: list[Version]) -> None:
    with progress_bar("Preparing videos") as progress:
        prepare_videos(study, versions, note, progress)


def versions_under_way(study: Study, current: Version) -> list[Version]:
    """Earlier versions, whose sessions may still come back for their videos."""
    if {file.stem for file in study.versions.glob("*.npz")} == {current.id}:
        return []
    from testbed.store.database import existing_database
    from testbed.store.tables import sessions

    unfinished = sessions.select().where(sessions.c.stage != "done")
    with existing_database(study) as database, database.read() as connection:
        ids = set(connection.scalars(unfinished.with_only_columns(sessions.c.version).distinct()))
    versions = []
    for version_id in sorted(ids - {current.id}):
        try:
            versions.append(load_version(study.versions, version_id))
        except StudyError as error:
            note(str(error))
    return versions
