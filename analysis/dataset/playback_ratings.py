"""Reads mean ratings of clips, with the stalls and the segments of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from analysis.errors import DataError
from analysis.tables import read_table
from recommender.errors import RecommenderError
from recommender.quality.rating import Played, checked

FILES = ("clips.csv", "stalls.csv", "segments.csv")
MAX_CLIPS = 100_000


@dataclass(frozen=True)
class RatedClips:
    """Each array goes by clip. `p1203` is that standard's estimate, or NaN."""

    played: list[Played]
    stars: np.ndarray
    test: np.ndarray
    p1203: np.ndarray


def read_playback_ratings(folder: str | Path) -> RatedClips:
    paths = [Path(folder) / name for name in FILES]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise DataError(f"{folder} has no {missing[0]}. It needs {', '.join(FILES)}.")
    optional = ["test", "device", "p1203_mode0"]
    clips = read_table(paths[0], required=["clip", "duration_s", "stars"], optional=optional)
    if len(clips) > MAX_CLIPS:
        raise DataError(f"{paths[0]} is over the limit of {MAX_CLIPS:,} clips.")
    names, stars = clips.text("clip"), clips.numbers("stars", minimum=1, maximum=5)
    clips.refuse_first(names.is_null(), "clip", "is empty")
    clips.refuse_first(~names.is_first_distinct(), "clip", "is listed twice")
    clips.refuse_first(stars.is_null(), "stars", "is empty")
    stalls = _by_clip(paths[1], names, ["position_s", "length_s"])
    segments = _by_clip(paths[2], names, ["position_s", "length_s", "height_px", "kbps"])
    played, devices = [], clips.text("device").fill_null("desktop")
    for name, duration_s, device in zip(names, clips.numbers("duration_s"), devices, strict=True):
        shown = [row[1:] for row in segments.get(name, ())]
        try:
            played.append(checked(duration_s, stalls.get(name), shown, device))
        except RecommenderError as error:
            raise DataError(f"{folder}, clip {name}: {error}") from error
    tests = clips.text("test").fill_null("all").to_numpy()
    return RatedClips(played, stars.to_numpy(), tests, clips.numbers("p1203_mode0").to_numpy())


def _by_clip(path: Path, clips: pl.Series, numbers: list[str]) -> dict[str, list[tuple]]:
    table = read_table(path, required=["clip", *numbers])
    rows = pl.DataFrame({"clip": table.text("clip")} | {n: table.numbers(n) for n in numbers})
    table.refuse_first(~rows["clip"].is_in(clips.implode()), "clip", f"is not in {FILES[0]}")
    for name in numbers:
        table.refuse_first(rows[name].is_null(), name, "is empty")
    return rows.sort("position_s").rows_by_key("clip")
