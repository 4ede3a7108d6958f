"""Each reader's processor time and memory, at a usual size and at ten times that."""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
import psutil

from analysis import load_data
from benchmarks.figures import Figure, report
from testbed.qos import read_measurements
from testbed.sources.related import read_related
from testbed.sources.traces import read_traces
from testbed.sources.videos import read_videos

_row = pl.col("row")
_stars = _row.hash() % 5 + 1
_rate = (_row.hash() % 9000 + 500) / 1000
# What is read, its usual number of rows, its reader, its separator and its columns.
TABLES: list[tuple[str, int, Callable[[Path], object], str, dict[str, pl.Expr]]] = [
    ("videos", 100_000, read_videos, ",", {"id": _row, "title": pl.format("Café, take {}", _row)}),
    ("related pairs", 500_000, read_related, ",", {"video": _row // 50, "related": _row % 9973}),
    (
        "QoS measurements",
        300_000,
        read_measurements,
        ",",
        {"user": _row % 500, "service": _row // 500, "rt": _rate, "tp": _rate * 7},
    ),
    (
        "ratings",
        50_000,
        lambda path: load_data(path).views,
        ";",
        {"participant": _row // 5, "interest": _stars, "qos": _stars, "qoe": _stars},
    ),
    ("samples of a trace", 100_000, read_traces, " ", {"time_s": _row / 2, "mbps": _rate}),
]


def _write(path: Path, table: int, rows: int) -> None:
    *_, separator, columns = TABLES[table]
    pl.select(row=pl.int_range(rows)).select(**columns).write_csv(path, separator=separator)


def _read(path: Path, table: int) -> tuple[float, float]:
    before, start = psutil.Process().memory_info().rss, time.process_time()
    TABLES[table][2](path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return time.process_time() - start, (peak - before) / 1e6


def measure() -> list[Figure]:
    figures = []
    # A process for each step, so that one's peak memory does not hide the next one's.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, pool:
        path = Path(scratch) / "table.csv"
        for table, (name, usual, *_) in enumerate(TABLES):
            for rows in (usual, 10 * usual):
                pool.submit(_write, path, table, rows).result()
                seconds, megabytes = pool.submit(_read, path, table).result()
                size = f"{path.stat().st_size / 1e6:.1f} MB"
                figures.append(Figure(f"Reading {rows:,} {name} ({size})", seconds, "s of CPU"))
                figures.append(Figure("Memory that it adds", megabytes, "MB"))
    return figures


if __name__ == "__main__":
    report(measure())
