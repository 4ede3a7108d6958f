"""How exactly Chromium delivers stalls and switches, judged by the frames that it presents."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.figures import Figure, report
from testbed.sources.demo.clips import FRAMES_PER_S, write_clip
from tests.browser import acting
from tests.browser.frames import record_frames, switches_in
from tests.processes import chromium_options
from tests.studies import exported, served, write_study

STALLS, STALL_MS, FRAME_MS = 50, 1000, 1000 / FRAMES_PER_S
# Not a whole number of frames, so most stalls are planned between two.
EVERY_S = 1.13
SWITCHES, SWITCH_EVERY_S = 60, 1.07
LADDER = [[144, 150], [240, 400], [360, 900]]


def _reports_the_end(response) -> bool:
    return '"ended"' in (response.request.post_data or "")


def _watched(seconds: int, trace: str = "", **settings) -> tuple[dict, np.ndarray, pl.DataFrame]:
    """The plan of an uncached video, the frames that were presented, and the events logged."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        write_clip(folder / "clip.mp4", "Forest", "at dawn", seconds, seed=0)
        (folder / "trace.csv").write_text(trace)
        with served(write_study(folder, clip="clip.mp4", **settings)) as (url, _):
            page = playwright.chromium.launch(**chromium_options()).new_page()
            acting.reach_first_video(page, url, "Video 1")
            plan = json.loads(page.locator("form.watch").get_attribute("data-player"))["plan"]
            frames = record_frames(page)
            page.locator("#play").click()
            page.wait_for_event("response", _reports_the_end, timeout=400_000)
            return plan, frames(), exported(folder).events


def _worst(errors: np.ndarray) -> float:
    return float(np.percentile(np.abs(errors), 95))


def _stalls(label: str, plan: dict, frames: np.ndarray, events: pl.DataFrame) -> list[Figure]:
    (media_s, shown_ms, _), (at_s, planned_ms) = frames, np.array(plan["stalls"]).T
    gaps_ms = np.diff(shown_ms) - FRAME_MS
    near = np.abs(media_s[:-1] - at_s[:, None]) < 0.2
    frozen = np.where(near, gaps_ms, -np.inf).argmax(axis=1)
    logged_ms = events.filter(type="stall")["duration_ms"].to_numpy()
    assert len(logged_ms) == len(at_s), (len(logged_ms), len(at_s))
    label = f"{label}, {len(at_s)} stalls"
    return [
        Figure(
            f"{label}: frozen frame against the plan",
            _worst(media_s[frozen] - at_s) * FRAMES_PER_S,
            "frames",
            1,
        ),
        Figure(
            f"{label}: freeze against its planned length",
            _worst(gaps_ms[frozen] - planned_ms),
            "ms",
            35,
        ),
        Figure(
            f"{label}: logged length against the freeze", _worst(logged_ms - gaps_ms[frozen]), "ms"
        ),
    ]


def _switches(label: str, plan: dict, frames: np.ndarray, events: pl.DataFrame) -> list[Figure]:
    media_s, shown_ms, height_px = frames
    at_s, heights = switches_in(media_s, height_px)
    planned_s, planned_px = np.array(
        [(s["start_s"], s["height_px"]) for s in plan["quality"][1:]]
    ).T
    assert (
        heights.tolist()
        == planned_px.tolist()
        == events.filter(type="quality")["height_px"][1:].to_list()
    )
    stalls_s = np.array([-1, *(position_s for position_s, _ in plan["stalls"])])
    is_smooth = np.abs(media_s[1:, None] - stalls_s).min(axis=1) > 0.2
    gaps_ms, is_switch = np.diff(shown_ms), np.diff(height_px) != 0
    is_dropped = np.diff(media_s) * FRAMES_PER_S > 1.5
    label = f"{label}, {len(at_s)} switches"
    return [
        Figure(
            f"{label}: the furthest from its plan",
            np.abs(at_s - planned_s).max() * FRAMES_PER_S,
            "frames",
            1,
        ),
        Figure(f"{label}: frames dropped at them", is_dropped[is_switch].sum(), ""),
        Figure(f"{label}: frames dropped elsewhere", is_dropped[~is_switch].sum(), ""),
        Figure(
            f"{label}: longest gap between frames at one",
            gaps_ms[is_smooth & is_switch].max(),
            "ms",
        ),
        Figure(f"{label}: longest gap elsewhere", gaps_ms[is_smooth & ~is_switch][1:].max(), "ms"),
    ]


def measure() -> list[Figure]:
    beat = {"stall_every_s": EVERY_S, "stall_ms": STALL_MS}
    one_file = _watched(round(STALLS * EVERY_S + 0.75), delivery=beat)
    times_s = [round(SWITCH_EVERY_S * n, 2) for n in range(1, SWITCHES + 1)]
    script = {
        "stalls": [{"at_s": round(1.3 * n, 2), "stall_ms": STALL_MS} for n in range(1, STALLS + 1)],
        "quality": [
            {"from_s": from_s, "to_s": to_s, "height_px": LADDER[n % 2][0]}
            for n, (from_s, to_s) in enumerate(zip(times_s[::2], times_s[1::2], strict=True))
        ],
    }
    scripted = _watched(66, delivery=script)
    rates = np.random.default_rng(0).choice([20, 300, 700, 2500], 200)
    trace = "\n".join(["time_s,kbps", *(f"{n * 0.9:.1f},{kbps}" for n, kbps in enumerate(rates))])
    network = {
        "traces": "trace.csv",
        "ladder": LADDER,
        "abr": "buffer",
        "segment_s": 0.5,
        "buffer_s": 1.5,
    }
    adaptive = _watched(100, trace, network=network)
    return [
        *_stalls("One file", *one_file),
        *_switches("A script", *scripted),
        *_stalls("A script", *scripted),
        *_switches("A trace", *adaptive),
        *_stalls("A trace", *adaptive),
    ]


if __name__ == "__main__":
    report(measure())
