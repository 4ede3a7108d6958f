import io
import re
import zipfile

import pytest

from tests.studies import Participant, app_of, key_for, write_study

PASSWORD = "a long enough phrase"


def text_of(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


@pytest.fixture
def study(tmp_path, server_settings, qosrec):
    write_study(tmp_path, server=server_settings, arms={"only": {}})
    qosrec("password", tmp_path, "--password", PASSWORD)
    return tmp_path


def test_there_is_no_default_password(tmp_path, qosrec):
    with app_of(write_study(tmp_path)) as app:
        assert "No password is set" in Participant(app, "/dashboard/").page
    assert "at least 10" in qosrec("password", tmp_path, "--password", "short", fails=True)


def test_every_page_needs_the_login_and_tries_are_limited(study):
    with app_of(study) as app:
        guest = Participant(app, "/dashboard/")
        for address in ("entry", "participant", "download/backup"):
            assert guest.post(f"/dashboard/{address}").location == "/dashboard/login"
        assert [guest.post(password="wrong").status_code for _ in range(10)] == [403] * 10
        assert guest.post(password=PASSWORD).status_code == 429


def test_a_new_password_logs_everybody_out(study, qosrec):
    with app_of(study) as app:
        researcher = Participant(app, "/dashboard/").send(password=PASSWORD)
        assert "How far people get" in researcher.page
        qosrec("password", study, "--password", PASSWORD * 2)
        assert "Log in" in researcher.open("/dashboard/").page


def test_the_dashboard_counts_participants_and_finds_one(study):
    with app_of(study) as app:
        finisher = Participant(app).send(agree="yes").send().send(video=1)
        stall = {"type": "stall", "position_s": 17, "duration_ms": 1024}
        finisher.rate(events=finisher.batch(stall), comment="<script>x</script>").finish()
        Participant(app).start().rate(qoe=1).fail()
        Participant(app, f"/?bot={key_for(study, 'bot')}").start().finish()
        researcher = Participant(app, "/dashboard/").send(password=PASSWORD)
        shown = text_of(researcher.page)
        for part in (
            "Consented 2 Finished 1 In progress 1",
            "Video 1 2 Video 2 1",
            "only 6 4.00 2.00 5.00 2.67",
            "only 2 1 1,000 1,024",
            "media 4 1",
        ):
            assert part in shown
        found = researcher.post("/dashboard/participant", key=finisher.code.lower()).text
        assert "Status completed" in text_of(found)
        assert "&lt;script&gt;" in found
        preview = researcher.find(r'href="([^"]*preview[^"]*)"')
        assert "Preview: only" in Participant(app, preview).start().page
        assert "Entry is closed" in researcher.send(entry="close").page


def test_downloads(tmp_path, qosrec):
    qosrec("password", write_study(tmp_path), "--password", PASSWORD)
    with app_of(tmp_path) as app:
        researcher = Participant(app, "/dashboard/").send(password=PASSWORD)

        def download(name):
            return researcher.post(f"/dashboard/download/{name}").data

        assert b"No participant has watched" in download("report")
        Participant(app).start().finish()
        assert "views.csv" in zipfile.ZipFile(io.BytesIO(download("dataset"))).namelist()
        assert "study.db" in zipfile.ZipFile(io.BytesIO(download("backup"))).namelist()
        assert download("report").lower().startswith(b"<!doctype html")
        assert b"completed" in download("payments")
