"""Videos by address, which the study cannot convert: the plan follows what the player finds."""

import re

import pytest

from tests.browser import acting
from tests.studies import NO_HOST, exported, served, write_study
from tests.videos import write_video

QUICK = {"stall_every_s": 1.5, "stall_ms": 400}


def host(page, content, ranges=True):
    def answer(route):
        first = int(re.search(r"\d+", route.request.headers["range"])[0]) if ranges else 0
        headers = {"Content-Range": f"bytes {first}-{len(content) - 1}/{len(content)}"}
        route.fulfill(body=content[first:], **{"status": 206, "headers": headers} if ranges else {})

    page.route(NO_HOST, answer)


@pytest.mark.parametrize("fault", ["start offset", "wrong length"])
def test_stalls_fall_where_the_content_is(page, tmp_path, fault):
    is_offset = fault == "start offset"
    clip = write_video(tmp_path / "clip.mp4", sound="aac", seconds=4, offset_s=60 * is_offset)
    host(page, clip.read_bytes())
    study = write_study(tmp_path / "study", duration_s=4 if is_offset else 2, delivery=QUICK)
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        acting.play_to_end(page)
        acting.go_on(page, 1)
    dataset = exported(study)
    stalls = dataset.events.filter(type="stall")
    assert stalls["position_s"].to_list() == pytest.approx([1.5, 3], abs=0.45)
    view = dataset.views.row(0, named=True)
    assert (view["watched_s"], view["duration_s"]) == pytest.approx((4, 4), abs=0.2)
    assert (view["planned_stalls"], view["player_overrides"]) == (2, 0)


def test_a_host_without_ranges_starts_again_with_no_spinner_and_no_stall_twice(
    page, tmp_path, clip
):
    host(page, clip.read_bytes(), ranges=False)
    study = write_study(tmp_path, duration_s=4, delivery=QUICK)
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        acting.play_past(page, 2)
        acting.reload(page)
        acting.play_past(page, 0.7)
        assert acting.position(page) < 2
        assert page.locator(".player").get_attribute("data-state") == "playing"
        acting.expect_state(page, "ended")
        acting.go_on(page, 1)
    view = exported(study).views.row(0, named=True)
    assert (view["delivered_stalls"], view["player_overrides"]) == (2, 0)
    assert view["buffering_ms"] < 1500
