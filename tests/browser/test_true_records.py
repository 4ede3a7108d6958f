"""A view's row says what was played and waited for, whatever the participant does."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.nginx import nginx
from tests.processes import free_port
from tests.studies import STARS, exported, served

own_player = pytest.mark.parametrize("player", ["own"])
MEDIA = re.compile(r"/media/\w+/\d+(\?.*)?$")
LONG_WAITS = {"stall_every_s": 1.0, "stall_ms": 30_000}


def first_view(study):
    return exported(study).views.row(0, named=True)


def test_leaving_during_a_stall_records_the_wait_as_cut_short(page, make_study):
    study = make_study(delivery=LONG_WAITS)
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        page.locator("#play").click()
        acting.wait_for_stall(page, after_s=0.9)
        page.wait_for_timeout(600)
        page.goto("about:blank")
        view = acting.stored_view(study, lambda view: view["watched_s"] > 0.9)
    assert (view["delivered_stalls"], view["due_stalls"], view["cut_short"]) == (1, 1, "stall")
    assert 600 <= view["delivered_stall_ms"] < 30_000


def test_the_start_up_delay_outlasts_a_reload_and_going_on_cuts_it_short(page, make_study):
    study = make_study(delivery={"startup_ms": 60_000})
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        for _ in range(2):
            acting.reload(page)
            page.locator("#play").click()
            page.wait_for_timeout(600)
            acting.expect_state(page, "waiting")
        acting.go_on(page, 1)
    view = first_view(study)
    assert (view["cut_short"], view["watched_s"]) == ("startup", pytest.approx(0, abs=0.1))
    assert view["startup_ms"] >= 1200
    assert exported(study).events.filter(type="startup").height == 1


def test_an_ended_video_stays_ended_and_has_been_watched_enough(page, make_study):
    study = make_study(session={"min_watch_s": 20})
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 0")
        at_first = page.locator(".stage").inner_text()
        acting.play_to_end(page)
        acting.reload(page)
        acting.expect_state(page, "ended")
        expect(page.get_by_text("s more to go on")).to_be_hidden()
        acting.go_on(page, 1)
    assert exported(study).events.filter(type="play").height == 1
    assert "Watch 4 s more" in at_first


def test_one_tab_is_live_and_the_other_says_so(page, context, make_study):
    study = make_study(delivery=LONG_WAITS)
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        page.locator("#play").click()
        acting.wait_for_stall(page, after_s=0.9)
        second = context.new_page()
        second.goto(url)
        expect(page.get_by_text("open in another tab")).to_be_visible()
        expect(page.locator(".stars").first).to_be_hidden()
        acting.expect_state(second, "paused")
        second.locator("#play").click()
        second.wait_for_timeout(1000)
        acting.expect_state(second, "waiting")
        acting.go_on(second, 1)
    view = first_view(study)
    assert (view["delivered_stalls"], view["watched_s"]) == (1, pytest.approx(1, abs=0.45))
    assert view["delivered_stall_ms"] > 1000


@own_player
def test_stars_for_a_view_that_another_device_closed_never_show_as_saved(page, browser, study, url):
    acting.reach_first_video(page, url)
    with browser.new_context(storage_state={"cookies": page.context.cookies()}) as other:
        phone = other.new_page()
        phone.goto(url)
        acting.go_on(phone, 1)
    page.locator("#play").click()
    page.wait_for_timeout(500)
    acting.give_stars(page, {"qos": 1})
    expect(page.get_by_text("open in another tab")).to_be_visible()
    assert page.locator("#saving").text_content() != "Saved"
    view = first_view(study)
    assert (view["qos"], view["watched_s"]) == (STARS["qos"], 0)


def test_a_seek_is_undone_and_flagged_and_skips_no_stall(page, make_study):
    study = make_study(delivery={"stall_every_s": 1.5, "stall_ms": 400})
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        acting.play_past(page, 0.1)
        page.locator("#play").click()
        acting.seek(page, 3.9)
        page.wait_for_timeout(500)
        assert acting.position(page) < 2.5
        acting.play_to_end(page)
        acting.go_on(page, 1)
    dataset = exported(study)
    assert dataset.events.filter(type="override")["detail"].to_list() == ["seek"]
    stalls = dataset.events.filter(type="stall")["position_s"]
    assert stalls.to_list() == pytest.approx([1.5, 3], abs=0.45)
    assert dataset.views["player_overrides"][0] == 1


def test_another_speed_is_undone_and_flagged(page, study, url):
    acting.reach_first_video(page, url, "Video 1")
    acting.play_past(page, 0.1)
    acting.set_speed(page, 2)
    acting.expect_state(page, "ended")
    rate = "window.fakePlayer?.getPlaybackRate() ?? document.querySelector('video').playbackRate"
    assert page.evaluate(rate) == 1
    acting.go_on(page, 1)
    assert exported(study).events.filter(type="override")["detail"].to_list() == ["speed"]


@own_player
def test_a_stall_is_logged_whole_where_frames_run_ahead_of_the_clock(page, study, url):
    """As Firefox's do on a busy machine, by up to 0.4 s."""
    page.add_init_script(
        """const request = HTMLVideoElement.prototype.requestVideoFrameCallback;
        HTMLVideoElement.prototype.requestVideoFrameCallback = function (then) {
            request.call(this, (now, f) => then(now, { ...f, mediaTime: f.mediaTime + 0.4 }));
        };"""
    )
    acting.reach_first_video(page, url, "Video 1")
    acting.play_to_end(page)
    acting.go_on(page, 1)
    assert first_view(study)["delivered_stall_ms"] > 1400


@own_player
def test_a_restart_behind_nginx_is_waited_out(page, study, clip, tmp_path_factory):
    content, port, held = clip.read_bytes(), free_port(), []

    def send_the_start(route):
        headers = {"Content-Range": f"bytes 0-{2**16 - 1}/{len(content)}"}
        route.fulfill(status=206, body=content[: 2**16], headers=headers)
        page.route(MEDIA, lambda route: held.append(route), times=1)

    with nginx(tmp_path_factory.mktemp("nginx"), port) as url:
        with served(study, port):
            page.route(MEDIA, send_the_start, times=1)
            acting.reach_first_video(page, url, "Video 0")
            acting.give_stars(page, {"interest": 5})
            expect(page.locator("#saving")).to_have_text("Saved")
            page.locator("#play").click()
            acting.wait_for_stall(page, after_s=0.1)
        held[0].continue_()
        page.wait_for_timeout(11_000)
        with served(study, port):
            acting.expect_state(page, "ended")
            expect(page.locator("input[name=interest][value='5']")).to_be_checked()
            acting.go_on(page, 1)
    view = first_view(study)
    assert (view["video_id"], view["playback_error"], view["player_overrides"]) == ("v0", None, 0)
    assert view["buffering_ms"] > 11_000


@own_player
def test_offline_stars_show_and_the_form_locks_once_it_is_sent(page, context, study, url):
    with page.expect_response("**/star-lit.svg"):
        acting.reach_first_video(page, url)
    context.set_offline(True)
    acting.give_stars(page)
    page.locator(".slate button").first.click()
    expect(page.locator("input[name=qos][value='5']")).to_be_disabled()
    expect(page.locator(".slate button").last).to_be_disabled()
    context.set_offline(False)
    expect(page.locator("#progress")).to_have_attribute("value", "2")
    assert exported(study).views.select(*STARS).row(0, named=True) == STARS


@own_player
def test_a_wifi_portal_is_not_taken_for_the_server(page, study, url):
    acting.reach_first_video(page, url)
    page.route("**/views/**", lambda route: route.fulfill(body="Log in", content_type="text/html"))
    acting.give_stars(page, {"qos": 1})
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.unroute_all()
    expect(page.locator("#saving")).to_have_text("Saved")
    assert first_view(study)["qos"] == 1


@pytest.mark.parametrize("player", ["own"])
def test_a_star_that_is_saved_while_another_tab_loads_shows_there(page, url):
    acting.reach_first_video(page, url, "Video 1")
    page.route("**/events?*", lambda route: route.abort())
    acting.give_stars(page, {"qos": 4})
    second, held = page.context.new_page(), []
    second.route("**/takeover.js", lambda route: held.append(route))
    second.goto(url, wait_until="commit")
    expect(second.locator("input[name=qos][value='4']")).not_to_be_checked()
    page.unroute("**/events?*")
    expect(page.locator("#saving")).to_have_text("Saved")
    held[0].continue_()
    expect(second.locator("input[name=qos][value='4']")).to_be_checked()
