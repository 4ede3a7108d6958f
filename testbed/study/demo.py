"""Writes the demo study: its clips, videos.csv and study.toml."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from analysis.tables import write_csv
from testbed.errors import StudyError
from testbed.sources.demo.clips import write_clip
from testbed.sources.demo.scenes import LIGHTS, TOPICS
from testbed.study.creating import PAPER_ARMS, write_study_file

_CLIPS = "demo-clips"


def create_demo(folder: Path, progress: Callable[[int, int], None]) -> None:
    """study.toml is written last, so an interrupted run is taken up again."""
    if (folder / "videos.csv").exists() and not (folder / _CLIPS).exists():
        raise StudyError(f"{folder / 'videos.csv'} exists already, and the demo would replace it.")
    scenes = list(product(TOPICS, LIGHTS))
    ranks = np.random.default_rng(0).permutation(len(scenes)) + 1

    def make(index: int) -> dict[str, object]:
        topic, light = scenes[index]
        name = f"{topic} {light}".lower().replace(" ", "-")
        file = f"{_CLIPS}/{name}.mp4"
        if not (folder / file).exists():
            write_clip(folder / file, topic, light, duration_s=20 + index * 3 % 5, seed=index)
        views = int(1e6 / ranks[index])
        title = f"{topic} {light}"
        return {"id": name, "title": title, "category": topic, "views": views, "file": file}

    rows = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for row in pool.map(make, range(len(scenes))):
            rows.append(row)
            progress(len(rows), len(scenes))
    if not (folder / "videos.csv").exists():
        write_csv(pl.DataFrame(rows), folder / "videos.csv")
    write_study_file(
        folder,
        title="Scenic video study",
        catalog={"videos": "videos.csv", "trending": 20},
        arms={**PAPER_ARMS, "qoe": {"policy": "qoe"}},
    )
