"""Makes a version from settings and ingredients: picks the caches and tabulates the policies."""

import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from recommender.caches.static import nudger_cache, paper_cache, popular_cache
from recommender.catalog.catalog import Catalog, default_cache_size
from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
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
from testbed.study.versions.limits import refuse_large_tables, refuse_long_search
from testbed.study.versions.situation import regional_lists, related_and_weak, situation_in
from testbed.study.versions.version import Market, Version


def make_version(settings: StudySettings, ingredients: Ingredients) -> Version:
    built, catalog = ingredients.built, ingredients.built.catalog
    alike: dict[tuple[bytes, bytes], list[str]] = {}
    for region, trending in built.trending.items():
        alike.setdefault((trending.tobytes(), built.own(region).tobytes()), []).append(region)
    refuse_large_tables(settings, len(catalog), len(alike))
    graph, weak = related_and_weak(settings, built)
    networks = ingredients.networks
    version = Version(
        id="",
        settings=settings,
        ids=catalog.ids,
        sources=built.sources,
        clips=built.clips,
        graph=graph,
        duration_s=catalog.duration_s,
        regions=list(built.trending),
        markets=[
            _market(settings, ingredients, regions, graph, weak, len(alike))
            for regions in alike.values()
        ],
        networks=networks,
        scoring={arm: _scoring(settings, ingredients, arm) for arm in ingredients.weights},
        policy_sources=ingredients.policy_sources,
        notes={
            "related_from": built.related_from,
            **({"fallbacks": networks.fallbacks} if networks and networks.fallbacks else {}),
        },
    )
    return identified(version)


def cache_size(settings: StudySettings, own: np.ndarray) -> int:
    size = settings.cache.size
    return default_cache_size(int(own.sum())) if size is None else min(size, len(own))


def start_chances(
    settings: SimulationSettings, catalog: Catalog, trending: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The chance that a simulated session starts on each video."""
    if settings.start == "popular":
        weights = np.nan_to_num(catalog.views) * own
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


def _market(
    settings: StudySettings,
    ingredients: Ingredients,
    regions: list[str],
    graph: RelatedGraph,
    weak: RelatedGraph | None,
    markets: int,
) -> Market:
    built, cached = ingredients.built, ingredients.listed_cache
    catalog, trending, own = built.catalog, built.trending[regions[0]], built.own(regions[0])
    graph, fill = regional_lists(settings, built, graph, weak, trending, own)
    if cached is None:
        cached = _choose_cache(settings, catalog, graph, fill, trending, own).astype(np.int32)
    situation = situation_in(settings, graph, fill, cached)
    policies = {
        name: policy_of(arm, ingredients.policy_sources.get(name), catalog.ids, trending)
        for name, arm in settings.arms.items()
    }
    for name, policy in policies.items():
        refuse_long_search(name, policy, situation, own, markets)
    # The simulator asks the policy itself as the cache changes.
    candidates = {
        name: (Related() if settings.cache.changes else policy).candidates(situation)
        for name, policy in policies.items()
    }
    return Market(regions, trending, own, graph, fill, cached, candidates)


def _choose_cache(
    settings: StudySettings,
    catalog: Catalog,
    graph: RelatedGraph,
    fill: Fill,
    trending: np.ndarray,
    own: np.ndarray,
) -> np.ndarray:
    size, width = cache_size(settings, own), settings.cache.width
    match settings.cache.rule:
        case "paper":
            return paper_cache(graph, catalog.views, trending, size, width)
        case "popular":
            return popular_cache(catalog.views, size, own)
        case "greedy":
            slate, views = settings.session.slate, settings.session.views
            start = start_chances(settings.simulation, catalog, trending, own)
            return nudger_cache(graph, start, trending, size, slate, views, width, fill)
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
