"""Makes a version from settings and ingredients: picks the caches and tabulates the policies."""

import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from recommender.caches.static import nudger_cache, paper_cache, popular_cache
from recommender.catalog.catalog import Catalog, default_cache_size
from recommender.delivery.networks import single_routes
from recommender.delivery.stars import qos_stars
from recommender.policies.bfs import Bfs
from recommender.policies.candidates import Policy, Related
from recommender.policies.custom import Custom
from recommender.policies.planning import Myopic, Optimal
from recommender.policies.qoe import Qoe, Scoring
from testbed.errors import StudyError
from testbed.settings.conditions import ArmSettings
from testbed.settings.simulation import SimulationSettings
from testbed.settings.study import StudySettings
from testbed.study.versions.file import identified
from testbed.study.versions.ingredients import Ingredients
from testbed.study.versions.situation import situation_in
from testbed.study.versions.version import Market, Version

MAX_CANDIDATES = 300_000_000


def make_version(settings: StudySettings, ingredients: Ingredients) -> Version:
    built, catalog = ingredients.built, ingredients.built.catalog
    regions_by_list: dict[bytes, list[str]] = {}
    for region, trending in built.trending.items():
        regions_by_list.setdefault(trending.tobytes(), []).append(region)
    networks = ingredients.networks
    version = Version(
        id="",
        settings=settings,
        ids=catalog.ids,
        sources=built.sources,
        graph=catalog.graph,
        duration_s=catalog.duration_s,
        regions=list(built.trending),
        markets=[_market(settings, ingredients, regions) for regions in regions_by_list.values()],
        networks=networks,
        scoring={arm: _scoring(settings, ingredients, arm) for arm in ingredients.weights},
        policy_sources=ingredients.policy_sources,
        notes={
            "related_from": built.related_from,
            **({"fallbacks": networks.fallbacks} if networks and networks.fallbacks else {}),
        },
    )
    return identified(version)


def cache_size(settings: StudySettings, videos: int) -> int:
    size = settings.cache.size
    return default_cache_size(videos) if size is None else min(size, videos)


def start_chances(
    settings: SimulationSettings, catalog: Catalog, trending: np.ndarray
) -> np.ndarray:
    """The chance that a simulated session starts on each video."""
    if settings.start == "popular":
        weights = np.nan_to_num(catalog.views)
        if not weights.any():
            raise StudyError('simulation.start is "popular", but the catalog has no views column.')
    else:
        weights = np.bincount(trending, minlength=len(catalog)).astype(float)
    return weights / weights.sum()


def policy_of(arm: ArmSettings, source: str | None, ids: list[str], trending: np.ndarray) -> Policy:
    reach: dict[str, Any] = arm.model_dump(include={"depth", "width"}, exclude_none=True)
    match arm.policy:
        case "related":
            return Related()
        case "bfs":
            return Bfs(**reach)
        case "myopic":
            return Myopic(arm.floor, **reach)
        case "optimal":
            return Optimal(arm.floor, follow=arm.follow, **reach)
        case "qoe":
            return Qoe(**reach)
        case "custom":
            return Custom(_load_function(arm.function or "", source or ""), ids, trending)


def _load_function(reference: str, source: str) -> Callable[..., Any]:
    """Run the researcher's file as a module of its own. Its folder never joins sys.path."""
    file, _, name = reference.rpartition(":")
    module = sys.modules["qosrec_policy"] = types.ModuleType("qosrec_policy")
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        raise StudyError(f"{file} could not be loaded: {type(error).__name__}: {error}") from error
    if not callable(function := getattr(module, name, None)):
        raise StudyError(f"{file} defines no function named {name}.")
    return function


def _market(settings: StudySettings, ingredients: Ingredients, regions: list[str]) -> Market:
    catalog, trending = ingredients.built.catalog, ingredients.built.trending[regions[0]]
    cached = ingredients.listed_cache
    if cached is None:
        cached = _choose_cache(settings, catalog, trending).astype(np.int32)
    situation = situation_in(settings, catalog.graph, trending, cached)
    candidates = {}
    for name, arm in settings.arms.items():
        width = arm.width if arm.policy in ("myopic", "optimal", "qoe") else 0
        columns = width + situation.slate + situation.spare
        if arm.policy != "related" and columns * len(catalog) > MAX_CANDIDATES:
            raise StudyError(
                f"arms.{name} needs over {MAX_CANDIDATES:,} candidates. Lower its width or "
                "session.views, or set session.exclude_watched = false."
            )
        policy = policy_of(arm, ingredients.policy_sources.get(name), catalog.ids, trending)
        # The simulator asks the policy itself as the cache changes.
        candidates[name] = (Related() if settings.cache.changes else policy).candidates(situation)
    return Market(regions, trending, cached, candidates)


def _choose_cache(settings: StudySettings, catalog: Catalog, trending: np.ndarray) -> np.ndarray:
    size, width = cache_size(settings, len(catalog)), settings.cache.width
    match settings.cache.rule:
        case "paper":
            return paper_cache(catalog.graph, catalog.views, trending, size, width)
        case "popular":
            return popular_cache(catalog.views, size)
        case "greedy":
            slate, views = settings.session.slate, settings.session.views
            start = start_chances(settings.simulation, catalog, trending)
            return nudger_cache(catalog.graph, start, trending, size, slate, views, width)
    return np.zeros(0)


def _scoring(settings: StudySettings, ingredients: Ingredients, arm: str) -> Scoring:
    stars = ingredients.stars.get(arm)
    if stars is None:
        ratios = np.array([settings.delivery_in(arm).stall_ratio])
        stars = qos_stars(ingredients.star_map, ratios, np.zeros(1)).astype(np.float32)[:, None]
    networks = ingredients.networks
    routes = networks.routes if networks else single_routes(1, len(ingredients.built.catalog))
    least, most = settings.arms[arm].interest_stars
    return Scoring(ingredients.weights[arm], least, most, ingredients.star_map.best, stars, routes)
