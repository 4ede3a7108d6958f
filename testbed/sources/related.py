"""Reads related lists: the researcher's table of edges, or a crawl."""

import re
from pathlib import Path

import polars as pl

from analysis import notes
from analysis.tables import Columns, mismatch_example, read_table, read_text
from recommender.catalog.graph import RelatedGraph, graph_from_edges
from testbed.errors import StudyError
from testbed.settings.videos import RELATED_COLUMNS
from testbed.sources.videos import MAX_DURATION_S, video_frame

# Fields of a crawl's row: id, uploader, age, category, length, views, rate, ratings, comments.
_UPLOADER, _CATEGORY, _LENGTH, _VIEWS, _RELATED = 1, 3, 4, 5, 9
_COUNT = re.compile(r"[0-9]*|[0-9]{1,3}([.,\s][0-9]{3})+")
_ALIASES = {
    **dict.fromkeys(["video_id", "source", "source_id", "from", "id"], "video"),
    **dict.fromkeys(["related_id", "related_video", "related_video_id"], "related"),
    **dict.fromkeys(["target", "target_id", "to"], "related"),
    "relevance": "score",
}


def read_related(path: Path, columns: Columns | None = None) -> pl.DataFrame:
    """Edges as video, related and score; the score is all null where the file gives none."""
    own = {name: at for name, at in (columns or {}).items() if name in RELATED_COLUMNS}
    table = read_table(
        path, required=("video", "related"), optional=("score",), aliases=_ALIASES, columns=own
    )
    if not len(table):
        raise StudyError(f"{path} has a header and no related videos.")
    video, related, score = table.text("video"), table.text("related"), table.numbers("score", 0, 1)
    table.refuse_first(video.is_null(), "video", "is no id")
    if score.is_not_null().any():
        table.refuse_first(score.is_null() & related.is_not_null(), "score", "is no score")
    return pl.DataFrame([video, related, score]).drop_nulls("related")


def read_crawl(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Videos and edges of a crawl in the layout of Cheng, Dale and Liu (2008).

    Rows are tab-separated, with no header. A row that holds only an id is a video that the crawl
    could not fetch, and is skipped.
    """
    files = sorted(path.glob("*.txt")) if path.is_dir() else [path]
    videos: dict[str, tuple[str, str, float | None, float | None]] = {}
    lists, unfetched = [], []
    for file in files:
        for number, line in enumerate(read_text(file).splitlines(), 1):
            fields = [field.strip(' "') for field in line.rstrip().split("\t")]
            if len(fields) == 1 and fields[0]:
                unfetched.append(fields[0])
            if len(fields) == 1 or fields[0] in videos:
                continue
            counts = [count.removesuffix(".0") for count in fields[_LENGTH : _VIEWS + 1]]
            if not (len(counts) == 2 and all(fields[:2]) and all(map(_COUNT.fullmatch, counts))):
                raise StudyError(
                    f"{file}, line {number} should start with an id, an uploader, an age and a "
                    "category, then the length and the views as whole numbers."
                )
            length, views = (float(re.sub(r"\D", "", count)) if count else None for count in counts)
            length = length if length and 0 < length <= MAX_DURATION_S else None
            videos[fields[0]] = (fields[_UPLOADER], fields[_CATEGORY], length, views)
            lists.append(fields[_RELATED:])
    if not videos:
        raise StudyError(f"{path} holds no tab-separated rows of a crawl.")
    if unfetched:
        example = unfetched[0][:80]
        notes.tell(
            path.name,
            f"Rows left out as holding only an id: {len(unfetched):,}, such as {example!r}.",
        )
    names = ("channel", "category", "duration_s", "views")
    columns = dict(zip(names, zip(*videos.values(), strict=True), strict=True))
    edges = pl.DataFrame(
        {
            "video": [video for video, entries in zip(videos, lists, strict=True) for _ in entries],
            "related": [other for entries in lists for other in entries],
        },
        schema={"video": pl.String, "related": pl.String},
    )
    return video_frame({"id": list(videos), **columns}), edges.with_columns(score=None)


def graph_within(ids: pl.Series, edges: pl.DataFrame) -> tuple[RelatedGraph, int]:
    """The graph among `ids`, and the number of edges that leave it."""
    index = pl.col("video", "related").cast(pl.Enum(ids), strict=False).to_physical()
    indexed = edges.with_columns(index)
    inside = indexed.drop_nulls(["video", "related"])
    if inside.height < edges.height:
        strangers = [edges[end].filter(indexed[end].is_null()) for end in ("related", "video")]
        notes.tell(
            "Related lists",
            f"{edges.height - inside.height:,} of {edges.height:,} pairs "
            f"({1 - inside.height / edges.height:.0%}) were left out, as an id matches no video in "
            f"the catalog. {mismatch_example(pl.concat(strangers), ids)}",
        )
    score = None if inside["score"].has_nulls() else inside["score"].to_numpy()
    graph = graph_from_edges(
        len(ids), inside["video"].to_numpy(), inside["related"].to_numpy(), score
    )
    return graph, edges.height - inside.height
