"""A study that has had a database never starts another unseen."""

import os
import secrets
import shutil
import sqlite3

import pytest
import sqlalchemy as sa

from testbed.store.database import Database
from testbed.store.tables import metadata
from testbed.study.folder import Study
from tests.files import contents
from tests.processes import free_port
from tests.studies import STARS, Participant, app_of, exported, write_study

COPIES = {"export": "dataset", "backup": "backup.zip", "payments": "pay.csv"}


def remove(study):
    for file in study.glob("study.db*"):
        file.unlink()


def with_sql(study, change):
    database = Database.of(Study.open(study))
    with database.write() as connection:
        change(connection)
    database.close()


def delete_rows(connection):
    for table in reversed(metadata.sorted_tables):
        connection.execute(table.delete())


def drop_tables(connection):
    metadata.drop_all(connection)
    connection.execute(sa.text("DROP TABLE alembic_version"))


def as_the_first_release_left_it(study):
    (study / "database.started").unlink(missing_ok=True)
    (study / "secret.key").write_text(secrets.token_hex(32))


LOSSES = {
    "removed": remove,
    "emptied": lambda study: os.truncate(study / "study.db", 0),
    "cut short": lambda study: os.truncate(study / "study.db", 5000),
    "overwritten": lambda study: (study / "study.db").write_text("user,service\n" * 99),
}


@pytest.fixture
def copies_stay(qosrec, tmp_path, monkeypatch):
    """Takes each copy of a study, then loses its database. Returns what the commands then say."""
    monkeypatch.setattr("testbed.web.serving.run_server", lambda *_, **__: None)

    def check(study, lose):
        for command, name in COPIES.items():
            qosrec(command, study, "--out", tmp_path / "copies" / name)
        lose(study)
        before = contents(tmp_path / "copies")
        said = [
            qosrec(command, study, "--out", tmp_path / "copies" / name, fails=True)
            for command, name in COPIES.items()
        ]
        assert contents(tmp_path / "copies") == before
        return said

    return check


@pytest.mark.parametrize(
    ("loss", "is_old"), [*((loss, False) for loss in LOSSES), ("removed", True), ("emptied", True)]
)
def test_a_lost_file_stops_every_command(tmp_path, live_study, qosrec, copies_stay, loss, is_old):
    study = live_study(tmp_path / "study", ["ann"])
    if is_old:
        as_the_first_release_left_it(study)
    said = copies_stay(study, LOSSES[loss])
    left = {file: file.read_bytes() for file in study.glob("study.db*")}
    said += [
        qosrec("serve", study, "--port", free_port(), fails=True),
        qosrec("entry", "close", study, fails=True),
        qosrec("analyze", study, "--out", tmp_path / "report", fails=True),
    ]
    assert all("has had a database" in message for message in said)
    assert {file: file.read_bytes() for file in study.glob("study.db*")} == left


def test_emptied_tables_are_noticed(tmp_path, live_study, copies_stay, server_settings, qosrec):
    study = live_study(tmp_path / "study", ["ann"], server=server_settings)
    assert all("is empty" in s for s in copies_stay(study, lambda _: with_sql(study, delete_rows)))

    # Nothing tells an old study's empty tables from new ones, but its copies hold more.
    as_the_first_release_left_it(study)
    export = ["export", study, "--out", tmp_path / "copies" / "dataset"]
    assert "database lacks" in qosrec(*export, fails=True)
    with_sql(study, drop_tables)
    assert "is empty" in qosrec(*export, fails=True)


def test_copies_outlive_a_database_that_is_put_back_to_an_earlier_day(
    tmp_path, live_study, copies_stay
):
    study = live_study(tmp_path / "study", ["ann"])
    earlier = shutil.copy(study / "study.db", tmp_path)
    with app_of(study) as app:
        Participant(app, "/?id=bo").start().finish()
    said = copies_stay(study, lambda _: shutil.copy(earlier, study))
    assert all("holds 1 session(s) that this study's database lacks" in line for line in said)


def test_copies_are_replaced_after_a_withdrawal_even_of_everyone(tmp_path, live_study, qosrec):
    study = live_study(tmp_path / "study")
    for leaves in ("ann", "bo", None):
        for command, name in COPIES.items():
            qosrec(command, study, "--out", tmp_path / name)
        if leaves:
            qosrec("withdraw", study, leaves, "--yes")
    assert (tmp_path / "dataset" / "sessions.csv").read_text().count("\n") == 1


def test_commands_that_read_create_nothing(tmp_path, qosrec, server_settings):
    study = write_study(tmp_path / "study", server=server_settings)
    before = contents(study)
    for command, name in COPIES.items():
        qosrec(command, study, "--out", tmp_path / name)
    assert "No participant" in qosrec("analyze", study, "--out", tmp_path / "report", fails=True)
    assert "No session" in qosrec("withdraw", study, "ann", "--yes", fails=True)
    assert contents(study) == before
    if server_settings:
        database = Database.of(Study.open(study))
        assert sa.inspect(database.engine).get_table_names() == []
        database.close()


def test_a_study_starts_afresh_only_on_purpose(tmp_path, live_study, qosrec, server_settings):
    study = live_study(tmp_path / "study", ["ann"], server=server_settings)
    qosrec("backup", study, "--out", tmp_path / "pilot.zip")
    assert "is in order" in qosrec("start-afresh", study, "--yes", fails=True)
    if server_settings:
        with_sql(study, drop_tables)
    else:
        LOSSES["cut short"](study)
    qosrec("start-afresh", study, "--yes")
    kept = [file.stat().st_size for file in study.glob("study.db.lost-*[0-9]")]
    assert kept == ([] if server_settings else [5000])
    with app_of(study) as app:
        Participant(app, "/?id=bo").start().finish()
    assert exported(study).sessions.height == 1
    qosrec("backup", study, "--out", tmp_path / "pilot.zip", fails=True)


def test_a_running_site_acknowledges_nothing_while_its_file_is_away(tmp_path, live_study):
    study = live_study(tmp_path / "study", [])
    with app_of(study) as app:
        person = Participant(app, "/?id=ann").start()
        answers = STARS | {"video": person.offered[0]}
        (study / "study.db").rename(tmp_path / "away")
        assert person.post(**answers).status_code == 503
        assert person.client.get("/healthz").status_code == 503
        (tmp_path / "away").rename(study / "study.db")
        assert person.send(**answers).finish().code


def test_an_old_sqlite_is_refused_by_name(tmp_path, qosrec, monkeypatch):
    monkeypatch.setattr("testbed.web.serving.run_server", lambda *_, **__: None)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    message = qosrec("serve", write_study(tmp_path), "--port", free_port(), fails=True)
    assert "SQLite 3.26.0, and qosrec needs 3.30" in message
    assert not list(tmp_path.glob("study.db*"))
