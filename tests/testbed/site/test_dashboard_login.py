import copy
import time

import pytest

from tests.researchers import PASSWORD, Researcher, write_guarded_study
from tests.studies import Participant, app_of, write_study

SUMMARY = "How far people get"


@pytest.fixture
def app(tmp_path):
    with app_of(write_guarded_study(tmp_path)) as app:
        yield app


def with_copied_cookie(researcher, app):
    """The same page and cookie, in another browser."""
    other = copy.copy(researcher)
    other.client = app.test_client()
    for cookie in researcher.client._cookies.values():
        other.client.set_cookie(cookie.key, cookie.value)
    return other


def test_there_is_no_default_password(tmp_path, qosrec):
    with app_of(write_study(tmp_path)) as app:
        assert "No password is set" in Participant(app, "/dashboard/").page
    assert "at least 10" in qosrec("password", tmp_path, "--password", "short", fails=True)


def test_every_page_needs_the_login_and_tries_are_limited(tmp_path, server_settings):
    with app_of(write_guarded_study(tmp_path, server=server_settings)) as app:
        guest = Participant(app, "/dashboard/")
        for address in ("entry", "participant", "download/backup"):
            assert guest.post(f"/dashboard/{address}").location == "/dashboard/login"
        for address in ("downloads/a-b", "downloads/a-b/file"):
            assert guest.client.get(f"/dashboard/{address}").location == "/dashboard/login"
        assert [guest.post(password="wrong").status_code for _ in range(10)] == [403] * 10
        assert guest.post(password=PASSWORD).status_code == 429


def test_a_new_password_logs_everybody_out(app, tmp_path, qosrec):
    researcher = Researcher(app)
    assert SUMMARY in researcher.page
    qosrec("password", tmp_path, "--password", PASSWORD * 2)
    assert "Log in" in researcher.sees()


def test_logging_out_ends_that_login_in_every_process_and_no_other_login(app, tmp_path):
    researcher, colleague = Researcher(app), Researcher(app)
    with app_of(tmp_path) as other_worker:
        elsewhere = with_copied_cookie(researcher, other_worker)
        assert SUMMARY in elsewhere.sees()
        researcher.send("/dashboard/logout")
        assert elsewhere.post("/dashboard/download/backup").location == "/dashboard/login"
    with app_of(tmp_path) as restarted:
        assert "Log in" in with_copied_cookie(elsewhere, restarted).sees()
        assert SUMMARY in with_copied_cookie(colleague, restarted).sees()


def test_logging_in_again_ends_the_earlier_login(app):
    researcher = Researcher(app)
    earlier = with_copied_cookie(researcher, app)
    researcher.open("/dashboard/login").send(password=PASSWORD)
    assert "Log in" in earlier.sees()


@pytest.mark.parametrize(("shift_s", "goes_on"), [(-120, True), (-86400, True), (43300, False)])
def test_a_login_lasts_twelve_hours_and_outlasts_a_clock_set_back(
    app, monkeypatch, shift_s, goes_on
):
    researcher, now = Researcher(app), time.time
    monkeypatch.setattr(time, "time", lambda: now() + shift_s)
    researcher.post(entry="close")
    assert ("Entry is closed" in researcher.sees()) == goes_on


def test_a_stale_tab_says_so_and_leads_on(app):
    researcher = Researcher(app)
    stale = copy.copy(researcher)
    researcher.send("/dashboard/logout")
    logged_out = stale.post(entry="close").text
    assert "out of date" in logged_out
    assert "Log in" in logged_out

    researcher.send(password=PASSWORD)
    assert "nothing was done" in stale.send(entry="close").page
    assert "Entry is open" in stale.page
    assert SUMMARY in researcher.sees("participant")
    assert "Back to the dashboard" in researcher.sees("no-such-page")
