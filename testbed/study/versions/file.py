"""A version as one file, named by the hash of its content."""

import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from recommender.batch.slates import Candidates
from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.delivery.emulated import SegmentSizes
from recommender.delivery.estimates import qos_estimates
from recommender.delivery.networks import Routes
from recommender.policies.table import CandidateTable
from recommender.quality.model import QualityModel
from recommender.quality.star_map import Judge, StarMap
from recommender.streaming.links import Links
from testbed.errors import StudyError
from testbed.files import read_arrays, write_arrays
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, parse_all
from testbed.study.own_code.bundle import Bundle
from testbed.study.versions.earlier import upgrade
from testbed.study.versions.playback.networks import Networks
from testbed.study.versions.version import Version

FORMAT_VERSION = 4


@dataclass(frozen=True)
class VersionRecord:
    """The part of a version that an export needs, without its large tables."""

    settings: dict[str, Any]
    notes: dict[str, Any]
    ids: list[str]
    networks: list[str]
    accesses: list[str]
    cached: dict[str, np.ndarray]


def identified(version: Version) -> Version:
    header, arrays = _flatten(version)
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in arrays.items():
        digest.update(f"{name} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return replace(version, id=digest.hexdigest()[:12])


def version_path(folder: Path, version_id: str) -> Path:
    return folder / f"{version_id}.npz"


def save_version(folder: Path, version: Version) -> None:
    write_arrays(version_path(folder, version.id), *_flatten(version))


def load_version(folder: Path, version_id: str) -> Version:
    header, arrays = _read(folder, version_id, ("",))
    if header["format"] < FORMAT_VERSION:
        upgrade(header, arrays)
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, array in arrays.items():
        prefix, _, last = name.rpartition("/")
        parts[prefix][last] = array

    settings, graph = (
        StudySettings.model_validate(header["settings"]),
        RelatedGraph(**parts["graph"]),
    )
    networks, estimates = None, {}
    if stored := header["networks"]:
        routes = Routes(**parts["routes"], named_hosts=stored.pop("named_hosts"))
        sizes = SegmentSizes(**parts["sizes"], shared_rows=stored.pop("shared_rows"))
        links, access = Links(**parts["links"]), Links(**parts["access"])
        networks = Networks(**stored, links=links, access=access, routes=routes, sizes=sizes)
        for arm, stars in parts["stars"].items():
            estimates[arm] = qos_estimates(stars, parts["kept"][arm], routes)
    model, star_map = QualityModel(**header["quality_model"]), StarMap(**header["star_map"])

    def regional(index: int, regions: list[str]) -> RegionalCatalog:
        lists = RelatedGraph(**own_lists) if (own_lists := parts[f"lists/{index}"]) else graph
        fill = Fill(RelatedGraph(**parts[f"fill/{index}"]), arrays[f"reserve/{index}"])
        trending, own = arrays[f"trending/{index}"], arrays[f"own/{index}"]
        is_cached = np.zeros(graph.size, bool)
        is_cached[arrays[f"cached/{index}"]] = True
        return RegionalCatalog(
            lists, fill, settings.session.slate, trending, own, is_cached, regions
        )

    def table(stored: dict[str, Any]) -> CandidateTable:
        return CandidateTable(stored.pop("after"), Candidates(**stored))

    def bundle(arm: str, files: list[str], **rest: Any) -> Bundle:
        contents = (arrays[f"files/{arm}/{number}"].tobytes() for number in range(len(files)))
        return Bundle(dict(zip(files, contents, strict=True)), **rest)

    groups = list(enumerate(header["regionals"]))
    return Version(
        id=version_id,
        settings=settings,
        sources=parse_all(header["sources"]),
        graph=graph,
        duration_s=arrays["duration_s"],
        regionals=[regional(index, regions) for index, regions in groups],
        tables=[{a: table(parts[f"candidates/{n}/{a}"]) for a in settings.arms} for n, _ in groups],
        networks=networks,
        judge=Judge(model, star_map, settings.delivery.device),
        estimates=estimates,
        bundles={arm: bundle(arm, **stored) for arm, stored in header["bundles"].items()},
        details=arrays["details"].tobytes(),
        clips={Source.parse(source): Clip(*clip) for source, clip in header["clips"].items()},
        **{name: header[name] for name in _PLAIN_FIELDS},
    )


def load_record(folder: Path, version_id: str) -> VersionRecord:
    header, arrays = _read(folder, version_id, ("cached/",))
    groups = enumerate(header.get("regionals") or header["markets"])
    cached = {region: arrays[f"cached/{index}"] for index, names in groups for region in names}
    names, accesses = ((header["networks"] or {}).get(key, []) for key in ("names", "access_names"))
    return VersionRecord(
        header["settings"], header["notes"], header["ids"], names, accesses, cached
    )


_PLAIN_FIELDS = ("ids", "regions", "notes")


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
        "sources": list(map(cache(str), version.sources)),
        "clips": {str(source): clip for source, clip in version.clips.items()},
        "regionals": [regional.regions for regional in version.regionals],
        "star_map": version.judge.star_map._asdict(),
        "quality_model": version.judge.model._asdict(),
        "bundles": {arm: vars(b) | {"files": list(b.files)} for arm, b in version.bundles.items()},
        "networks": None,
    }
    arrays = {"duration_s": version.duration_s, "details": np.frombuffer(version.details, np.uint8)}

    def add(prefix: str, table: Any) -> None:
        fields = table._asdict().items()
        arrays.update({f"{prefix}/{n}": a for n, a in fields if isinstance(a, np.ndarray)})

    add("graph", version.graph)
    for index, regional in enumerate(version.regionals):
        arrays[f"trending/{index}"], arrays[f"cached/{index}"] = regional.trending, regional.cached
        arrays[f"own/{index}"], arrays[f"reserve/{index}"] = regional.own, regional.fill.reserve
        add(f"fill/{index}", regional.fill.lists)
        if regional.graph is not version.graph:
            add(f"lists/{index}", regional.graph)
        for arm, table in version.tables[index].items():
            add(f"candidates/{index}/{arm}", table)
            add(f"candidates/{index}/{arm}", table.candidates)
    for arm, estimates in version.estimates.items():
        arrays[f"stars/{arm}"], arrays[f"kept/{arm}"] = estimates.stars, estimates.kept
    for arm, bundle in version.bundles.items():
        for number, content in enumerate(bundle.files.values()):
            arrays[f"files/{arm}/{number}"] = np.frombuffer(content, np.uint8)
    if networks := version.networks:
        for name in ("routes", "links", "access", "sizes"):
            add(name, getattr(networks, name))
        header["networks"] = {
            "names": networks.names,
            "by_region": networks.by_region,
            "fallbacks": networks.fallbacks,
            "named_hosts": networks.routes.named_hosts,
            "access_names": networks.access_names,
            "ladder": networks.ladder,
            "shared_rows": networks.sizes.shared_rows,
        }
    return header, arrays
