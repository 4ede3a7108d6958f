"""Building related lists from text, and the demo's first start."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.figures import Figure, report, run_qosrec
from tests.processes import QOSREC, free_port, running, wait_for_page


def _write_videos(study: Path, count: int) -> None:
    """Titles of 8 words and 12 tags, drawn by Zipf's law, half of them from the video's topic."""
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(1, 200_001)
    words = rng.choice(len(chances), (count, 20), p=chances / chances.sum())
    words[:, ::2] = (words[:, ::2] + 1000 * rng.integers(200, size=(count, 1))) % len(chances)
    table = pl.DataFrame(words).select(pl.all().cast(pl.String).str.pad_start(7, "w"))
    table.select(
        id=pl.int_range(count),
        title=pl.concat_str(pl.nth(range(8)), separator=" "),
        tags=pl.concat_str(pl.nth(range(8, 20)), separator="|"),
    ).write_csv(study / "videos.csv")
    (study / "study.toml").touch()


def _demo_start_s(folder: Path, environment: dict[str, str]) -> float:
    port, start = free_port(), time.perf_counter()
    command = [*QOSREC, "demo", "--dir", folder, "--port", port]
    with running(command, env=os.environ | environment, stdout=subprocess.DEVNULL) as server:
        wait_for_page(f"http://127.0.0.1:{port}/healthz", server)
        return time.perf_counter() - start


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cold = {"NUMBA_CACHE_DIR": str(folder / "compiled")}
        figures.append(
            Figure(
                "`demo`, first start, nothing compiled",
                _demo_start_s(folder / "demo", cold),
                "s",
                60,
            )
        )
        figures.append(Figure("`demo`, later starts", _demo_start_s(folder / "demo", cold), "s"))
        for count, seconds, megabytes in ((10_000, None, None), (100_000, 120, 2000)):
            _write_videos(folder, count)
            cost = run_qosrec("catalog", "build", folder)
            figures.append(
                Figure(f"`catalog build`, {count:,} videos by text", cost.seconds, "s", seconds)
            )
            figures.append(Figure("Its peak memory", cost.peak_mb, "MB", megabytes))
        figures.append(
            Figure(
                "`catalog check`, 100,000 videos",
                run_qosrec("catalog", "check", folder).seconds,
                "s",
            )
        )
    figures.append(
        Figure("`--help`", min(run_qosrec("--help").seconds for _ in range(5)), "s", 0.4)
    )
    return figures


if __name__ == "__main__":
    report(measure())
