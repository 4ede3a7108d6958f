"""The YouTube player, against a fake IFrame API. No request leaves the browser."""

import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.studies import exported, served, set_settings

IDS = [f"video{n:06}" for n in range(12)]


def write_embeds(folder, **delivery):
    """Bare ids, so that only the player can tell how long a video is."""
    (folder / "ids.txt").write_text("\n".join(IDS))
    delivery |= {"stall_every_s": 1.5, "stall_ms": 600}
    catalog = {"videos": "ids.txt"}
    set_settings(folder, regions=["US"], catalog=catalog, cache={"size": 0}, delivery=delivery)
    return folder


@pytest.fixture
def url(tmp_path, outside):
    with served(write_embeds(tmp_path)) as (url, _):
        yield url


def test_the_embed_stalls_on_plan_with_nothing_drawn_over_it(page, url, outside, tmp_path):
    page.goto(url)
    assert outside == []
    acting.reach_first_video(page, url)
    page.locator("#play").click()
    page.wait_for_function(
        """() => document.querySelector(".player").dataset.state === "waiting"
            && window.fakePlayer?.getCurrentTime() > 1"""
    )
    covered = page.evaluate(
        """() => {
            const frame = document.querySelector("iframe").getBoundingClientRect();
            const others = document.querySelectorAll("body *:not(iframe, :has(iframe))");
            return [...others].filter((e) => {
                const box = e.getBoundingClientRect();
                return box.right > frame.left && box.left < frame.right
                    && box.bottom > frame.top + 1 && box.top < frame.bottom - 1;
            }).length;
        }"""
    )
    assert covered == 0
    # A click on the picture during a stall must not cut it short.
    page.evaluate("fakePlayer.playVideo()")
    acting.expect_state(page, "ended")
    acting.go_on(page, 1)
    embed = next(request for request in outside if "/embed/" in request.url)
    assert embed.url.startswith("https://www.youtube-nocookie.com/")
    expect(page.locator("iframe")).to_have_attribute(
        "referrerpolicy", "strict-origin-when-cross-origin"
    )
    events = exported(tmp_path).events
    stalls = events.filter(type="stall")
    assert stalls["planned_position_s"].to_list() == [1.5, 3.0]
    assert stalls["duration_ms"].min() > 550
    assert events.filter(type="pause").is_empty()


def test_an_embed_error_is_technical_and_another_video_is_offered(
    page, url, tmp_path, embed_quirks
):
    embed_quirks(errors={IDS[0]: 150})
    acting.consent(page, url)
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name=IDS[0]).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("could not be played")
    expect(page.get_by_role("button", name=IDS[0])).to_have_count(0)
    dataset = exported(tmp_path)
    assert dataset.views.is_empty()
    assert dataset.events.filter(type="error").select("video_id", "detail").rows() == [
        (IDS[0], "youtube 150")
    ]


def test_a_video_that_fails_after_it_was_rated_keeps_its_view(page, url, tmp_path):
    acting.reach_first_video(page, url, IDS[0])
    acting.play_past(page, 0.2)
    acting.give_stars(page, {"interest": 5})
    expect(page.locator("#saving")).to_have_text("Saved")
    with page.expect_navigation():
        page.evaluate("fakePlayer.fail(150)")
    view = exported(tmp_path).views.select("video_id", "interest", "playback_error")
    assert view.rows() == [(IDS[0], 5, "youtube 150")]
    expect(page.get_by_text("This video stopped working")).to_be_visible()
    page.wait_for_load_state()
    page.locator(".slate button").first.click()
    expect(page.locator("#progress")).to_have_attribute("value", "2")


def test_a_tile_inside_the_embed_brings_the_studys_video_back(page, url, tmp_path):
    acting.reach_first_video(page, url)
    acting.play_past(page, 0.2)
    page.evaluate("fakePlayer.clickTile()")
    acting.expect_state(page, "ended")
    assert page.evaluate("fakePlayer.id === fakePlayer.ownId")
    acting.go_on(page, 1)
    events = exported(tmp_path).events
    assert events.filter(type="override")["detail"].to_list() == ["another video"]
    assert events.filter(type="stall").height == 2


def test_a_length_that_comes_late_leaves_the_start_up_delay(page, tmp_path, embed_quirks):
    embed_quirks(lateLength=True)
    with served(write_embeds(tmp_path, startup_ms=1500)) as (url, _):
        acting.reach_first_video(page, url)
        page.wait_for_function("() => window.fakePlayer")
        page.locator("#play").click()
        page.wait_for_timeout(500)
        assert page.evaluate("fakePlayer.played") == []
        acting.expect_state(page, "ended")
        acting.go_on(page, 1)
    view = exported(tmp_path).views.row(0, named=True)
    assert (view["startup_ms"] > 1400, view["delivered_stalls"]) == (True, 2)


def test_a_blocked_script_is_explained_and_ends_in_the_truth(page, url, tmp_path):
    page.route("**/iframe_api", lambda route: route.abort("blockedbyclient"))
    acting.reach_first_video(page, url)
    expect(page.get_by_text("An ad blocker")).to_be_visible()
    expect(page.locator(".stars").first).to_be_hidden()
    page.get_by_role("button", name="I cannot fix this").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(
        "We could not play the videos for you"
    )
    expect(page.locator("#code")).not_to_be_empty()
    assert exported(tmp_path).sessions["status"].to_list() == ["technical"]


def test_an_embed_that_never_plays_by_its_own_button_can_be_reported(page, url, embed_quirks):
    embed_quirks(neverPlays=True)
    page.clock.install()
    acting.reach_first_video(page, url)
    page.wait_for_function("() => window.fakePlayer")
    page.clock.run_for(100)
    page.evaluate("fakePlayer.tap()")
    page.clock.run_for(16_000)
    page.get_by_role("button", name="The video will not play").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("could not be played")


def test_where_a_scripted_play_is_ignored_the_page_asks_for_a_tap(page, url, embed_quirks):
    embed_quirks(needsTap=True)
    acting.reach_first_video(page, url)
    page.locator("#play").click()
    expect(page.get_by_text("Press the play button on the video itself")).to_be_visible()
    page.evaluate("fakePlayer.tap()")
    acting.expect_state(page, "ended")
    expect(page.get_by_text("Press the play button on the video itself")).to_be_hidden()
