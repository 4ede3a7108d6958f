"""The built catalog, as the site and the simulator read it."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.catalog.graph import RelatedGraph
from testbed.files import read_arrays, write_arrays, write_json
from testbed.study.folder import Study

_ARRAYS, _LISTING = "catalog.npz", "listing.json"
_NOT_JSON = ("catalog", "channels", "categories")
TEXT_SIMILARITY = "text similarity"


@dataclass(frozen=True)
class BuiltCatalog:
    """`sources` and `hosts` follow catalog.ids, with an empty text where there is none.

    `left_out` gives the reason for each video that cannot be played. `members` has the videos of
    each region that lacks some. `channels` and `categories` number them, with -1 for unknown.
    """

    catalog: Catalog
    sources: list[str]
    hosts: list[str]
    trending: dict[str, np.ndarray]
    related_from: str
    edges_outside: int
    left_out: dict[str, str]
    members: dict[str, np.ndarray]
    channels: np.ndarray
    categories: np.ndarray

    def own(self, region: str) -> np.ndarray:
        """Marks the region's own videos."""
        own = np.zeros(len(self.catalog), bool)
        own[self.members.get(region, slice(None))] = True
        return own


class Listing(NamedTuple):
    """What pages show of a video. It lies outside a version, so it can be refreshed or purged."""

    title: str
    byline: str


def save_catalog(study: Study, built: BuiltCatalog) -> None:
    catalog = built.catalog
    header: dict[str, Any] = {
        **{name: value for name, value in vars(built).items() if name not in _NOT_JSON},
        "ids": catalog.ids,
        "trending": {region: videos.tolist() for region, videos in built.trending.items()},
        "members": {region: videos.tolist() for region, videos in built.members.items()},
    }
    arrays = {"views": catalog.views, "duration_s": catalog.duration_s, **catalog.graph._asdict()}
    arrays |= {"channels": built.channels, "categories": built.categories}
    write_arrays(study.built / _ARRAYS, header, arrays)


def load_catalog(study: Study) -> BuiltCatalog:
    header, arrays = read_arrays(study.built / _ARRAYS)
    views, duration_s = arrays.pop("views"), arrays.pop("duration_s")
    header |= {name: arrays.pop(name) for name in ("channels", "categories")}
    header["members"] = {region: np.array(v, np.int32) for region, v in header["members"].items()}
    catalog = Catalog(header.pop("ids"), RelatedGraph(**arrays), views, duration_s)
    trending = {region: np.array(v, np.int32) for region, v in header.pop("trending").items()}
    return BuiltCatalog(catalog, trending=trending, **header)


def save_listing(study: Study, listing: dict[str, Listing]) -> None:
    write_json(study.built / _LISTING, listing, indent=None)


def load_listing(study: Study) -> dict[str, Listing]:
    path = study.built / _LISTING
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {video: Listing(*entry) for video, entry in stored.items()}


def catalog_is_stored(study: Study) -> bool:
    return (study.built / _ARRAYS).exists()


def forget_catalog(study: Study) -> None:
    for name in (_ARRAYS, _LISTING):
        (study.built / name).unlink(missing_ok=True)
