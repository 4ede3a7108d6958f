"""The YouTube player, against a fake IFrame API. No request leaves the browser."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.studies import exported, served, set_settings

IDS = [f"video{n:06}" for n in range(12)]


@pytest.fixture
def outside(page):
    """The requests that would have gone to other hosts."""
    requests = []

    def answer(route):
        requests.append(route.request)
        if route.request.url.endswith("/iframe_api"):
            route.fulfill(path=Path(__file__).with_name("fake_iframe_api.js"))
        else:
            route.fulfill(body="")

    page.context.route(re.compile(r"^https://"), answer)
    return requests


@pytest.fixture
def url(tmp_path, outside):
    (tmp_path / "ids.txt").write_text("\n".join(IDS))
    delivery = {"stall_every_s": 1.5, "stall_ms": 600}
    set_settings(
        tmp_path,
        regions=["US"],
        catalog={"videos": "ids.txt"},
        cache={"size": 0},
        delivery=delivery,
    )
    with served(tmp_path) as (url, _):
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


def test_an_embed_error_is_technical_and_another_video_is_offered(page, url, tmp_path):
    page.add_init_script(f"window.embedErrors = {{ {IDS[0]}: 150 }}")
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
