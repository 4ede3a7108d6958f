"""Brings a study's catalog and version up to date with its inputs."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from testbed.files import write_json
from testbed.sources.media import lower_resolution, video_files
from testbed.sources.youtube.metadata import require_fresh
from testbed.study.catalogs.gathering import Progress, gather_catalog
from testbed.study.catalogs.playable import Checks
from testbed.study.catalogs.stored import (
    BuiltCatalog,
    catalog_is_stored,
    load_catalog,
    load_listing,
    save_catalog,
    save_listing,
)
from testbed.study.folder import Study, stamp
from testbed.study.versions.assembly import make_version
from testbed.study.versions.file import load_version, save_version, version_path
from testbed.study.versions.ingredients import ingredient_files, read_ingredients
from testbed.study.versions.version import Version

# Raise this when the same inputs should give a different build, so that old ones are redone.
BUILD_FORMAT = 3


@dataclass(frozen=True)
class Build:
    built: BuiltCatalog
    version: Version


def build(
    study: Study,
    *,
    force: bool = False,
    checks: Checks = Checks.QUICK,
    tell: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Build:
    """Rebuild what is missing or stale, from local files alone. `tell` hears of what changed."""
    if study.settings.youtube:
        require_fresh(study.root, study.settings)
    with study.lock():
        state_file = study.built / "state.json"
        old = json.loads(state_file.read_bytes()) if state_file.exists() and not force else {}
        inputs = old.get("inputs", [])
        if old.get("catalog") == _catalog_key(study, inputs) and catalog_is_stored(study):
            built = load_catalog(study)
        else:
            old = {}
            gathered = gather_catalog(study, progress)
            built, inputs = gathered.built, [_short(study, path) for path in gathered.inputs]
            save_catalog(study, built)
            # Open sessions may still show videos that have left the catalog.
            earlier = {} if study.settings.youtube else load_listing(study)
            save_listing(study, earlier | gathered.listing)
        if built.left_out:
            tell(f"{len(built.left_out):,} videos cannot be played; `catalog check` lists them.")

        key = _version_key(study)
        if old.get("key") == key and version_path(study.versions, old["version"]).exists():
            version = load_version(study.versions, old["version"])
            return Build(built, replace(version, settings=study.settings))
        version = make_version(study.settings, read_ingredients(study, built))
        if not version_path(study.versions, version.id).exists():
            had_others = any(study.versions.glob("*.npz"))
            save_version(study.versions, version)
            kept = " Sessions that have started keep theirs." if had_others else ""
            tell(f"Made a new version of the study, {version.id}.{kept}")
        state = {"catalog": _catalog_key(study, inputs), "inputs": inputs, "key": key}
        write_json(state_file, {**state, "version": version.id}, indent=None)
        return Build(built, version)


def make_renditions(study: Study, version: Version, progress: Progress) -> None:
    """Encode the lower resolutions that arms ask for, unless they are there and up to date."""
    heights = {study.settings.delivery_in(arm).height_px for arm in study.settings.arms}
    always_cached = set.intersection(*(set(market.cached.tolist()) for market in version.markets))
    jobs = []
    for height_px in filter(None, heights):
        for video, source in enumerate(version.sources):
            if source.startswith("file:") and video not in always_cached:
                original = study.media / source.removeprefix("file:")
                small = study.rendition(source, height_px)
                if not small.exists() or small.stat().st_mtime < original.stat().st_ctime:
                    jobs.append((original, small, height_px))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for done, _ in enumerate(pool.map(lambda job: lower_resolution(*job), jobs), 1):
            progress(done, len(jobs))


def catalog_settings(study: Study) -> dict[str, Any]:
    """The settings that a catalog depends on."""
    seed = {"seed"} if study.settings.catalog.generate else set()
    return study.settings.model_dump(include={"catalog", "regions", "youtube", *seed})


def _short(study: Study, path: Path) -> str:
    return str(path.relative_to(study.root) if path.is_relative_to(study.root) else path)


def _catalog_key(study: Study, inputs: list[str]) -> list[Any]:
    settings = study.settings.catalog
    scanned = (
        video_files(study.media, study.built) if settings.media and not settings.videos else []
    )
    stamps = [stamp(study.root / name) for name in inputs]
    return [BUILD_FORMAT, catalog_settings(study), stamps, len(scanned)]


def _version_key(study: Study) -> list[Any]:
    start = study.settings.simulation.start if study.settings.cache.rule == "greedy" else None
    arms = list(study.settings.arms)
    return [study.settings.snapshot(), arms, start, [stamp(p) for p in ingredient_files(study)]]
