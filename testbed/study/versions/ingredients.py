"""Reads the files that a version is made from, so that making it needs no disk."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from recommender.errors import RecommenderError
from recommender.quality.model import load_quality_model
from recommender.quality.star_map import Judge
from testbed.errors import StudyError
from testbed.sources.videos import read_ids
from testbed.sources.viewer_model import load_viewers
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.media.converting import Tell
from testbed.study.own_code.bundle import MAX_BYTES, Bundle, bundle_of
from testbed.study.own_code.naming import named_files
from testbed.study.own_code.policies import METHODS
from testbed.study.versions.playback.networks import Networks, RouteBeliefs, read_networks


@dataclass(frozen=True)
class Ingredients:
    """The last two hold an entry for each arm that needs one, and `bundles` for each ABR rule."""

    built: BuiltCatalog
    listed_cache: np.ndarray | None
    judge: Judge
    networks: Networks | None
    beliefs: dict[str, RouteBeliefs]
    bundles: dict[str, Bundle]


def ingredient_files(study: Study) -> list[Path]:
    settings, own = study.settings, []
    names = [settings.cache.file, settings.delivery.stars_from, settings.delivery.quality_model]
    if network := settings.network:
        names += [network.table, network.traces, network.access, network.sizes]
        for rule in _own_rules(study):
            own += sorted(named_files(study, rule, network.files))
    for arm in settings.arms.values():
        names.append(arm.qos_model)
        if arm.own_code:
            own += sorted(named_files(study, arm.own_code, arm.files))
        else:
            names += arm.built_in().files()
    return [*(study.root / name for name in names if name), *own]


def read_ingredients(
    study: Study,
    built: BuiltCatalog,
    tell: Tell = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Ingredients:
    """Clips that adapt are encoded here, since a version holds their segments' sizes."""
    bundles, network = (
        {arm: _bundle(study, arm) for arm in study.settings.arms},
        study.settings.network,
    )
    for rule in _own_rules(study):
        bundles[rule] = bundle_of(study, rule, network.files if network else [], "network.abr")
    return Ingredients(
        built,
        _listed_cache(study, built),
        _judge(study),
        *read_networks(study, built, tell, progress),
        bundles={name: bundle for name, bundle in bundles.items() if bundle.files},
    )


def _own_rules(study: Study) -> list[str]:
    return list(dict.fromkeys(filter(None, map(study.settings.own_rule_in, study.settings.arms))))


def _judge(study: Study) -> Judge:
    settings, judge = study.settings.delivery, Judge(device=study.settings.delivery.device)
    if settings.quality_model:
        path = study.input(settings.quality_model, "delivery.quality_model")
        judge = replace(judge, model=load_quality_model(path))
    if settings.stars_from:
        viewers = load_viewers(study.input(settings.stars_from, "delivery.stars_from"))
        judge = replace(judge, star_map=viewers.star_map())
    return judge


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
