"""After a withdrawal, no byte of what the person wrote stays in SQLite's files."""

import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from testbed import Study, export_study
from tests.studies import Participant, app_of, write_study


def on_disk(study):
    # Closing a database's file in this process would drop the locks that SQLite holds on it.
    return subprocess.check_output(["cat", *study.glob("study.db*")])


def withdraw(person):
    assert "answers are erased" in person.open("/withdraw").send().page


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture
def study(tmp_path, live_study):
    return live_study(tmp_path / "study", ["stays"])


def test_a_withdrawal_during_an_export_is_erased_at_once(study, tmp_path):
    def meanwhile(done, total):
        withdraw(person)
        found.append(b"forget me" in on_disk(study))

    found = []
    with app_of(study) as app:
        person = Participant(app, "/?id=goes").start().rate(comment="forget me")
        assert b"forget me" in on_disk(study)
        export_study(Study.open(study), tmp_path / "dataset", progress=meanwhile)
        assert found == [False]
        assert b"stays wrote" in on_disk(study)


def reading(study):
    reader = sqlite3.connect(study / "study.db")
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM sessions").fetchall()
    return closing(reader)


def test_another_programs_read_only_delays_the_erasure(study):
    with app_of(study) as app:
        person = Participant(app, "/?id=goes").start().rate(comment="forget me")
        with reading(study):
            withdraw(person)
            assert Participant(app, "/?id=next").start().finish().code
            assert b"forget me" in on_disk(study)
        assert soon(lambda: b"forget me" not in on_disk(study))


def test_the_command_says_when_it_could_not_erase_and_the_next_start_does(
    study, qosrec, monkeypatch
):
    monkeypatch.setattr("testbed.cli.fieldwork.SCRUB_WAIT_S", 0, raising=False)
    with app_of(study) as app:
        Participant(app, "/?id=goes").start().rate(comment="forget me")
        with reading(study):
            assert "traces of it stay" in qosrec("withdraw", study, "goes", "--yes", fails=True)
        assert b"forget me" in on_disk(study)
        qosrec("entry", "open", study)
        assert b"forget me" not in on_disk(study)


def test_a_copy_in_a_pages_free_space_goes_too(study):
    """SQLite leaves one now and then as rows move between pages. This leaves one for certain."""
    with app_of(study) as app:
        person = Participant(app, "/?id=goes").start().rate(comment="forget me")
        with closing(sqlite3.connect(study / "study.db")) as other, other:
            other.execute("PRAGMA secure_delete=OFF")
            other.execute("CREATE TABLE moved AS SELECT comment FROM views")
            other.execute("DELETE FROM moved WHERE comment = 'forget me'")
        withdraw(person)
        assert b"forget me" not in on_disk(study)


def test_the_privacy_statement_says_what_each_database_keeps(tmp_path, qosrec, server_settings):
    statement = qosrec("privacy", write_study(tmp_path, server=server_settings))
    kept = ["table files", "write-ahead log", "replicas"] if server_settings else ["log emptied"]
    assert all(words in statement for words in kept)
