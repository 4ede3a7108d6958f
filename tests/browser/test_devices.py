"""Phones either way up, and tablets that pass for computers."""

import pytest

from tests.browser import acting
from tests.studies import exported, served, write_study
from tests.videos import write_video

MAC = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Safari/605.1.15"


def test_an_ipad_is_a_tablet_and_a_mac_is_not(browser, tmp_path):
    with served(write_study(tmp_path)) as (url, _):
        for has_touch in (True, False):
            screen = {"width": 820, "height": 1180}
            with browser.new_context(
                user_agent=MAC, has_touch=has_touch, viewport=screen
            ) as device:
                page = device.new_page()
                acting.consent(page, url)
                page.wait_for_url("**/session")
    assert exported(tmp_path).sessions["device"].to_list() == ["tablet", "desktop"]


@pytest.mark.parametrize(("width", "height", "least_px"), [(740, 360, 400), (360, 740, 300)])
def test_the_picture_is_large_and_fits_with_its_controls(
    page, tmp_path, clip, width, height, least_px
):
    clip = clip if width > height else write_video(tmp_path / "upright.mp4", size=(180, 320))
    page.set_viewport_size({"width": width, "height": height})
    with served(write_study(tmp_path / "study", clip=clip)) as (url, _):
        acting.reach_first_video(page, url)
        page.wait_for_function("() => document.querySelector('video').readyState > 1")
        picture_px = page.locator("video").evaluate(
            "(v) => Math.min(v.clientWidth, (v.clientHeight * v.videoWidth) / v.videoHeight)"
        )
        player = page.locator(".player").bounding_box()
    assert picture_px >= least_px
    assert 0 <= player["y"] < player["y"] + player["height"] <= height
