"""Reads the files that a version is made from, so that making it needs no disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recommender.delivery.stars import StarMap
from recommender.errors import RecommenderError
from testbed.errors import StudyError
from testbed.sources.videos import read_ids
from testbed.sources.viewer_model import load_viewers
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.own_code.bundle import MAX_BYTES, Bundle, bundle_of
from testbed.study.own_code.naming import named_files
from testbed.study.own_code.policies import METHODS
from testbed.study.versions.networks import Networks, read_networks


@dataclass(frozen=True)
class Ingredients:
    """The last two hold an entry for each arm that needs one."""

    built: BuiltCatalog
    listed_cache: np.ndarray | None
    star_map: StarMap
    networks: Networks | None
    stars_by_route: dict[str, np.ndarray]
    bundles: dict[str, Bundle]


def ingredient_files(study: Study) -> list[Path]:
    settings, own = study.settings, []
    names = [settings.cache.file, settings.delivery.stars_from]
    if settings.network:
        names += [settings.network.table, settings.network.traces]
    for arm in settings.arms.values():
        names.append(arm.qos_model)
        if arm.own_code:
            own += sorted(named_files(study, arm.own_code, arm.files))
        else:
            names += arm.built_in().files()
    return [*(study.root / name for name in names if name), *own]


def read_ingredients(study: Study, built: BuiltCatalog) -> Ingredients:
    star_map = StarMap()
    if name := study.settings.delivery.stars_from:
        star_map = load_viewers(study.input(name, "delivery.stars_from")).star_map()
    bundles = {arm: _bundle(study, arm) for arm in study.settings.arms}
    return Ingredients(
        built,
        _listed_cache(study, built),
        star_map,
        *read_networks(study, built, star_map),
        bundles={arm: bundle for arm, bundle in bundles.items() if bundle.files},
    )


def _bundle(study: Study, name: str) -> Bundle:
    arm = study.settings.arms[name]
    if arm.function:
        return bundle_of(study, arm.function, arm.files, f"arms.{name}.function")
    if arm.own_code:
        bundle = bundle_of(study, arm.own_code, arm.files, f"arms.{name}.class", METHODS)
        if "recommend" not in bundle.methods:
            raise StudyError(f"{arm.own_code} has no method recommend(self, video, context).")
        return bundle
    policy = arm.built_in()
    paths = {file: study.root / file for file in policy.files()}
    usable = (file for file, p in paths.items() if p.is_file() and p.stat().st_size <= MAX_BYTES)
    bundle = Bundle({file: paths[file].read_bytes() for file in usable})
    try:
        policy.with_files(bundle.files)
    except RecommenderError as error:
        raise StudyError(f"arms.{name}: {error}") from error
    return bundle


def _listed_cache(study: Study, built: BuiltCatalog) -> np.ndarray | None:
    if not study.settings.cache.file:
        return None
    path = study.input(study.settings.cache.file, "cache.file")
    index = {video: place for place, video in enumerate(built.catalog.ids)}
    ids = [video for video in read_ids(path) if video in index or video not in built.left_out]
    if ids and ids[0] not in index and ids[0].lower() in ("id", "video", "video_id", "cached"):
        del ids[0]
    if unknown := [video for video in ids if video not in index]:
        more = f", nor are {len(unknown) - 1:,} others" if len(unknown) > 1 else ""
        raise StudyError(f"{path}: '{unknown[0][:80]}' is not an id in the catalog{more}.")
    return np.array([index[video] for video in dict.fromkeys(ids)], np.int32)
