"""Reads a list of videos: the researcher's table, a YouTube trending table, or YouTube ids."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from analysis.tables import SavedTable, read_table, read_text
from testbed.errors import StudyError
from testbed.settings.videos import MAX_VIDEOS

# One row for each video and region. `source` is file:PATH, url:ADDRESS, youtube:ID or null.
SCHEMA = pl.Schema(
    {
        "id": pl.String,
        "title": pl.String,
        "channel": pl.String,
        "tags": pl.String,
        "category": pl.String,
        "views": pl.Float64,
        "duration_s": pl.Float64,
        "host": pl.String,
        "source": pl.String,
        "thumbnail": pl.String,
        "region": pl.String,
        "trending": pl.Boolean,
    }
)
MAX_DURATION_S = 86_400
MAX_ID_LENGTH = 255
YOUTUBE_ID = r"^(?:https?://\S*(?:[?&]v=|youtu\.be/|/embed/|/shorts/))?([\w-]{11})(?:[?&#]\S*)?$"
_TEXTS = ("title", "channel", "category", "host", "thumbnail")
_SOURCES = ("file", "url", "youtube_id")
_TRENDING_MARKS = ("trending_date", "thumbnail_link")
_ALIASES = {
    "video_id": "id",
    "view_count": "views",
    "channel_title": "channel",
    "category_id": "category",
}


def video_frame(rows: Any) -> pl.DataFrame:
    """Rows or columns with some of SCHEMA's fields, as a frame with all of them."""
    frame = pl.DataFrame(rows, infer_schema_length=None)
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in SCHEMA.items()
    ).head(frame.height)


def read_ids(path: Path) -> list[str]:
    """One id a line. Empty lines, and quotes or separators around an id, are dropped."""
    lines = (line.strip('",;\t \xa0') for line in read_text(path).splitlines())
    return [line for line in lines if line]


def read_videos(path: Path) -> pl.DataFrame:
    if path.suffix.lower() == ".txt" and (listed := _youtube_ids(path)):
        return video_frame({"id": listed, "source": [f"youtube:{video}" for video in listed]})
    names = [name for name in SCHEMA if name != "source"]
    optional = [*names, *_SOURCES, *_TRENDING_MARKS]
    table = read_table(path, required=(), optional=optional, aliases=_ALIASES)
    named_by = next((name for name in ("id", *_SOURCES) if name in table.columns), None)
    if named_by is None:
        raise StudyError(f"{path} has no column named id.")
    if not 0 < len(table) <= MAX_VIDEOS:
        raise StudyError(f"{path} has {len(table):,} videos; it needs 1 to {MAX_VIDEOS:,}.")
    ids = table.text(named_by)
    table.refuse_first(ids.is_null(), named_by, "is no id")
    too_long = ids.str.len_chars() > MAX_ID_LENGTH
    table.refuse_first(too_long, named_by, f"has over {MAX_ID_LENGTH} characters")
    duration_s = table.numbers("duration_s", 0, MAX_DURATION_S)
    table.refuse_first(duration_s == 0, "duration_s", "is no length; leave it empty if unknown")
    videos = video_frame(
        {
            **{name: table.text(name) for name in _TEXTS},
            "id": ids,
            "tags": table.text("tags").replace("[none]", None),
            "views": table.integers("views", minimum=0),
            "duration_s": duration_s,
            "source": _sources(table),
            "region": table.text("region"),
            "trending": table.flags("trending"),
        }
    )
    if set(_TRENDING_MARKS) & set(table.columns):
        return _as_trending_table(videos, path)
    repeated = videos.select(~pl.struct("id", "region").is_first_distinct()).to_series()
    table.refuse_first(repeated, named_by, "is listed twice")
    return videos


def _youtube_ids(path: Path) -> list[str]:
    lines = [line for line in read_ids(path) if line.lower() not in ("id", "youtube_id")]
    if not lines or re.search(r"[\t,;|]", lines[0]):
        return []
    ids = pl.Series(lines).str.extract(YOUTUBE_ID)
    if ids.has_nulls():
        raise StudyError(f"{path}: '{lines[ids.is_null().arg_true()[0]][:80]}' is no YouTube id.")
    return ids.unique(maintain_order=True).to_list()


def _sources(table: SavedTable) -> pl.Series:
    file, url, youtube = (table.text(name) for name in _SOURCES)
    given = sum((column.is_not_null().cast(int) for column in (url, youtube)), file.is_not_null())
    for name, column in (("youtube_id", youtube), ("url", url)):
        second = (given > 1) & column.is_not_null()
        table.refuse_first(second, name, "is a second source; give one of file, url, youtube_id")
    is_web = url.str.contains(r"^https?://[\w.\-\[\]:]+/")
    table.refuse_first(~is_web, "url", "is not the http or https address of a video file")
    youtube_id = youtube.str.extract(YOUTUBE_ID)
    table.refuse_first(youtube.is_not_null() & youtube_id.is_null(), "youtube_id", "is no such id")
    file = file.str.replace_all("\\", "/", literal=True)
    return pl.select(pl.coalesce("file:" + file, "url:" + url, "youtube:" + youtube_id)).to_series()


def _as_trending_table(videos: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Such a table has YouTube ids, a row for each day, and its region in the file's name."""
    region = re.search(r"(?<![A-Za-z])([A-Z]{2})(?![A-Z])(?:videos|[^a-z]|$)", path.stem)
    return (
        videos.filter(pl.col("id").str.contains(YOUTUBE_ID))
        .unique(["id", "region"], keep="last", maintain_order=True)
        .with_columns(
            source=pl.coalesce("source", "youtube:" + pl.col("id")),
            region=pl.coalesce("region", pl.lit(region[1] if region else None, pl.String)),
            category=pl.lit(None, pl.String),
        )
    )
