import json
import time

import pytest

from testbed.store import counters
from tests.researchers import Researcher, text_of, write_guarded_study
from tests.studies import Participant, app_of, key_for, rating, served


def assert_shown(page, *parts):
    assert [part for part in parts if part not in page] == [], page


def withdraw(person):
    person.open("/withdraw").send()


def test_the_dashboard_counts_participants_and_finds_one(tmp_path, server_settings):
    study = write_guarded_study(tmp_path, server=server_settings, arms={"only": {}})
    with app_of(study) as app:
        finisher = Participant(app).send(agree="yes").send().send(video=1)
        stall = {"type": "stall", "position_s": 17, "duration_ms": 1524}
        seek = {"type": "override", "position_s": 17, "detail": "seek"}
        finisher.rate(events=finisher.batch(stall, seek), comment="<script>x</script>").finish()
        Participant(app).start().rate(qoe=1).fail()
        leaver = Participant(app).send(agree="yes").send().send(video=1)
        left = {"type": "stall", "position_s": 8, "duration_ms": 300, "detail": "cut short"}
        leaver.send_events(leaver.batch(rating("interest", 1), left))
        bot = Participant(app, f"/?bot={key_for(study, 'bot')}").start().finish()
        researcher = Researcher(app)
        assert_shown(
            researcher.sees(),
            "Consented 3 Finished 1 In progress 2",
            "Video 1 3 Video 2 1",
            "only 3.57 (7) 2.00 (6) 5.00 (6) 2.67 (6)",
            "Natural buffering (s) only 7 3 2 3.0 1.8",
            "Withdrew only 1 0 1 1 0",
            "media 4 1",
            "Left out: 1 bot.",
        )
        found = researcher.post("/dashboard/participant", key=finisher.code.lower()).text
        assert_shown(text_of(found), "Status completed", "1 override(s)", "&lt;script&gt;")
        assert "ratings are made up" in researcher.post("/dashboard/participant", key=bot.code).text
        preview = researcher.find(r'href="([^"]*preview[^"]*)"')
        assert "Preview: only" in Participant(app, preview).start().page


def test_every_figure_is_of_the_version_that_is_picked_withdrawals_too(tmp_path):
    versions = {}
    for arm, finish, leave in (("first", 1, 2), ("second", 0, 1), ("third", 2, 0), ("next", 0, 0)):
        with app_of(write_guarded_study(tmp_path, arms={arm: {}})) as app:
            versions[arm] = app.extensions["live_study"].current.id
            for _ in range(finish):
                Participant(app).start().finish()
            for _ in range(leave):
                withdraw(Participant(app).start())
    with app_of(tmp_path) as app:
        researcher = Researcher(app)
        first, second, unused = (
            researcher.sees(f"?version={versions[arm]}") for arm in ("first", "second", "next")
        )
        assert_shown(first, "Finished 1 In", "fault 0 Withdrew 2", "Withdrew first 0 0 0 0 2")
        assert_shown(second, "Consented 0 Finished", "Withdrew second 0 0 0 0 1")
        assert_shown(unused, "Consented 0 Finished", "Withdrew next 0 0 0 0 0")
        assert_shown(researcher.sees("?version=none"), "Finished 2 In", "fault 0 Withdrew 0")

        with app.extensions["live_study"].database.write() as connection:
            counters.add(connection, counters.WITHDRAWN, 4)
        assert "4 withdrew before versions and arms were recorded" in researcher.sees()


def test_the_dashboard_says_why_entry_is_closed(tmp_path):
    with app_of(write_guarded_study(tmp_path, recruitment={"max_participants": 1})) as app:
        researcher, person = Researcher(app), Participant(app).start()
        assert_shown(researcher.sees(), "every place is taken", "0 finished and 1 in progress")
        assert "closed by hand" in researcher.send(entry="close").page
        person.finish()
        assert "the study is full" in researcher.send(entry="open").page


@pytest.mark.parametrize(("age_days", "warns"), [(22, False), (24, True), (40, True)])
def test_a_running_dashboard_warns_before_youtubes_data_expires(tmp_path, age_days, warns):
    with app_of(write_guarded_study(tmp_path)) as app:
        researcher = Researcher(app)
        (tmp_path / "youtube").mkdir()
        fetched = {"format": 1, "fetched_at": time.time() - age_days * 86_400, "videos": {}}
        (tmp_path / "youtube" / "metadata.json").write_text(json.dumps(fetched))
        assert (f"data is {age_days} days old" in researcher.sees()) == warns


def test_serve_and_the_dashboard_name_missing_videos_and_texts(tmp_path, clip):
    study, log = tmp_path / "study", tmp_path / "log"
    write_guarded_study(study, clip="lost.mp4", translations={"el": {"start": "Έναρξη"}})
    (study / "lost.mp4").write_bytes(clip.read_bytes())
    with app_of(study) as app:
        Participant(app).start()
    (study / "lost.mp4").unlink()
    with log.open("w") as errors, served(study, stderr=errors), app_of(study) as app:
        page = Researcher(app).sees()
    for told in (page, log.read_text()):
        assert_shown(told, "lacks 1 video file(s)", ": lost.mp4.", "[translations.el] lacks")
    assert "no video can be played" in page
