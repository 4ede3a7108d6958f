"""A study reaches its target, pays for work done, and knows those who have withdrawn."""

import re

import polars as pl
import pytest
import sqlalchemy as sa

from testbed.store import tables
from tests.studies import STARS, Participant, app_of, exported, rating, write_study

BY_ID = {"id_parameter": "id"}


@pytest.fixture
def make_study(tmp_path, server_settings):
    return lambda **settings: write_study(tmp_path, server=server_settings, **settings)


@pytest.fixture
def payments(tmp_path, qosrec):
    def listed():
        qosrec("payments", tmp_path, "--out", tmp_path / "pay.csv")
        return dict(pl.read_csv(tmp_path / "pay.csv").select("recruiter_id", "pay").rows())

    return listed


def test_one_who_leaves_frees_their_place_and_may_still_finish(make_study, monkeypatch):
    study = make_study(recruitment={"max_participants": 2}, session={"views": 1})
    with app_of(study) as app:
        leaver = Participant(app).start()
        Participant(app).start().finish()
        assert Participant(app).response.status_code == 403
        clock = tables.time.time_ns
        monkeypatch.setattr(tables.time, "time_ns", lambda: clock() + 3601 * 10**9)
        assert Participant(app).response.status_code == 200
        assert Participant(app).start().finish().code
        assert "not taking new participants" in Participant(app).page
        assert leaver.finish().code


def test_one_who_finished_and_withdrew_is_paid_once(make_study, payments):
    study = make_study(recruitment=BY_ID, session={"views": 1}, arms={"only": {}})
    with app_of(study) as app:
        person = Participant(app, "/?id=ab12").start().finish()
        code = person.code
        assert Participant(app, "/?id=AB12").code == code
        person.open("/withdraw").send()
        Participant(app, "/?id=early").start().open("/withdraw").send()
        for link in ("/?id=ab12", "/?id=AB12", "/?id=early"):
            assert "You have withdrawn" in Participant(app, link).page
        assert Participant(app, "/?id=ab12").code == code
    assert payments() == {"ab12": 1}
    dataset = exported(study)
    assert dataset.sessions.is_empty()
    assert list(dataset.about.notes["withdrawn_by_arm"].values()) == [{"only": 2}]


def test_a_withdrawal_holds_without_recruiter_ids(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        person = Participant(app).start().finish().open("/withdraw").send()
        assert "You have withdrawn" in person.open("/").page


def test_pay_follows_the_work_done(make_study, payments):
    with app_of(make_study(recruitment=BY_ID, session={"views": 2, "abandoned_after_s": 0})) as app:
        Participant(app, "/?id=one-failure").start().fail()
        for name, step, given in (("missed-finish", 2, 4), ("half-rated", 2, 2), ("early", 1, 4)):
            person = Participant(app, f"/?id={name}").start()
            if step == 2:
                person.rate()
            person.send_events(person.batch(*[rating(*star) for star in STARS.items()][:given]))
    assert payments() == {"one-failure": 0, "missed-finish": 1, "half-rated": 0, "early": 0}


def test_someone_stranded_is_told_so_and_paid(tmp_path, payments):
    with app_of(write_study(tmp_path, recruitment=BY_ID)) as app:
        person = Participant(app, "/?id=unlucky").start()
        while not person.fail().code:
            person.send(video=person.offered[0])
    assert "You are done" not in person.page
    assert "technical fault" in person.page
    assert payments() == {"unlucky": 1}


def test_missing_files_never_end_a_session(tmp_path, clip):
    own = tmp_path / "clip.mp4"
    own.write_bytes(clip.read_bytes())
    with app_of(write_study(tmp_path, clip="clip.mp4")) as app:
        person = Participant(app).start()
        own.rename(tmp_path / "away")
        person.fail()
        assert (person.offered, person.code) == ([], None)
        assert "videos are unavailable" in person.page
        (tmp_path / "away").rename(own)
        assert person.open().send(video=person.offered[0]).finish().code
    assert exported(tmp_path).sessions.select("status", "views").row(0) == ("completed", 5)


def test_no_statement_needs_a_newer_sqlite_than_servers_have(tmp_path):
    """RETURNING came with 3.35, and RHEL 9 has 3.34."""
    statements = []

    def note(connection, cursor, statement, *more):
        statements.append(statement)

    with app_of(write_study(tmp_path)) as app:
        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            person = Participant(app).start()
            person.rate(events=person.batch(rating("qos", 1))).finish().open("/withdraw").send()
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert len(statements) > 50
    assert [text for text in statements if re.search("RETURNING", text)] == []
