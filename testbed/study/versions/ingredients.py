"""Reads the files that a version is made from, so that making it needs no disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis.tables import read_text
from recommender.delivery.stars import StarMap
from recommender.policies.qoe import RULES, Weights, weights_of
from recommender.qoe_model import QoeModel
from testbed.errors import StudyError
from testbed.simulation.viewers.model import load_viewers
from testbed.sources.videos import read_ids
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.versions.networks import Networks, read_networks


@dataclass(frozen=True)
class Ingredients:
    """The last three hold an entry for each arm that needs one."""

    built: BuiltCatalog
    listed_cache: np.ndarray | None
    star_map: StarMap
    networks: Networks | None
    stars: dict[str, np.ndarray]
    weights: dict[str, Weights]
    policy_sources: dict[str, str]


def ingredient_files(study: Study) -> list[Path]:
    settings = study.settings
    names = [settings.cache.file, settings.delivery.stars_from]
    if settings.network:
        names += [settings.network.table, settings.network.traces]
    for arm in settings.arms.values():
        names += [arm.qos_model, arm.rank_by, (arm.function or "").rpartition(":")[0]]
    return [study.root / name for name in names if name and name not in RULES]


def read_ingredients(study: Study, built: BuiltCatalog) -> Ingredients:
    settings = study.settings
    star_map = StarMap()
    if name := settings.delivery.stars_from:
        star_map = load_viewers(study.input(name, "delivery.stars_from")).star_map()
    arms = settings.arms.items()
    return Ingredients(
        built,
        _listed_cache(study, built),
        star_map,
        *read_networks(study, built, star_map),
        weights={name: _weights(study, name) for name, arm in arms if arm.policy == "qoe"},
        policy_sources={
            name: read_text(study.input(arm.function.rpartition(":")[0], f"arms.{name}.function"))
            for name, arm in arms
            if arm.function
        },
    )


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


def _weights(study: Study, arm: str) -> Weights:
    rule = study.settings.arms[arm].rank_by
    if rule in RULES:
        return RULES[rule]
    if not (study.root / rule).is_file():
        raise StudyError(
            f"arms.{arm}.rank_by is '{rule}', but should be {', '.join(RULES)} or a QoE model file."
        )
    return weights_of(QoeModel.load(study.root / rule))
