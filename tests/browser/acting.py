"""What a participant does in a real browser."""

import time

from playwright.sync_api import expect

from tests.studies import STARS, exported

expect.set_options(timeout=20_000)
# The player's own word on where it is.
POSITION = "(document.querySelector('video')?.currentTime ?? window.fakePlayer?.getCurrentTime())"


def consent(page, link):
    page.goto(link)
    page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Start").click()


def reach_first_video(page, link, title=None, region=None):
    consent(page, link)
    if region:
        page.get_by_label(region).check()
        page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("heading", name="How it works")).to_be_visible()
    page.get_by_role("button", name="Continue").click()
    cards = page.locator("button.card")
    (cards.filter(has=page.get_by_text(title, exact=True)) if title else cards.first).click()
    expect_state(page, "paused")


def expect_state(page, state):
    expect(page.locator(".player")).to_have_attribute("data-state", state)


def wait_for_stall(page, after_s=0.5):
    page.wait_for_function(
        f"""() => document.querySelector(".player").dataset.state === "waiting"
            && {POSITION} > {after_s}"""
    )


def play_past(page, position_s):
    page.locator("#play").click()
    page.wait_for_function(f"() => {POSITION} > {position_s}")


def play_to_end(page):
    page.locator("#play").click()
    expect_state(page, "ended")


def give_stars(page, stars=STARS):
    for name, value in stars.items():
        page.locator(f"input[name={name}][value='{value}']").check()


def go_on(page, step):
    """Rate the video of this step, and pick the first recommendation or finish."""
    expect(page.locator("#progress")).to_have_attribute("value", str(step))
    expect(page.locator(".player")).not_to_have_attribute("data-state", "loading")
    asked = {name for name in STARS if page.locator(f"input[name={name}]").count()}
    give_stars(page, {name: stars for name, stars in STARS.items() if name in asked})
    with page.expect_navigation():
        page.locator(".slate button").first.click()


def set_hidden(page, hidden):
    """A headless browser's tabs are always visible, so the change is announced by hand."""
    page.evaluate(
        """(hidden) => {
            Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def position(page):
    return page.evaluate(POSITION)


def seek(page, position_s):
    """As an extension would, or a gesture inside the embed."""
    page.evaluate(
        """(to) => window.fakePlayer
            ? fakePlayer.seekTo(to) : (document.querySelector("video").currentTime = to)""",
        position_s,
    )


def set_speed(page, rate):
    """As extensions do it, so that the page hears of no change."""
    page.evaluate(
        """(rate) => {
            if (window.fakePlayer) return fakePlayer.setPlaybackRate(rate);
            document.addEventListener("ratechange", (e) => e.stopImmediatePropagation(), true);
            document.querySelector("video").playbackRate = rate;
        }""",
        rate,
    )


def reload(page):
    page.reload()
    expect(page.locator(".player")).not_to_have_attribute("data-state", "loading")


def stored_view(study, is_complete):
    """The first view's row, once the last events of a page that has gone have arrived."""
    deadline = time.monotonic() + 20
    while not is_complete(view := exported(study).views.row(0, named=True)):
        assert time.monotonic() < deadline, view
    return view
