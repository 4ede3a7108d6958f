"""The site beside oTree, and under a crowd. The clients share the machine with the server."""

import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import otree_peer
from benchmarks.figures import Figure, report
from testbed.fieldwork.bots import BotPlan, BotRun, run_bots
from testbed.sources.demo.clips import write_clip
from tests.browser import acting
from tests.processes import chromium_options
from tests.studies import STARS, key_for, served, write_study

PARTICIPANTS, CLIENTS, ROUNDS = 300, 32, 3
CROWD, CROWD_VIEW_S = 2000, 30


def play(participants: int, clients: int, view_s: float = 0, **settings) -> BotRun:
    """Whole sessions, consent and instructions included, with no media or static files."""
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(Path(scratch), videos=2000, **settings)
        with served(study, stdout=subprocess.DEVNULL) as (url, _):
            return run_bots(
                BotPlan(url, key_for(study, "bot"), participants, clients, view_s, assets=False)
            )


def _fsync_ms() -> float:
    with tempfile.TemporaryFile(buffering=0) as file:
        times = []
        for _ in range(300):
            file.write(bytes(4096))
            start = time.perf_counter()
            os.fsync(file.fileno())
            times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times))


def _browser_mix() -> Counter[str]:
    """Chromium's requests for a second video of 24 s, played whole and then rated."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        study, mix = Path(scratch), Counter()
        write_clip(study / "clip.mp4", "Forest", "at dawn", 24, seed=0)
        with served(write_study(study, clip="clip.mp4"), stdout=subprocess.DEVNULL) as (url, _):
            page = playwright.chromium.launch(**chromium_options()).new_page()
            acting.reach_first_video(page, url)
            acting.give_stars(page)
            page.wait_for_timeout(500)
            names = {"document": "page", "fetch": "event batches and submit"}

            def count(request) -> None:
                if request.timing["requestStart"] >= 0 and "/static/" not in request.url:
                    mix[names.get(request.resource_type, "video and thumbnails")] += 1

            page.on("requestfinished", count)
            acting.go_on(page, 1)
            page.locator("#play").click()
            page.wait_for_selector("[data-state=ended]", timeout=60_000)
            for name, stars in STARS.items():
                acting.give_stars(page, {name: stars})
                page.wait_for_timeout(500)
    return mix


def measure() -> list[Figure]:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs.append(otree_peer.rated_views_per_s(PARTICIPANTS, CLIENTS))
        run = play(PARTICIPANTS, CLIENTS)
        ours.append(run.views / run.seconds)
    crowd = play(CROWD, CROWD, CROWD_VIEW_S)
    return [
        Figure("oTree, 32 clients", np.median(theirs), "rated views/s"),
        Figure("qosrec, 32 clients", np.median(ours), "rated views/s"),
        Figure(
            "Ratio, the median of three alternating runs",
            np.median(np.divide(ours, theirs)),
            "x",
            at_least=3,
        ),
        Figure(
            "2,000 participants, a view every 30 s: 99th percentile",
            1000 * np.percentile(crowd.latencies_s, 99),
            "ms",
            150,
        ),
        Figure("Their failed requests", crowd.retries, "", 0),
        Figure("The disk's fsync, median", _fsync_ms(), "ms"),
        *(
            Figure(f"A real browser's view: {kind}", count, "requests")
            for kind, count in _browser_mix().items()
        ),
    ]


if __name__ == "__main__":
    report(measure())
