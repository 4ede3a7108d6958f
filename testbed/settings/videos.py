"""Settings that say which videos a study has, and which of them are cached."""

import re
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from testbed.settings.section import ColumnMap, Section, setting

MAX_VIDEOS = 2_000_000
RELATED_COLUMNS = ("video", "related", "score")
MAX_CACHE_BYTES = 10**18
_SIZE = re.compile(r"\s*(\d{1,19}\.?\d*|\.\d+)\s*(%|[A-Za-z]+)\s*")
_BYTES = {
    **{f"{prefix}B": 1000**power for power, prefix in enumerate(("", "k", "M", "G", "T", "P"))},
    **{f"{prefix}iB": 1024**power for power, prefix in enumerate("MGT", 2)},
}


def amount_of(size: Any) -> tuple[float, str]:
    """A text such as "2%" or "50 GB", in "percent" or in "bytes". Anything else has no unit."""
    found = _SIZE.fullmatch(size) if isinstance(size, str) else None
    if found and found[2] == "%":
        return float(found[1]), "percent"
    factors = {unit.lower(): factor for unit, factor in _BYTES.items()}
    if found and found[2].lower() in factors:
        return float(found[1]) * factors[found[2].lower()], "bytes"
    return 0.0, ""


class CatalogSettings(Section):
    videos: str | list[str] | None = setting(
        None,
        "A table of videos, a YouTube trending table or a list of YouTube ids; or several. "
        "Where no source is named, videos.csv.",
        example="videos.csv",
    )
    media: str | None = setting(
        None,
        "Folder of the video files. Without `videos`, every video in it makes the catalog.",
        example="media",
    )
    related: str | None = setting(
        None,
        "A table of video, related and optional score, best first. Without it: text similarity.",
        example="related.csv",
    )
    columns: ColumnMap = setting(
        None,
        "Your own header, or its position from 1, for any column of `videos` or `related`.",
        example={"id": "Clip", "score": "Weight"},
    )
    crawl: str | None = setting(
        None, "A crawl of related lists, as a file or a folder, for simulation.", example="crawl"
    )
    generate: int | None = setting(
        None,
        "Make up a clustered, Zipf-popular catalog of this many videos, for simulation.",
        example=100_000,
        ge=2,
        le=MAX_VIDEOS,
    )
    related_length: int = setting(
        50, "Length of related lists that are computed or generated.", ge=1, le=200
    )
    min_similarity: float = setting(
        0.15, "Text matches weaker than this count as unrelated.", ge=0, le=1
    )
    trending: int | None = setting(
        None,
        "Trending videos in each region. By default all that the table marks, or else the 50 "
        "most viewed (a quarter of a small catalog).",
        example=50,
        ge=1,
    )

    @model_validator(mode="after")
    def one_source(self) -> Self:
        if sum(map(bool, (self.videos or self.media, self.crawl, self.generate))) > 1:
            raise ValueError("give only one of videos or media, crawl, and generate")
        return self


class YoutubeSettings(Section):
    pool: int = setting(
        2000, "Stop widening the pool beyond the charts at this many videos.", ge=1, le=100_000
    )
    playlists: list[str] = setting([], "Ids of playlists whose videos join the pool.")
    search_budget: int = setting(
        0, "Searches that a build may spend if the pool is still short.", ge=0, le=10_000
    )


class CacheSettings(Section):
    rule: Literal["paper", "popular", "greedy", "lru", "lfu"] = setting(
        "paper",
        "paper: the trending videos, then the most viewed related to them. popular: the most "
        "viewed. greedy: chosen for a nudger. lru and lfu change as simulated viewers watch.",
    )
    size: int | str | None = setting(
        None,
        'In each region: a number of videos, a share of them as "2%", or bytes as "50 GB". By '
        "default 500, or half of a small catalog.",
        example=500,
    )
    width: int = setting(
        50, "Entries of each related list that the paper and greedy rules look at.", ge=1
    )
    start: Literal["trending", "popular"] = setting(
        "trending", "greedy plans for sessions that start on trending videos, or by popularity."
    )
    file: str | None = setting(
        None, "The cached ids, one a line, in place of a rule.", example="cached.txt"
    )

    @field_validator("size", mode="before")
    @classmethod
    def size_is_known(cls, size: Any) -> Any:
        amount, unit = amount_of(size)
        is_count = size is None or (type(size) is int and size >= 0)
        if not (is_count or (unit and amount <= (100 if unit == "percent" else MAX_CACHE_BYTES))):
            raise ValueError(
                f'{str(size)[:80]!r} should be a whole number of videos, a share up to "100%", '
                f'or bytes as "50 GB", in {", ".join(_BYTES)}'
            )
        return size

    @model_validator(mode="after")
    def list_or_rule(self) -> Self:
        if self.file and (self.rule != "paper" or self.size is not None):
            raise ValueError("file lists the cache itself, so leave out rule and size")
        return self

    @property
    def size_in_percent(self) -> float | None:
        amount, unit = amount_of(self.size)
        return amount if unit == "percent" else None

    @property
    def size_in_bytes(self) -> int | None:
        amount, unit = amount_of(self.size)
        return round(amount) if unit == "bytes" else None

    @property
    def changes(self) -> bool:
        return self.rule in ("lru", "lfu")
