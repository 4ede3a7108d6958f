"""Reads a list of videos: the researcher's table, a YouTube trending table, or YouTube ids."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from analysis import notes
from analysis.tables import Columns, SavedTable, how_to_map, read_table, read_text
from testbed.errors import StudyError
from testbed.settings.videos import MAX_VIDEOS, RELATED_COLUMNS
from testbed.sources.charts import CATEGORIES, region_of_chart
from testbed.sources.source import Source, SourceKind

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
# Columns that mark a table as one of YouTube's videos, and those that mark it as a chart too.
_CHART_MARKS = ("trending_date", "thumbnail_link")
_YOUTUBE_MARKS = ("channel_id", *_CHART_MARKS)
_ALIASES = {
    "video_id": "id",
    **dict.fromkeys(["video_title", "label"], "title"),
    "view_count": "views",
    **dict.fromkeys(["channel_title", "channel_name"], "channel"),
    **dict.fromkeys(["video_category_label", "category_name", "category_id"], "category"),
    **dict.fromkeys(["duration_sec", "duration_seconds", "length_s"], "duration_s"),
}
_SPREADSHEET_ERROR = r"^#[A-Z/0]+[?!]$|^#N/A$"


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
    if not (ids := [line for line in lines if line]):
        notes.tell(path.name, "It lists no id.")
    return ids


def read_videos(path: Path, columns: Columns | None = None) -> pl.DataFrame:
    """`columns` is the catalog's map of columns, which the related lists share."""
    if path.suffix.lower() == ".txt" and (listed := _youtube_ids(path)):
        sources = [str(Source(SourceKind.YOUTUBE, video)) for video in listed]
        return video_frame({"id": listed, "source": sources})
    table = read_table(
        path,
        required=(),
        optional=[*(name for name in SCHEMA if name != "source"), *_SOURCES, *_YOUTUBE_MARKS],
        aliases=_ALIASES,
        columns={name: at for name, at in (columns or {}).items() if name not in RELATED_COLUMNS},
    )
    named_by = next((name for name in ("id", *_SOURCES) if name in table.columns), None)
    if named_by is None:
        raise StudyError(f"{path} has no column named id. {how_to_map('id')}")
    is_chart = not set(_CHART_MARKS).isdisjoint(table.columns)
    if is_chart:
        table = _latest_rows_of_chart(table, named_by)
    if not 0 < len(table) <= MAX_VIDEOS:
        raise StudyError(f"{path} has {len(table):,} videos; it needs 1 to {MAX_VIDEOS:,}.")
    duration_s = table.numbers("duration_s", 0, MAX_DURATION_S)
    table.refuse_first(duration_s == 0, "duration_s", "is no length; leave it empty if unknown")
    videos = video_frame(
        {
            **{name: table.text(name) for name in _TEXTS},
            "id": _ids(table, named_by),
            "tags": table.text("tags").replace("[none]", None),
            "views": table.integers("views", minimum=0),
            "duration_s": duration_s,
            "source": _sources(table),
            "region": table.text("region"),
            "trending": table.flags("trending"),
        }
    )
    repeated = videos.select(~pl.struct("id", "region").is_first_distinct()).to_series()
    table.refuse_first(repeated, named_by, "is listed twice")
    if set(_YOUTUBE_MARKS) & set(table.columns) and videos["id"].str.contains(YOUTUBE_ID).all():
        youtube = SourceKind.YOUTUBE.stored(pl.col("id").str.extract(YOUTUBE_ID))
        videos = videos.with_columns(
            source=pl.coalesce("source", youtube), category=pl.col("category").replace(CATEGORIES)
        )
    if is_chart and videos["region"].has_nulls() and (region := region_of_chart(path)):
        videos = videos.with_columns(pl.col("region").fill_null(region))
    return videos


def _ids(table: SavedTable, name: str) -> pl.Series:
    ids = table.text(name)
    table.refuse_first(ids.is_null(), name, "is no id")
    table.refuse_first(
        ids.str.contains(_SPREADSHEET_ERROR), name, "is a spreadsheet's error. Restore the id."
    )
    table.refuse_first(
        ids.str.len_chars() > MAX_ID_LENGTH, name, f"has over {MAX_ID_LENGTH} characters"
    )
    return ids


def _latest_rows_of_chart(table: SavedTable, name: str) -> SavedTable:
    """A chart has a row for each day. A spreadsheet turns its ids that start with - into #NAME?."""
    damaged = ~table.text(name).str.contains(YOUTUBE_ID).fill_null(False)
    pictured = table.text("thumbnail_link").str.extract(r"/vi/([\w-]{11})/")
    table.tell(
        damaged & pictured.is_not_null(),
        name,
        "have a damaged id, which was got back from thumbnail_link",
    )
    ids = pictured.zip_with(damaged & pictured.is_not_null(), table.text(name)).alias(name)
    table = replace(table, cells=table.cells.with_columns(ids))
    table = table.without(damaged & pictured.is_null(), name, "have a damaged id")
    keys = pl.DataFrame([table.text(name), table.text("region")]).to_struct()
    return table.without(~keys.is_last_distinct(), name, "are repeated further down")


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
    places = {SourceKind.FILE: file, SourceKind.URL: url, SourceKind.YOUTUBE: youtube_id}
    return pl.select(pl.coalesce(kind.stored(pl.lit(p)) for kind, p in places.items())).to_series()
