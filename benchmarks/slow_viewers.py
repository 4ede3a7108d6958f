"""Pages while a crowd downloads a large clip slowly. All clients share the machine with the server.

python -m benchmarks.slow_viewers [VIEWERS [SECONDS]]
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure, report
from testbed.connections import allow_many_connections
from testbed.fieldwork.bots import BotPlan, run_bots
from testbed.sources.demo.clips import write_clip
from tests.slow_clients import slow_download, watching, write_large_clip
from tests.studies import key_for, served, write_study

VIEWERS, SECONDS, CLIP_MB = 500, 30, 200
READ_BYTES, READ_EVERY_S = 32_000, 0.25
BOTS, BOT_SESSIONS = 20, 2
RANGES = {"open": "0-", "closed": f"0-{CLIP_MB * 1_000_000 - 1}"}


def _download(count: int, request: tuple[str, str, str, str], orders: Connection) -> None:
    """Read a little from each connection in turn, until told to stop. A dropped one is an error."""
    allow_many_connections()
    with ExitStack() as held:
        viewers = [held.enter_context(slow_download(*request)) for _ in range(count)]
        assert {viewer.recv(12) for viewer in viewers} == {b"HTTP/1.1 206"}
        orders.send("started")
        start, received = time.perf_counter(), 0
        while not orders.poll(READ_EVERY_S):
            sizes = [len(viewer.recv(READ_BYTES)) for viewer in viewers]
            assert all(sizes)
            received += sum(sizes)
        orders.send(8 * received / 1000 / count / (time.perf_counter() - start))


@contextmanager
def _crowd(count: int, request: tuple[str, str, str, str], kbps: list[float]) -> Iterator[None]:
    """In a process of its own, so that it adds nothing to the times of the bots."""
    ours, theirs = multiprocessing.Pipe()
    spawning = multiprocessing.get_context("spawn")
    spawning.Process(target=_download, args=(count, request, theirs), daemon=True).start()
    theirs.close()
    ours.recv()
    yield
    ours.send("stop")
    kbps.append(ours.recv())


def measure(viewers: int = VIEWERS, seconds: int = SECONDS) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        study, clip = Path(scratch), Path(scratch, "small.mp4")
        write_clip(clip, "Forest", "at dawn", 4, seed=0)
        write_study(study, clip=write_large_clip(study / "large.mp4", clip, CLIP_MB))
        cookie, source = watching(study)
        with served(study, stdout=subprocess.DEVNULL) as (url, server):
            # A bot waits for up to `view_s`, and then watches five videos.
            view_s = seconds / BOT_SESSIONS / 6
            plan = BotPlan(url, key_for(study, "bot"), BOTS * BOT_SESSIONS, BOTS, view_s, False)
            # Untimed: each worker compiles its templates when they are first asked for.
            run_bots(replace(plan, participants=BOTS, view_s=0))
            runs, kbps, memory_mb = {"With no download": run_bots(plan)}, [], []
            before_mb = _memory_mb(server.pid)
            for name, byte_range in RANGES.items():
                with _crowd(viewers, (url, cookie, source, byte_range), kbps):
                    runs[f"With {viewers:,} downloads by {name} ranges"] = run_bots(plan)
                    memory_mb.append(_memory_mb(server.pid) - before_mb)
    return [
        *(
            Figure(f"{name}: 99th percentile", 1000 * np.percentile(run.latencies_s, 99), "ms", 150)
            for name, run in runs.items()
        ),
        Figure("Requests timed for each", min(len(run.latencies_s) for run in runs.values()), ""),
        Figure("Failed requests", sum(run.retries for run in runs.values()), "", 0),
        Figure("Speed of each download", min(kbps), "kbit/s"),
        Figure("Memory that the downloads add to the server", max(memory_mb), "MB"),
    ]


def _memory_mb(pid: int) -> float:
    return sum(worker.memory_info().rss for worker in psutil.Process(pid).children()) / 1e6


if __name__ == "__main__":
    report(measure(*map(int, sys.argv[1:])))
