"""The built catalog, as the site and the simulator read it."""

import errno
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.catalog.graph import RelatedGraph
from testbed.errors import StudyError
from testbed.files import read_arrays, write_arrays, write_json
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, parse_all
from testbed.study.folder import Study, stamp

_ARRAYS, _LISTING = "catalog.npz", "listing.json"
_NOT_JSON = ("catalog", "channels", "categories", "texts")
TEXT_SIMILARITY = "text similarity"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class BuiltCatalog:
    """`sources` and `hosts` follow catalog.ids. A video with no host has an empty text.

    `left_out` gives the reason for each video that cannot be played, and `doubts` for each that
    may not play for everyone. `members` has the videos of each region that lacks some. `channels`
    and `categories` number them, with -1 for unknown. `thumbnails` has those that the table names.
    `texts` is JSON, with a list for each of title, tags and category that the catalog has.
    It is empty for YouTube's data, which must be deleted in time, while a version is kept for good.
    """

    catalog: Catalog
    sources: list[Source]
    hosts: list[str]
    trending: dict[str, np.ndarray]
    related_from: str
    edges_outside: int
    left_out: dict[str, str]
    members: dict[str, np.ndarray]
    channels: np.ndarray
    categories: np.ndarray
    doubts: dict[str, str]
    clips: dict[Source, Clip]
    thumbnails: dict[str, str]
    texts: bytes

    def own(self, region: str) -> np.ndarray:
        """Marks the region's own videos."""
        own = np.zeros(len(self.catalog), bool)
        own[self.members.get(region, slice(None))] = True
        return own

    def details(self) -> bytes:
        """What a researcher's own code may know of the videos, as `Videos` takes it."""
        numbers = {"duration_s": self.catalog.duration_s}
        columns = json.loads(self.texts or b"{}")
        if self.texts:
            numbers["views"] = self.catalog.views
            columns["host"] = [host or None for host in self.hosts]
        for name, values in numbers.items():
            columns[name] = np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
        return json.dumps(columns).encode()


class Listing(NamedTuple):
    """What pages show of a video. It lies outside a version, so it can be refreshed or purged."""

    title: str
    byline: str


def save_catalog(study: Study, built: BuiltCatalog) -> None:
    catalog = built.catalog
    header: dict[str, Any] = {
        **{name: value for name, value in vars(built).items() if name not in _NOT_JSON},
        "ids": catalog.ids,
        "sources": list(map(cache(str), built.sources)),
        "clips": {str(source): clip for source, clip in built.clips.items()},
        "trending": {region: videos.tolist() for region, videos in built.trending.items()},
        "members": {region: videos.tolist() for region, videos in built.members.items()},
    }
    arrays = {"views": catalog.views, "duration_s": catalog.duration_s, **catalog.graph._asdict()}
    arrays |= {"channels": built.channels, "categories": built.categories}
    arrays["texts"] = np.frombuffer(built.texts, np.uint8)
    write_arrays(study.built / _ARRAYS, header, arrays)


def load_catalog(study: Study) -> BuiltCatalog:
    header, arrays = read_arrays(study.built / _ARRAYS)
    views, duration_s = arrays.pop("views"), arrays.pop("duration_s")
    header |= {name: arrays.pop(name) for name in ("channels", "categories")}
    header |= {"texts": arrays.pop("texts").tobytes(), "sources": parse_all(header["sources"])}
    header["members"] = {region: np.array(v, np.int32) for region, v in header["members"].items()}
    catalog = Catalog(header.pop("ids"), RelatedGraph(**arrays), views, duration_s)
    trending = {region: np.array(v, np.int32) for region, v in header.pop("trending").items()}
    clips = {Source.parse(name): Clip(*clip) for name, clip in header.pop("clips").items()}
    return BuiltCatalog(catalog, trending=trending, clips=clips, **header)


def save_listing(study: Study, listing: dict[str, Listing]) -> None:
    write_json(study.built / _LISTING, listing, indent=None)


def load_listing(study: Study) -> dict[str, Listing]:
    stored = read_remembered(study.built / _LISTING)
    return {video: Listing(*entry) for video, entry in stored.items()}


def stored_sizes(study: Study) -> list[list[int]]:
    """They change if the catalog's files are cut short or deleted."""
    return [stamp(study.built / name)[:1] for name in (_ARRAYS, _LISTING)]


def forget_catalog(study: Study) -> None:
    for name in (_ARRAYS, _LISTING):
        (study.built / name).unlink(missing_ok=True)


def read_remembered(path: Path) -> dict[str, Any]:
    """What an earlier build noted, or nothing if the file is gone or damaged."""
    with suppress(FileNotFoundError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}


def content_stamp(path: Path) -> list[Any]:
    """Changes even when a file is replaced by a copy that keeps its size and its date."""
    return [*stamp(path), path.stat().st_ctime_ns] if path.is_file() else stamp(path)


def short_name(study: Study, path: Path) -> str:
    """It holds when the study's folder is moved."""
    return str(path.relative_to(study.root) if path.is_relative_to(study.root) else path)


@contextmanager
def needing_room(study: Study) -> Iterator[None]:
    """Makes one message of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise StudyError(
            f"There is no room to build in {study.root}: {error.strerror}. Free some space and "
            "run the command again. It goes on from here."
        ) from error
