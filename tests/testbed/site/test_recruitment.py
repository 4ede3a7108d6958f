"""Entry, randomisation, questions, languages, payment and withdrawal."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.sessions.joining.entry import arm_of
from tests.studies import Participant, app_of, exported, key_for, write_study

PROLIFIC = {
    "id_parameter": "PROLIFIC_PID",
    "completion_code": "C1&2",
    "completion_url": "https://recruiter.invalid/done?cc={code}&who={id}",
}


@pytest.fixture
def make_study(tmp_path, server_settings):
    return lambda **settings: write_study(tmp_path, server=server_settings, **settings)


@given(st.integers(1, 5), st.integers(0, 60), st.text(max_size=3))
def test_arms_never_differ_by_more_than_two(arms, arrivals, seed):
    names = list("abcde"[:arms])
    counts = Counter(arm_of(number, names, seed) for number in range(arrivals))
    assert max(counts[name] for name in names) - min(counts[name] for name in names) <= 2


def test_a_link_previewer_makes_no_participant(make_study):
    study = make_study(recruitment={**PROLIFIC, "max_participants": 1})
    with app_of(study) as app:
        for _ in range(10):
            assert Participant(app, "/?PROLIFIC_PID=abc").response.status_code == 200
        assert exported(study).sessions.height == 0
        assert Participant(app, "/?PROLIFIC_PID=abc").start().step == 1


def test_consenting_twice_at_once_makes_one_session(make_study):
    study = make_study()
    with app_of(study) as app, ThreadPoolExecutor(4) as pool:
        person = Participant(app)
        assert {a.status_code for a in pool.map(lambda _: person.post(agree="y"), range(4))} == {
            303
        }
    assert exported(study).sessions.height == 1


def test_a_recruit_resumes_without_cookies_and_cannot_take_part_twice(make_study):
    study = make_study(recruitment=PROLIFIC)
    with app_of(study) as app:
        link = "/?PROLIFIC_PID=5f3a&STUDY_ID=9"
        waiting = Participant(app, link)
        Participant(app, link).start().rate()
        assert waiting.send(agree="yes").step == 2
        again = Participant(app, link).finish()
        assert (
            again.find(r'href="(https:[^"]*)"')
            == "https://recruiter.invalid/done?cc=C1%262&who=5f3a"
        )
        assert Participant(app, link).code == "C1&2"
        assert again.open("/?PROLIFIC_PID=next-at-this-computer").start().step == 1
    dataset = exported(study)
    assert dataset.sessions["recruiter_id"].to_list() == [None, None]
    assert "C1&2" not in (study / "dataset" / "datapackage.json").read_text()
    assert exported(study, include_private=True).sessions["recruiter_id"][0] == "5f3a"


@pytest.mark.parametrize(
    "value", ["", "{{%PROLIFIC_PID%}}", "%25SURVEY_CODE%25", "undefined", "[id]"]
)
def test_an_unfilled_placeholder_is_caught(tmp_path, value):
    with app_of(write_study(tmp_path, recruitment=PROLIFIC)) as app:
        person = Participant(app, f"/?PROLIFIC_PID={value}")
    assert person.response.status_code == 400
    assert "lacks your participant id" in person.page


def test_previews_and_bots_take_no_place_and_stay_out_of_exports(make_study):
    study = make_study(recruitment={"max_participants": 8})
    with app_of(study) as app:
        for _ in range(8):
            preview = Participant(app, f"/?preview={key_for(study, 'preview')}&arm=bfs").start()
            assert "Preview: bfs" in preview.page
            Participant(app, f"/?bot={key_for(study, 'bot')}").start()
            Participant(app).start()
        assert Participant(app, "/?preview=guess").response.status_code == 403
    assert Counter(exported(study).sessions["arm"]) == {"related": 4, "bfs": 4}
    assert exported(study, include_test=True).sessions.height == 24


def test_the_cap_holds_under_a_rush(make_study):
    with app_of(make_study(recruitment={"max_participants": 5})) as app:
        people = [Participant(app) for _ in range(12)]
        with ThreadPoolExecutor(12) as pool:
            answers = Counter(pool.map(lambda p: p.post(agree="yes").status_code, people))
        assert answers == {303: 5, 403: 7}
        assert "All places are taken" in Participant(app).page


def test_closing_entry_lets_others_finish(make_study, qosrec):
    study = make_study()
    with app_of(study) as app:
        inside = Participant(app).start()
        qosrec("entry", "close", study)
        assert Participant(app).response.status_code == 403
        assert inside.open("/").finish().code
        qosrec("entry", "open", study)
        assert Participant(app).start().step == 1


def test_a_classroom_behind_one_address_gets_in_but_a_flood_does_not(tmp_path):
    def enter(address):
        headers = {"X-Forwarded-For": address}
        return Participant(app, headers=headers).post(agree="yes").status_code

    with app_of(write_study(tmp_path, server={"proxies": 1})) as app:
        assert Counter(enter("192.0.2.7") for _ in range(150)) == {303: 150}
    with app_of(write_study(tmp_path, server={"proxies": 1, "entries_per_minute": 150})) as app:
        assert (enter("192.0.2.7"), enter("192.0.2.8")) == (429, 303)
    assert not any(b"192.0.2" in file.read_bytes() for file in tmp_path.glob("study.db*"))


def test_withdrawal_erases_all_but_a_count(make_study, qosrec):
    study = make_study(recruitment={"id_parameter": "id"})
    with app_of(study) as app:
        Participant(app, "/?id=stays").start().finish()
        Participant(app, "/?id=by-mail").start().rate(comment="please forget me")
        person = Participant(app, "/?id=by-link").start().rate(comment="please forget me")
        assert "answers are erased" in person.open("/withdraw").send().page
        qosrec("withdraw", study, "by-mail", "--yes")
        for file in study.glob("study.db*"):
            assert b"forget me" not in file.read_bytes()
            assert b"by-link" not in file.read_bytes()
    dataset = exported(study, include_private=True)
    assert dataset.sessions["recruiter_id"].to_list() == ["stays"]
    assert (dataset.views.height, dataset.about.notes["withdrawn"]) == (5, 2)


def test_questions_in_two_languages_and_pay_despite_a_failed_check(make_study, qosrec):
    colours = [{"en": "Red", "el": "Κόκκινο"}, {"en": "Blue", "el": "Μπλε"}]
    study = make_study(
        session={"views": 1},
        recruitment={"id_parameter": "id"},
        translations={"el": {"proceed": "Συνέχεια"}},
        questions=[
            {"id": "check", "text": "Pick blue", "options": colours, "correct": "Blue"},
            {"id": "notes", "text": "Anything else?", "when": "after", "required": False},
        ],
    )
    with app_of(study) as app:
        Participant(app, "/?id=leaves").send(agree="yes")
        person = Participant(app, "/?id=p1", headers={"Accept-Language": "el-GR"}).send(agree="yes")
        assert all(text in person.page for text in ('lang="el"', "Κόκκινο", "Συνέχεια"))
        assert person.post().status_code == person.post(**{"answer-check": 5}).status_code == 400
        person.send(**{"answer-check": 0}).send().send(video=0).rate()
        assert not person.code
        assert person.send(**{"answer-notes": "Private"}).code
    dataset = exported(study)
    assert dataset.answers.select("answer", "passed", "text").rows() == [
        ("Red", False, None),
        (None,) * 3,
    ]
    assert dataset.sessions.select("language", "failed_checks").row(1) == ("el", 1)
    qosrec("payments", study, "--out", study / "pay.csv")
    payments = pl.read_csv(study / "pay.csv")
    assert payments.select("recruiter_id", "pay").rows() == [("leaves", 0), ("p1", 1)]
    assert not {"arm", "failed_checks", "session_id"} & set(payments.columns)
    statement = qosrec("privacy", study)
    assert all(text in statement for text in ('"Anything else?"', "recruiter's id", "127.0.0.1"))
