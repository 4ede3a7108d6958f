"""Participants see the planned quality, as the frames that Chromium presents bear out."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.browser.frames import record_frames, switches_in
from tests.studies import exported, served, write_study

SCRIPT = {
    "stalls": [{"at_s": 1.5, "stall_ms": 600}],
    "quality": [
        {"from_s": 0.93, "to_s": 2.0, "height_px": 120},
        {"from_s": 2.0, "to_s": 3.1, "height_px": 240, "kbps": 200},
    ],
}
LADDER = [[120, 100], [240, 400], [480, 1200]]


def plan_of(page):
    return json.loads(page.locator("form.watch").get_attribute("data-player"))["plan"]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory, clip):
    study = write_study(tmp_path_factory.mktemp("scripted"), clip=clip, delivery=SCRIPT)
    with served(study) as (url, _):
        yield study, url


def newest(study):
    """The first view of the last session, with its planned spells and its events."""
    data = exported(study)
    own = {"session_id": data.sessions["session_id"][-1], "step": 1}
    [view] = data.views.filter(**own).to_dicts()
    return view, data.quality.filter(**own), data.events.filter(**own)


def test_a_script_is_shown_to_the_frame_and_nothing_else_changes(page, scripted, qosrec):
    study, url = scripted
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.removeprefix("blob:").split("/")[2]))
    acting.reach_first_video(page, url, "Video 1")
    frames, text = record_frames(page), page.locator("main").inner_text()
    page.evaluate(
        """() => {
            window.boxes = new Set();
            const video = document.querySelector("video");
            const note = () => boxes.add(JSON.stringify([video.offsetWidth, video.offsetHeight]));
            video.addEventListener("resize", note);
        }"""
    )
    acting.play_to_end(page)
    media_s, _, height_px = frames()
    at_s, heights = switches_in(media_s, height_px)
    assert heights.tolist() == [120, 240, 360]
    # A busy machine may drop a switch's first frames, but never shows a frame in a wrong quality.
    due = np.array([360, 120, 240, 360])[np.searchsorted([0.93, 2, 3.1], media_s + 1e-4)]
    assert height_px.tolist() == due.tolist()
    assert page.evaluate("boxes.size") == 1
    assert page.evaluate("document.querySelector('video').webkitAudioDecodedByteCount") > 0
    assert not any(word in text for word in ("120", "240", "kbps", "quality"))
    assert hosts == {url.split("/")[2]}
    acting.go_on(page, 1)
    view, planned, events = newest(study)
    assert planned.select("start_s", "height_px", "kbps").rows() == [
        (0, 360, None),
        (0.93, 120, None),
        (2, 240, 200),
        (3.1, 360, None),
    ]
    shown = events.filter(type="quality")
    assert shown["planned_position_s"].to_list() == planned["start_s"].to_list()
    assert shown["height_px"].to_list() == planned["height_px"].to_list()
    assert shown["position_s"].to_list()[1:] == pytest.approx(at_s, abs=0.001)
    assert (view["planned_switches"], view["delivered_switches"], view["delivered_stalls"]) == (
        3,
        3,
        1,
    )
    assert view["delivered_height_px"] == pytest.approx(view["planned_height_px"], abs=10)
    assert "changes of quality, against" in qosrec("analyze", study, "--out", study / "report")
    assert (view["buffering_ms"], view["watched_s"]) == pytest.approx((0, 4), abs=0.1)


def test_a_reload_and_a_seek_keep_to_the_plan(page, scripted):
    study, url = scripted
    acting.reach_first_video(page, url, "Video 1")
    acting.play_past(page, 1.1)
    acting.seek(page, 3.5)
    page.wait_for_function(f"() => {acting.POSITION} < 3")
    acting.wait_for_stall(page, 1.2)
    acting.reload(page)
    frames = record_frames(page)
    acting.play_to_end(page)
    media_s, _, height_px = frames()
    assert set(height_px[(media_s > 1) & (media_s < 1.99)]) == {120}
    acting.go_on(page, 1)
    view, _, _ = newest(study)
    assert (view["delivered_switches"], view["player_overrides"]) == (3, 1)


def test_pieces_that_fail_to_come_for_a_while_are_waited_for(page, scripted):
    study, url = scripted
    is_down = True
    page.route("**/media/*/1/*", lambda route: route.abort() if is_down else route.continue_())
    page.route(
        "**/session",
        lambda r: r.abort() if is_down and r.request.method == "HEAD" else r.continue_(),
    )
    acting.reach_first_video(page, url, "Video 1")
    page.locator("#play").click()
    page.wait_for_function("() => document.querySelector('video').error")
    is_down = False
    acting.expect_state(page, "ended")
    acting.go_on(page, 1)
    view, _, _ = newest(study)
    assert (view["delivered_switches"], view["playback_error"]) == (3, None)


def test_a_browser_that_cannot_switch_is_told_so(page, scripted):
    study, url = scripted
    page.add_init_script("delete window.MediaSource; delete window.ManagedMediaSource")
    acting.reach_first_video(page, url, "Video 1")
    expect(page.get_by_text("This browser cannot play")).to_be_visible()
    page.get_by_role("button", name="End my session").click()
    expect(page.get_by_role("heading", name="We could not play")).to_be_visible()
    assert exported(study).sessions["status"][-1] == "technical"


def test_a_cached_video_adapts_to_the_access_link(page, tmp_path, clip):
    (tmp_path / "access.csv").write_text("time_s,kbps\n0,2500\n0.4,150\n1.6,0")
    network = {"access": "access.csv", "abr": "rate", "ladder": LADDER, "segment_s": 0.5}
    with served(write_study(tmp_path, clip=clip, network=network | {"first_kbps": 100})) as (
        url,
        _,
    ):
        acting.reach_first_video(page, url, "Video 0")
        plan, frames = plan_of(page), record_frames(page)
        acting.play_to_end(page)
        media_s, _, height_px = frames()
        acting.go_on(page, 1)
    starts_s, heights = np.array([(s["start_s"], s["height_px"]) for s in plan["quality"]]).T
    assert len(set(heights)) > 1
    assert height_px.tolist() == heights[np.searchsorted(starts_s, media_s + 1e-4) - 1].tolist()
    view, _, _ = newest(tmp_path)
    assert (view["cached"], view["top_height_px"]) == (True, 360)
    assert view["delivered_stalls"] == len(plan["stalls"])
    assert view["delivered_kbps"] == pytest.approx(view["planned_kbps"], rel=0.1)
