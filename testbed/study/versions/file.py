"""A version as one file, named by the hash of its content."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph, empty_graph
from recommender.delivery.networks import Links, Routes, single_routes
from recommender.policies.candidates import Candidates
from recommender.policies.qoe import Scoring
from testbed.errors import StudyError
from testbed.files import read_arrays, write_arrays
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.study.versions.networks import Networks
from testbed.study.versions.situation import spare_of
from testbed.study.versions.version import Market, Version

FORMAT_VERSION = 2


@dataclass(frozen=True)
class VersionRecord:
    """The part of a version that an export needs, without its large tables."""

    settings: dict[str, Any]
    notes: dict[str, Any]
    ids: list[str]
    networks: list[str]
    cached: dict[str, np.ndarray]


def identified(version: Version) -> Version:
    header, arrays = _flatten(version)
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in arrays.items():
        digest.update(f"{name} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().data)
    return replace(version, id=digest.hexdigest()[:12])


def version_path(folder: Path, version_id: str) -> Path:
    return folder / f"{version_id}.npz"


def save_version(folder: Path, version: Version) -> None:
    write_arrays(version_path(folder, version.id), *_flatten(version))


def load_version(folder: Path, version_id: str) -> Version:
    header, arrays = _read(folder, version_id, ("",))

    def part(prefix: str) -> dict[str, Any]:
        return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

    settings = StudySettings.model_validate(header["settings"])
    networks = None
    if stored := header["networks"]:
        routes = Routes(**part("routes/"), named_hosts=stored.pop("named_hosts"))
        networks = Networks(**stored, routes=routes, links=Links(**part("links/")))
    routes = networks.routes if networks else single_routes(1, len(header["ids"]))
    graph = RelatedGraph(**part("graph/"))

    def market(index: int, regions: list[str]) -> Market:
        trending, cached = arrays[f"trending/{index}"], arrays[f"cached/{index}"]
        candidates = {a: Candidates(**part(f"candidates/{index}/{a}/")) for a in settings.arms}
        if header["format"] == 1:
            own, fill = np.ones(graph.size, bool), _format_1_fill(settings, graph.size, trending)
        else:
            own = arrays[f"own/{index}"]
            fill = Fill(RelatedGraph(**part(f"fill/{index}/")), arrays[f"reserve/{index}"])
        lists = RelatedGraph(**own_lists) if (own_lists := part(f"lists/{index}/")) else graph
        return Market(regions, trending, own, lists, fill, cached, candidates)

    return Version(
        id=version_id,
        settings=settings,
        graph=graph,
        duration_s=arrays["duration_s"],
        markets=[market(*numbered) for numbered in enumerate(header["markets"])],
        networks=networks,
        scoring={
            arm: Scoring(tuple(weights), low, high, best, arrays[f"stars/{arm}"], routes)
            for arm, (weights, low, high, best) in header["scoring"].items()
        },
        clips={source: Clip(*clip) for source, clip in header.get("clips", {}).items()},
        **{name: header[name] for name in _PLAIN_FIELDS},
    )


def load_record(folder: Path, version_id: str) -> VersionRecord:
    header, arrays = _read(folder, version_id, ("cached/",))
    markets = enumerate(header["markets"])
    cached = {region: arrays[f"cached/{index}"] for index, names in markets for region in names}
    networks = header["networks"]["names"] if header["networks"] else []
    return VersionRecord(header["settings"], header["notes"], header["ids"], networks, cached)


_PLAIN_FIELDS = ("ids", "sources", "regions", "policy_sources", "notes")


def _format_1_fill(settings: StudySettings, videos: int, trending: np.ndarray) -> Fill:
    """Such a version tops up every list alike: trending videos, then others in catalog order."""
    length = settings.session.slate + spare_of(settings) + 1
    others = np.setdiff1d(np.arange(min(videos, length + len(trending))), trending)
    return Fill(empty_graph(videos), np.r_[trending, others][:length].astype(np.int32))


def _read(folder: Path, version_id: str, only: tuple[str, ...]) -> tuple[Any, dict[str, Any]]:
    path = version_path(folder, version_id)
    if not path.exists():
        raise StudyError(f"{path} is missing, and sessions ran on it. Restore it from a backup.")
    header, arrays = read_arrays(path, only)
    if header["format"] > FORMAT_VERSION:
        raise StudyError(f"{path} was written by a newer qosrec. Please upgrade.")
    return header, arrays


def _flatten(version: Version) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    header = {
        "format": FORMAT_VERSION,
        "settings": version.settings.snapshot(),
        **{name: getattr(version, name) for name in _PLAIN_FIELDS},
        "clips": version.clips,
        "markets": [market.regions for market in version.markets],
        "scoring": {arm: scoring[:4] for arm, scoring in version.scoring.items()},
        "networks": None,
    }
    arrays = {"duration_s": version.duration_s}

    def add(prefix: str, table: Any) -> None:
        fields = table._asdict().items()
        arrays.update({f"{prefix}/{n}": a for n, a in fields if isinstance(a, np.ndarray)})

    add("graph", version.graph)
    for index, market in enumerate(version.markets):
        arrays[f"trending/{index}"], arrays[f"cached/{index}"] = market.trending, market.cached
        arrays[f"own/{index}"], arrays[f"reserve/{index}"] = market.own, market.fill.reserve
        add(f"fill/{index}", market.fill.lists)
        if market.graph is not version.graph:
            add(f"lists/{index}", market.graph)
        for arm, candidates in market.candidates.items():
            add(f"candidates/{index}/{arm}", candidates)
    arrays |= {f"stars/{arm}": scoring.stars for arm, scoring in version.scoring.items()}
    if networks := version.networks:
        add("routes", networks.routes)
        add("links", networks.links)
        header["networks"] = {
            "names": networks.names,
            "by_region": networks.by_region,
            "fallbacks": networks.fallbacks,
            "named_hosts": networks.routes.named_hosts,
        }
    return header, arrays
