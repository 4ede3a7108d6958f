"""Makes a version from settings and ingredients: picks the caches and tabulates the policies."""

from dataclasses import replace

import numpy as np

from recommender.catalog.filling import enough_videos, fill_for
from recommender.catalog.graph import RelatedGraph, own_first
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.similarity import split_weak
from recommender.delivery.delivery import Viewing
from recommender.delivery.emulated import EmulatedDelivery
from recommender.delivery.estimates import QosEstimates
from recommender.policies.own.context import Videos
from recommender.policies.table import NO_TABLE, CandidateTable, tabulate
from testbed.settings.study import StudySettings
from testbed.study.catalogs.stored import TEXT_SIMILARITY, BuiltCatalog
from testbed.study.versions.caches import cache_room, choose_cache
from testbed.study.versions.file import identified
from testbed.study.versions.ingredients import Ingredients
from testbed.study.versions.limits import TableLimit, refuse_long_search
from testbed.study.versions.playback.deliveries import Deliveries
from testbed.study.versions.version import Version, policy_of, rules_of


def make_version(settings: StudySettings, ingredients: Ingredients) -> Version:
    built, catalog = ingredients.built, ingredients.built.catalog
    alike: dict[tuple[bytes, bytes], list[str]] = {}
    for region, trending in built.trending.items():
        alike.setdefault((trending.tobytes(), built.own(region).tobytes()), []).append(region)
    limit = TableLimit(len(catalog), len(alike))
    graph, weak = _related_and_weak(settings, built)
    videos = built.sources, built.clips, catalog.duration_s
    networks, bundles = ingredients.networks, ingredients.bundles
    deliveries = Deliveries(settings, *videos, networks, ingredients.judge, bundles)
    regionals = [_regional(deliveries, ingredients, names, graph, weak) for names in alike.values()]
    arms = settings.arms.values()
    details = built.details() if any(arm.own_code for arm in arms) else b""
    # A function that has been tabulated needs them no more, and a new title is then no new version.
    is_asked_later = settings.cache.changes or any(arm.is_class for arm in arms)
    learning = [arm for arm, bundle in ingredients.bundles.items() if "learn" in bundle.methods]
    version = Version(
        id="",
        settings=settings,
        ids=catalog.ids,
        sources=built.sources,
        clips=built.clips,
        graph=graph,
        duration_s=catalog.duration_s,
        regions=list(built.trending),
        regionals=regionals,
        tables=_tables(settings, ingredients, regionals, Videos(catalog.ids, details), limit),
        networks=networks,
        judge=ingredients.judge,
        estimates=_estimates(ingredients, deliveries),
        bundles=ingredients.bundles,
        details=details if is_asked_later else b"",
        notes={
            "related_from": built.related_from,
            **({"learning_arms": learning} if learning else {}),
            **(
                {"best_stars": ingredients.judge.model.best}
                if settings.delivery.quality_model
                else {}
            ),
            **({"fallbacks": networks.fallbacks} if networks and networks.fallbacks else {}),
        },
    )
    return identified(version)


def _estimates(ingredients: Ingredients, deliveries: Deliveries) -> dict[str, QosEstimates]:
    """Over a network they come from playing many views, so a version keeps them."""
    estimates, known = {}, {}
    for name, arm in deliveries.settings.arms.items():
        delivery, beliefs = deliveries.of(name), ingredients.beliefs.get(name)
        if not isinstance(delivery, EmulatedDelivery):
            continue
        if arm.reads_qos:
            if (key := (id(delivery), id(beliefs))) not in known:
                known[key] = delivery.expected_by_route(*beliefs) if beliefs else delivery.expected
            estimates[name] = known[key]
        elif delivery.own_rule:
            # So that a rule that cannot work is found now, and not by the first participant.
            delivery.plan(Viewing(0, delivery.assumed_duration_s[0]))
    return estimates


def _related_and_weak(
    settings: StudySettings, built: BuiltCatalog
) -> tuple[RelatedGraph, RelatedGraph | None]:
    """The related lists and, where they come from text, the matches too weak to count."""
    if built.related_from != TEXT_SIMILARITY:
        return built.catalog.graph, None
    return split_weak(built.catalog.graph, settings.catalog.min_similarity, built.categories)


def _regional(
    deliveries: Deliveries,
    ingredients: Ingredients,
    regions: list[str],
    graph: RelatedGraph,
    weak: RelatedGraph | None,
) -> RegionalCatalog:
    """Related lists that the researcher gave stay as given."""
    built, settings = ingredients.built, deliveries.settings
    slate = settings.session.slate
    trending, own = built.trending[regions[0]], built.own(regions[0])
    if built.related_from == TEXT_SIMILARITY:
        graph = own_first(graph, own, enough_videos(slate))
    groups = built.channels, built.categories
    fill = fill_for(graph, trending, slate, weak=weak, groups=groups, own=own)
    regional = RegionalCatalog(graph, fill, slate, trending, own, np.zeros(len(own), bool), regions)
    is_cached = np.zeros(len(own), bool)
    if (cached := ingredients.listed_cache) is None:
        cached = choose_cache(settings, built.catalog, regional, cache_room(deliveries, own))
    is_cached[cached] = True
    return replace(regional, is_cached=is_cached)


def _tables(
    settings: StudySettings,
    ingredients: Ingredients,
    regionals: list[RegionalCatalog],
    videos: Videos,
    limit: TableLimit,
) -> list[dict[str, CandidateTable]]:
    """Every limit is checked before the first table is made."""
    tables = [dict.fromkeys(settings.arms, NO_TABLE) for _ in regionals]
    jobs = []
    for name, arm in settings.arms.items():
        policy = policy_of(arm, ingredients.bundles.get(name), videos)
        rules = rules_of(settings, arm)
        for regional, own in zip(regionals, tables, strict=True):
            after = policy.tabulated_after(regional, rules)
            limit.add(len(after) * policy.table_width(regional, rules))
            jobs.append((own, name, policy, regional, rules, after))
            refuse_long_search(name, policy, regional, len(regionals))
    # With a changing cache, the simulator asks the policy as it goes.
    for own, name, *job in [] if settings.cache.changes else jobs:
        own[name] = tabulate(*job)  # type: ignore[arg-type]
    return tables
