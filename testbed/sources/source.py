"""Where a video is played from."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl


class SourceKind(StrEnum):
    """A video with no source serves only for simulation and bots."""

    NONE = ""
    FILE = "file"
    URL = "url"
    YOUTUBE = "youtube"

    def stored(self, places: "pl.Expr") -> "pl.Expr":
        """A column of places, as the stored form of their sources."""
        return f"{self}:" + places

    def places(self, stored: "pl.Expr") -> "pl.Expr":
        """The places in a column of stored sources. Those of another kind are null."""
        return stored.str.extract(f"(?s)^{self}:(.*)")


class Source(NamedTuple):
    """`place` is a path in the media folder, an address, or a YouTube id. `str` gives the form in
    which tables and files store it."""

    kind: SourceKind
    place: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.place}" if self.kind else ""

    @classmethod
    def parse(cls, stored: str) -> "Source":
        kind, _, place = stored.partition(":")
        return cls(SourceKind(kind), place)


def parse_all(stored: Iterable[str]) -> list[Source]:
    # A generated catalog has millions that are all alike.
    return list(map(cache(Source.parse), stored))
