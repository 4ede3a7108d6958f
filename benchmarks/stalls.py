"""How exactly Chromium delivers a stall plan, judged by the frames that it presents."""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.figures import Figure, report
from testbed.sources.demo.clips import FRAMES_PER_S, write_clip
from tests.browser import acting
from tests.processes import chromium_options
from tests.studies import exported, served, write_study

STALLS, STALL_MS = 50, 1000
# Not a whole number of frames, so most stalls are planned between two.
EVERY_S = 1.13
RECORD_FRAMES = """() => {
    const video = document.querySelector("video");
    window.presented = [];
    const record = (now, frame) => {
        presented.push([frame.mediaTime, frame.expectedDisplayTime]);
        video.requestVideoFrameCallback(record);
    };
    video.requestVideoFrameCallback(record);
}"""


def _reports_the_end(response) -> bool:
    return '"ended"' in (response.request.post_data or "")


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        write_clip(folder / "clip.mp4", "Forest", "at dawn", round(STALLS * EVERY_S + 0.75), seed=0)
        delivery = {"stall_every_s": EVERY_S, "stall_ms": STALL_MS}
        with served(write_study(folder, clip="clip.mp4", delivery=delivery)) as (url, _):
            page = playwright.chromium.launch(**chromium_options()).new_page()
            acting.reach_first_video(page, url, "Video 1")
            page.evaluate(RECORD_FRAMES)
            page.locator("#play").click()
            page.wait_for_event("response", _reports_the_end, timeout=300_000)
            media_s, shown_ms = np.array(page.evaluate("presented")).T
        logged_ms = exported(folder).events.filter(type="stall")["duration_ms"].to_numpy()

    frame_ms = 1000 / FRAMES_PER_S
    frozen = np.flatnonzero(np.diff(shown_ms) > STALL_MS / 2)
    frozen = frozen[media_s[frozen] > EVERY_S / 2]
    assert len(frozen) == len(logged_ms) == STALLS, (len(frozen), len(logged_ms))
    onset = np.abs(media_s[frozen] - EVERY_S * np.arange(1, STALLS + 1)) * FRAMES_PER_S
    length_ms = np.diff(shown_ms)[frozen] - frame_ms

    def worst(errors: np.ndarray) -> float:
        return float(np.percentile(np.abs(errors), 95))

    return [
        Figure("Frozen frame against the plan, 95th percentile", worst(onset), "frames", 1),
        Figure(
            "Freeze against its planned length, 95th percentile",
            worst(length_ms - STALL_MS),
            "ms",
            35,
        ),
        Figure(
            "Logged length against the freeze, 95th percentile", worst(logged_ms - length_ms), "ms"
        ),
    ]


if __name__ == "__main__":
    report(measure())
