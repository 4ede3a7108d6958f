"""A session's steps through the real app, on each database."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import read_dataset
from tests.studies import STARS, Participant, app_of, exported, rating, write_study


@pytest.fixture
def study(tmp_path, server_settings):
    return write_study(tmp_path, server=server_settings, session={"abandoned_after_s": 0})


@pytest.fixture
def app(study):
    with app_of(study) as app:
        yield app


def test_the_export_holds_the_slate_the_baseline_the_cache_and_the_plan(tmp_path, server_settings):
    write_study(tmp_path, server=server_settings, arms={"nudged": {"policy": "bfs"}})
    with app_of(tmp_path) as app:
        person = Participant(app).send(agree="yes").send()
        assert sorted(person.offered) == [0, 1, 2, 3, 4, 5]
        person.send(video=1)
        assert person.player["plan"]["stalls"] == [[8, 1000], [16, 1000], [24, 1000]]
        assert "nudged" not in person.page
        assert "cached" not in person.page
        assert person.rate(place=3).finish().code
    dataset = exported(tmp_path)
    first = dataset.recommendations.filter(step=1)
    assert first["video_id"].to_list() == ["v2", "v4", "v6", "v8", "v10"]
    assert first["baseline_video_id"].to_list() == ["v2", "v3", "v4", "v5", "v6"]
    assert first["clicked"].arg_true().to_list() == [3]
    second = dataset.views.select("video_id", "cached", "origin", "position", "nudged").row(1)
    assert second == ("v8", True, "slate", 4, True)
    assert dataset.views["planned_stalls"].to_list() == [3, 0, 0, 0, 0]
    assert dataset.views["outcome"].to_list() == ["continued"] * 4 + ["completed"]
    assert dataset.caches.select(pl.col("region").unique(), pl.len()).row(0) == ("GR", 20)


def test_every_format_holds_the_same_dataset(tmp_path, qosrec):
    with app_of(write_study(tmp_path)) as app:
        person = Participant(app).start()
        person.rate(events=person.batch(rating("qos", 2))).finish()
    for file_format in ("csv", "parquet", "xlsx"):
        assert "5 views" in qosrec(
            "export", tmp_path, "--format", file_format, "--out", tmp_path / file_format
        )
    first, *others = (read_dataset(tmp_path / name) for name in ("csv", "parquet", "xlsx"))
    for table in ("sessions", "views", "recommendations", "events", "caches"):
        assert all(getattr(first, table).equals(getattr(other, table)) for other in others)


def test_a_rating_sent_twice_at_once_or_replayed_makes_one_row_and_one_advance(app, study):
    person = Participant(app).start()
    action, fields = person.action, {**STARS, "video": person.offered[0]}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: person.post(action, **fields), range(6)))
    assert {answer.status_code for answer in answers} == {303}
    person.open().rate()
    person.send(action, **fields | {"qoe": 1})
    person.send_events(person.batch(rating("qoe", 1)), action)
    assert person.step == 3
    assert exported(study).views["qoe"].to_list() == [3, 3, None]


def test_events_sent_again_are_stored_and_counted_once(app, study):
    person = Participant(app).start()
    stall = {"type": "stall", "position_s": 8, "duration_ms": 1010, "planned_ms": 1000}
    first, second = person.batch(stall, rating("qos", 1)), person.batch(rating("qos", 2))
    both = json.dumps(json.loads(first) + json.loads(second))
    assert [person.send_events(batch).status_code for batch in (first, both, first)] == [204] * 3
    dataset = exported(study)
    assert dataset.events.height == 3
    assert dataset.views.select("qos", "delivered_stall_ms", "outcome").row(0) == (
        2,
        1010,
        "abandoned",
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"qos": 6},
        {"qos": "x"},
        {"qos": ""},
        {"video": 39},
        {"video": ""},
        {"comment": "x" * 2001},
        {"csrf_token": "x"},
        {"events": '[{"type": "play"}]'},
        {"events": "[" * 100_000},
        {"comment": "x" * 600_000},
    ],
    ids=lambda changes: str(changes)[:24],
)
def test_a_submission_that_does_not_fit_the_session_is_refused(tmp_path, changes):
    with app_of(write_study(tmp_path)) as app:
        person = Participant(app).start()
        answer = person.post(**{**STARS, "video": person.offered[0]} | changes)
        assert answer.status_code in (400, 403, 413)
        assert person.open().step == 1


def test_steps_cannot_be_skipped(app):
    person = Participant(app)
    assert person.post().status_code == 400
    person.send(agree="yes")
    assert "How it works" in person.send("/views/1/open", video=0).page
    assert person.post("/views/1/submit", **STARS).status_code == 400
    assert person.send().post(video=30).status_code == 400
    assert person.send(video=0).post("/views/2/submit", **STARS).status_code == 400


def test_too_little_watching_is_refused(tmp_path):
    with app_of(write_study(tmp_path, session={"min_watch_s": 20})) as app:
        person = Participant(app).start()
        claim = person.batch({"type": "progress", "position_s": 25})
        answer = person.post(**STARS, video=person.offered[0], events=claim)
        assert "watch a little more" in answer.text


def test_a_failed_video_is_neither_a_rating_nor_abandonment(app, study):
    person = Participant(app).start()
    slate = person.offered
    assert person.rate().fail().offered == slate[1:]
    dataset = exported(study)
    assert dataset.sessions.select("status", "technical_failures", "views").row(0) == (
        "technical",
        1,
        1,
    )
    assert dataset.views["outcome"].to_list() == ["technical"]
    person.send(video=slate[1]).finish()
    views = exported(study).views
    assert views["origin"].to_list() == ["trending", "fresh", "slate", "slate", "slate"]
    assert f"v{slate[0]}" not in views["video_id"]


def test_someone_whose_videos_all_fail_still_gets_a_code(app, study):
    person = Participant(app).start()
    while not person.fail().code:
        person.send(video=person.offered[0])
    assert exported(study).sessions["status"].to_list() == ["technical"]


def test_a_tiny_catalog_ends_the_session_when_it_runs_out(tmp_path):
    with app_of(write_study(tmp_path, videos=3)) as app:
        assert Participant(app).start().finish().code
    assert exported(tmp_path).recommendations["step"].to_list() == [1, 1, 2]


def test_ids_and_comments_stay_text(tmp_path, server_settings):
    write_study(tmp_path, server=server_settings)
    for file in tmp_path.glob("*.*[vt]"):
        text = file.read_text().replace("Video ", "<b>&")
        file.write_text(
            "".join(f"-{p}" if p[:1].isdigit() else f"v{p}" for p in text.split("v"))[1:]
        )
    comment = "=cmd|' /C calc'!A0\nΠολύ \"καλό\", ναι"
    with app_of(tmp_path) as app:
        person = Participant(app).start()
        assert "<b>" not in person.page
        person.rate(comment=comment)
    assert exported(tmp_path).views["comment"].null_count() == 2
    views = exported(tmp_path, include_private=True).views
    assert (views["comment"][0], views["video_id"][0][0]) == (comment, "-")
    for file in (tmp_path / "dataset").glob("*.csv"):
        with file.open(encoding="utf-8", newline="") as rows:
            assert not [c for row in csv.reader(rows) for c in row if c.startswith(tuple("=+-@"))]


def test_open_sessions_keep_their_version_and_the_report_names_both(study, server_settings, qosrec):
    with app_of(study) as app:
        early = Participant(app).start()
    write_study(study, videos=12, server=server_settings, session={"views": 2, "slate": 3})
    with app_of(study) as app:
        early.client.application = app
        assert len(early.open().offered) == 5
        early.finish()
        Participant(app).start().finish()
    dataset = exported(study)
    assert dataset.sessions["views"].to_list() == [5, 2]
    assert list(dataset.about.versions) == dataset.sessions["version"].to_list()
    qosrec("analyze", study, "--out", study / "report")
    report = (study / "report" / "report.html").read_text()
    assert all(version in report for version in dataset.about.versions)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["go", "fail", "replay"]), st.integers(0, 50)), max_size=14)
)
def test_any_order_of_requests_leaves_a_sound_session(tmp_path_factory, moves):
    study = write_study(tmp_path_factory.mktemp("study"), videos=12)
    with app_of(study) as app:
        person, sent = Participant(app).start(), []
        token = person.token
        for move, number in moves:
            if move == "replay" and sent:
                before, (action, fields) = person.offered, sent[number % len(sent)]
                assert person.send(action, **fields).offered == before
            elif not person.code:
                action = person.action.replace("submit", "failure" if move == "fail" else "submit")
                click = (
                    {"video": person.offered[number % len(person.offered)]}
                    if person.offered
                    else {}
                )
                sent.append((action, {"csrf_token": token, **STARS, **click}))
                person.send(action, **sent[-1][1])
    views = exported(study).views
    assert views["step"].to_list() == list(range(1, views.height + 1))
    assert views["video_id"].is_unique().all()
    assert views["qoe"][:-1].null_count() == 0
    assert set(views["outcome"][:-1]) <= {"continued"}
