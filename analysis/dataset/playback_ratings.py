"""Reads mean ratings of clips, with the stalls and the segments of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from analysis.errors import DataError
from analysis.tables import Columns, SavedTable, read_table
from recommender.errors import RecommenderError
from recommender.quality.rating import Played, checked

FILES = ("clips.csv", "stalls.csv", "segments.csv")
MAX_CLIPS = 100_000
_STALL = "position_s", "length_s"
_SEGMENT = *_STALL, "height_px", "kbps"


@dataclass(frozen=True)
class RatedClips:
    """Each array goes by clip. `p1203` is that standard's estimate, or NaN."""

    played: list[Played]
    stars: np.ndarray
    test: np.ndarray
    p1203: np.ndarray


def read_playback_ratings(folder: str | Path, columns: Columns | None = None) -> RatedClips:
    """`columns` gives the header of a name in each of the tables that has it."""
    paths = [Path(folder) / name for name in FILES]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise DataError(f"{folder} has no {missing[0]}. It needs {', '.join(FILES)}.")
    given = columns or {}
    clips = _read(paths[0], given, ["duration_s", "stars"], ["test", "device", "p1203_mode0"])
    if len(clips) > MAX_CLIPS:
        raise DataError(f"{paths[0]} is over the limit of {MAX_CLIPS:,} clips.")
    names, stars = clips.text("clip"), clips.numbers("stars", minimum=1, maximum=5)
    clips.refuse_first(names.is_null(), "clip", "is no name")
    clips.refuse_first(~names.is_first_distinct(), "clip", "is listed twice")
    clips.refuse_first(stars.is_null(), "stars", "is no number")
    stalls = _by_clip(_read(paths[1], given, _STALL), names, _STALL)
    segments = _by_clip(_read(paths[2], given, _SEGMENT), names, _SEGMENT)
    played, devices = [], clips.text("device").fill_null("desktop")
    for name, duration_s, device in zip(names, clips.numbers("duration_s"), devices, strict=True):
        shown = [row[1:] for row in segments.get(name, ())]
        try:
            played.append(checked(duration_s, stalls.get(name), shown, device))
        except RecommenderError as error:
            raise DataError(f"{folder}, clip {name}: {error}") from error
    tests = clips.text("test").fill_null("all").to_numpy()
    return RatedClips(played, stars.to_numpy(), tests, clips.numbers("p1203_mode0").to_numpy())


def _read(
    path: Path, given: Columns, numbers: Sequence[str], optional: Sequence[str] = ()
) -> SavedTable:
    own = {name: at for name, at in given.items() if name in ("clip", *numbers, *optional)}
    return read_table(path, required=["clip", *numbers], optional=optional, columns=own)


def _by_clip(table: SavedTable, clips: pl.Series, numbers: Sequence[str]) -> dict[str, list[tuple]]:
    rows = pl.DataFrame({"clip": table.text("clip")} | {n: table.numbers(n) for n in numbers})
    table.refuse_first(
        ~rows["clip"].is_in(clips.implode()).fill_null(False), "clip", f"is not in {FILES[0]}"
    )
    for name in numbers:
        table.refuse_first(rows[name].is_null(), name, "is no number")
    return rows.sort("position_s").rows_by_key("clip")
