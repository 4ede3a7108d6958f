"""A backup is proved before it is kept, and a restore harms nothing and says what is lacking."""

import os
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from analysis.dataset.schema import TABLES
from tests.files import contents, names_in
from tests.studies import Participant, app_of, exported


@pytest.fixture
def study(tmp_path, live_study, qosrec):
    study = live_study(tmp_path / "study")
    qosrec("backup", study, "--out", tmp_path / "backup.zip")
    return study


def assert_same_sessions(first, second):
    one, other = (exported(study, include_private=True) for study in (first, second))
    assert one.sessions.height
    assert all(getattr(one, table).equals(getattr(other, table)) for table in TABLES)


def version_of(study):
    return next((study / "versions").iterdir())


def flip_a_byte(study):
    content = bytearray(version_of(study).read_bytes())
    content[200] ^= 1
    version_of(study).write_bytes(content)


def point_at_no_video(study):
    with closing(sqlite3.connect(study / "study.db")) as database, database:
        database.execute("UPDATE views SET video = 9999")


@pytest.mark.parametrize(
    "damage",
    [
        lambda study: version_of(study).unlink(),
        lambda study: os.truncate(version_of(study), 300),
        flip_a_byte,
        point_at_no_video,
    ],
    ids=["deleted", "truncated", "flipped", "rows"],
)
def test_a_backup_that_could_not_be_exported_replaces_nothing(study, tmp_path, qosrec, damage):
    backup = tmp_path / "backup.zip"
    before, version = backup.read_bytes(), version_of(study).name
    damage(study)
    message = qosrec("backup", study, "--out", backup, fails=True)
    assert ("not be restored and exported" if damage is point_at_no_video else version) in message
    assert backup.read_bytes() == before
    assert names_in(tmp_path) == ["backup.zip", "study"]


def test_backup_and_restore_say_what_is_held_and_what_is_not(tmp_path, live_study, qosrec):
    (tmp_path / "cached.txt").write_text("v0")
    study = live_study(tmp_path / "study", cache={"file": "../cached.txt"})
    (study / "versions" / "unused.npz").write_text("damaged")
    held, absent = qosrec("backup", study, "--out", tmp_path / "b.zip").split("does not hold")
    assert "2 sessions, 1 version(s), and related.csv, secret.key, study.toml, videos.csv" in held
    assert all(words in absent for words in ("any video", "cached.txt", "unused.npz"))
    said = " ".join(qosrec("restore", tmp_path / "b.zip", tmp_path / "far" / "copy").split())
    assert "Restored 2 sessions" in said
    assert "cached.txt, which is not there" in said
    assert_same_sessions(study, tmp_path / "far" / "copy")


def test_restore_names_the_missing_videos(tmp_path, live_study, qosrec, clip):
    study, backup = tmp_path / "study", tmp_path / "backup.zip"
    study.mkdir()
    shutil.copy(clip, study / "lake.mp4")
    live_study(study, ["ann"], clip="lake.mp4", videos=12)
    qosrec("backup", study, "--out", backup)
    said = qosrec("restore", backup, tmp_path / "copy")
    assert "1 video(s) are missing" in said
    assert "lake.mp4" in said


def without_its_study_file(backup):
    with zipfile.ZipFile(backup) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in (files | {"study.toml": b"title = "}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 500), without_its_study_file])
def test_a_failed_restore_leaves_the_folder_as_it_was(study, tmp_path, qosrec, damage):
    backup, mine = tmp_path / "backup.zip", tmp_path / "mine"
    mine.mkdir()
    assert "not empty" in qosrec("restore", backup, study, fails=True)
    damage(backup)
    before = contents(tmp_path)
    for folder in (mine, tmp_path / "new" / "copy"):
        message = qosrec("restore", backup, folder, fails=True)
        assert contents(tmp_path) == before
        assert "damaged" in message or "study.toml" in message


def test_a_postgres_backup_is_restored_beside_the_live_study(
    tmp_path, live_study, qosrec, postgres
):
    study = live_study(tmp_path / "study", server={"database": postgres.new_database()})
    qosrec("backup", study, "--out", tmp_path / "backup.zip")
    assert "uses SQLite" in " ".join(
        qosrec("restore", tmp_path / "backup.zip", tmp_path / "copy").split()
    )
    assert_same_sessions(study, tmp_path / "copy")
    with app_of(tmp_path / "copy") as app:
        assert Participant(app, "/?id=cy").start().finish().code
    assert exported(study).sessions.height == 2


def test_a_study_moves_to_postgres_but_never_into_a_used_database(
    study, tmp_path, qosrec, postgres
):
    into = ["--database", postgres.new_database()]
    qosrec("restore", tmp_path / "backup.zip", tmp_path / "moved", *into)
    assert not list((tmp_path / "moved").glob("study.db*"))
    assert_same_sessions(study, tmp_path / "moved")
    with app_of(tmp_path / "moved") as app:
        assert Participant(app, "/?id=cy").start().finish().code
    again = ["restore", tmp_path / "backup.zip", tmp_path / "again"]
    assert "is in use" in qosrec(*again, *into, fails=True)
    assert "postgresql://" in qosrec(*again, "--database", "study.db", fails=True)
    assert exported(tmp_path / "moved").sessions.height == 3
