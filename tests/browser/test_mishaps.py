"""What goes wrong for real participants, on both players where it can."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.processes import free_port
from tests.studies import STARS, exported, served, write_study

own_player = pytest.mark.parametrize("player", ["own"])


def test_reload_back_a_second_tab_and_a_restart_keep_the_place(page, context, study):
    def place(page):
        acting.expect_state(page, "paused")
        return page.locator("h1, .progress label, .slate .name").all_inner_texts()

    port = free_port()
    with served(study, port) as (url, _):
        acting.reach_first_video(page, url)
        acting.go_on(page, 1)
        acting.go_on(page, 2)
        before = place(page)
        acting.give_stars(page, {"qos": 1})
        expect(page.locator("#saving")).to_have_text("Saved")
        page.go_back()
        assert place(page) == before
        second = context.new_page()
        second.goto(url)
        assert place(second) == before
    with served(study, port):
        page.get_by_role("link", name="Continue here").click()
        assert place(page) == before
        expect(page.locator("input[name=qos][value='1']")).to_be_checked()
        acting.go_on(page, 3)
        second.get_by_role("link", name="Continue here").click()
        expect(second.locator("#progress")).to_have_attribute("value", "4")
    views = exported(study).views
    assert views["step"].to_list() == [1, 2, 3, 4]
    assert views.select(*STARS).row(2, named=True) == STARS


@own_player
def test_a_connection_that_drops_for_20_s_loses_and_doubles_nothing(page, context, study, url):
    acting.reach_first_video(page, url, "Video 1")
    page.locator("#play").click()
    acting.expect_state(page, "playing")
    context.set_offline(True)
    acting.give_stars(page)
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    acting.expect_state(page, "ended")
    page.locator(".slate button").first.click()
    page.wait_for_timeout(15_000)
    expect(page.locator(".stars :checked")).to_have_count(4)
    context.set_offline(False)
    expect(page.locator("#progress")).to_have_attribute("value", "2")
    dataset = exported(study)
    assert dataset.views.select(*STARS, "delivered_stalls").row(0) == (*STARS.values(), 1)
    assert dataset.events.filter(type="rating").height == 4


def test_the_code_waits_for_a_slow_save_whose_answer_is_lost(page, tmp_path, clip):
    held = []
    with served(write_study(tmp_path, clip=clip, session={"views": 1})) as (url, _):
        acting.reach_first_video(page, url)
        page.route("**/submit?*", lambda route: held.append(route), times=1)
        acting.give_stars(page)
        page.get_by_role("button", name="Finish").click()
        page.wait_for_timeout(1000)
        expect(page.locator("#code")).to_have_count(0)
        assert exported(tmp_path).sessions["status"].to_list() == ["open"]
        held[0].fetch(max_redirects=0)
        held[0].abort()
        expect(page.locator("#code")).not_to_be_empty()
    assert exported(tmp_path).views["outcome"].to_list() == ["completed"]


def test_the_view_on_which_the_tab_closes_is_in_the_export(page, make_study):
    study = make_study(session={"abandoned_after_s": 0})
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 0")
        acting.give_stars(page, {"interest": 1})
        acting.play_past(page, 1)
        page.goto("about:blank")
        view = acting.stored_view(study, lambda view: view["watched_s"] >= 1)
    assert (view["outcome"], view["interest"], view["qoe"]) == ("abandoned", 1, None)


@pytest.mark.parametrize("how", ["pause", "hide"])
def test_time_away_during_a_stall_is_neither_watching_nor_stalling(page, study, url, how):
    acting.reach_first_video(page, url, "Video 1")
    page.locator("#play").click()
    acting.wait_for_stall(page, after_s=1.9)
    expect(page.locator(".spinner")).to_be_visible()
    page.locator("#play").click() if how == "pause" else acting.set_hidden(page, True)
    page.wait_for_timeout(100)
    stopped_at = acting.position(page)
    page.wait_for_timeout(3000)
    acting.set_hidden(page, False)
    acting.expect_state(page, "paused")
    assert acting.position(page) == pytest.approx(stopped_at, abs=0.05)
    acting.play_to_end(page)
    acting.go_on(page, 1)
    view = exported(study).views.row(0, named=True)
    assert view["delivered_stalls"] == 1
    assert 1400 < view["delivered_stall_ms"] < 3000
    assert view["hidden_ms"] >= 3000 if how == "hide" else view["hidden_ms"] == 0


@own_player
def test_a_refused_play_brings_back_the_button_and_the_schedule_waits(page, study, url):
    page.add_init_script(
        """const play = HTMLMediaElement.prototype.play;
        let calls = 0;
        HTMLMediaElement.prototype.play = function () {
            if (calls++ % 2) return play.call(this);
            return Promise.reject(new DOMException("no", "NotAllowedError"));
        };"""
    )
    acting.reach_first_video(page, url, "Video 1")
    page.locator("#play").click()
    expect(page.locator(".big-play")).to_be_visible()
    assert acting.position(page) == 0
    page.locator("#play").click()
    acting.wait_for_stall(page, after_s=1.9)
    expect(page.locator(".big-play")).to_be_visible()
    acting.play_to_end(page)
    acting.go_on(page, 1)
    events = exported(study).events
    assert (events.filter(type="blocked").height, events.filter(type="stall").height) == (2, 1)


def test_a_reload_goes_on_from_where_the_video_was_and_repeats_no_stall(page, study, url):
    acting.reach_first_video(page, url, "Video 1")
    acting.play_past(page, 2.5)
    page.locator("#play").click()
    page.get_by_label("Comment").fill("Half a thought")
    page.reload()
    acting.expect_state(page, "paused")
    expect(page.get_by_label("Comment")).to_have_value("Half a thought")
    page.wait_for_function(f"() => {acting.POSITION} >= 2")
    acting.play_to_end(page)
    acting.go_on(page, 1)
    assert exported(study).views.select("due_stalls", "delivered_stalls").row(0) == (1, 1)


@own_player
def test_a_real_shortage_of_data_is_logged_as_buffering_not_as_a_stall(page, study, url, clip):
    content, held = clip.read_bytes(), []

    def send(route, end):
        first = int(re.search(r"\d+", route.request.headers["range"])[0])
        headers = {"Content-Range": f"bytes {first}-{end - 1}/{len(content)}"}
        route.fulfill(status=206, body=content[first:end], headers=headers)

    def ration(route):
        is_first = route.request.headers["range"] == "bytes=0-"
        send(route, 2**16) if is_first else held.append(route)

    page.route(re.compile(r"/media/\w+/\d+$"), ration)
    acting.reach_first_video(page, url, "Video 0")
    page.locator("#play").click()
    acting.wait_for_stall(page, after_s=0.1)
    page.wait_for_timeout(700)
    send(held[0], len(content))
    acting.expect_state(page, "ended")
    acting.go_on(page, 1)
    view = exported(study).views.row(0, named=True)
    assert (view["delivered_stalls"], view["buffering_ms"] >= 600) == (0, True)


@own_player
def test_a_video_that_will_not_load_is_replaced(page, study, url):
    acting.reach_first_video(page, url)
    page.route(re.compile(r"/media/\w+/\d+$"), lambda route: route.fulfill(status=404))
    acting.give_stars(page)
    page.locator(".slate button").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("could not be played")
    page.unroute_all()
    page.locator("button.card").first.click()
    acting.go_on(page, 2)
    dataset = exported(study)
    assert dataset.sessions.select("technical_failures", "views").row(0) == (1, 3)
    assert dataset.events.filter(type="error")["detail"].to_list() == ["media 4"]
