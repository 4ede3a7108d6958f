"""The tables that the walk reads, and how one arm of a version is laid out in them."""

from typing import NamedTuple

import numpy as np

from recommender.caches.replacement import ChangingCache
from recommender.catalog.catalog import Catalog
from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.delivery.buffer import Player
from recommender.delivery.networks import Links, Routes, single_routes, steady_links
from recommender.delivery.plans import whole_beats
from recommender.delivery.stars import TYPICAL_DURATION_S, StarMap, impairments
from recommender.policies.candidates import Candidates, Related
from recommender.policies.search import Search
from recommender.slates import SlateBuffer, SlateRules, new_slate_buffer
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.engine.acts import Starts, start_table
from testbed.simulation.engine.menus import Menus, new_menus, write_usual_menus
from testbed.simulation.viewers.behaviour import Behaviour
from testbed.study.versions.assembly import start_chances
from testbed.study.versions.networks import player_of
from testbed.study.versions.version import Market, Version


class Site(NamedTuple):
    """One arm in one market. Session n is in region n modulo the number of regions.

    `usual` has each video's menu, or no rows.
    """

    graph: RelatedGraph
    fill: Fill
    cached: np.ndarray
    candidates: Candidates
    rules: SlateRules
    views: int
    exclude_watched: bool
    starts: Starts
    serves_region: np.ndarray
    usual: Menus


class Delivery(NamedTuple):
    """`fixed` has a row for each video: its duration_s, and the impairment, stalls and their
    total ms if it is uncached. With networks, only the duration is used."""

    fixed: np.ndarray
    startup_ms: int
    has_networks: bool
    region_start: np.ndarray
    region_networks: np.ndarray
    routes: Routes
    links: Links
    player: Player


class Changes(NamedTuple):
    """A cache that follows the requests. If `searches`, BFS runs on it at every view, into the one
    row of the site's candidates; relevance, which costs far more, only if `measures_relevance`."""

    cache: ChangingCache
    searches: bool
    measures_relevance: bool
    search: Search


class Span(NamedTuple):
    """Sessions first to end of a stream. From `origin` on, each `group` share a row of totals."""

    stream: int
    first: int
    end: int
    origin: int
    group: int


class Workspace(NamedTuple):
    slate: SlateBuffer
    watched: np.ndarray
    menu: Menus
    no_waits: np.ndarray


def site_of(
    version: Version,
    catalog: Catalog,
    settings: SimulationSettings,
    arm: str,
    market: Market,
    plain: bool,
) -> Site:
    recommender = version.recommender(arm, market.regions[0])
    situation, session = recommender.situation, version.settings.session
    return Site(
        situation.filled,
        situation.fill,
        situation.cached,
        Related().candidates(situation) if plain else recommender.candidates,
        recommender.rules,
        session.views,
        session.exclude_watched,
        start_table(start_chances(settings, catalog, market.trending, market.own)),
        np.isin(version.regions, market.regions),
        new_menus(0, session.slate),
    )


def with_usual_menus(site: Site, viewer: Behaviour) -> Site:
    """Unchanged where a slate is drawn by lot or shuffled, and so differs at each view."""
    if site.rules.shuffle or site.candidates.share.shape[1]:
        return site
    usual, slate = new_menus(len(site.cached), site.rules.size), new_slate_buffer(site.rules.size)
    write_usual_menus(
        usual, site.graph, site.fill, site.cached, site.candidates, site.rules, viewer, slate
    )
    return site._replace(usual=usual)


def delivery_of(version: Version, arm: str, star_map: StarMap) -> Delivery:
    """A fixed beat is rated at its nominal stall ratio, whatever the video's length."""
    duration_s = np.nan_to_num(version.duration_s, nan=TYPICAL_DURATION_S)
    beat = version.settings.delivery_in(arm)
    stalls = np.maximum(whole_beats(duration_s, beat.stall_every_s), 1) * (beat.stall_ms > 0)
    stall_ratio = np.full(len(duration_s), beat.stall_ratio)
    impaired = impairments(star_map, stall_ratio, beat.startup_ms / 1000 / duration_s)
    fixed = np.column_stack([duration_s, impaired, stalls, stalls * beat.stall_ms]).astype(
        np.float32
    )

    networks, settings = version.networks, version.settings.network
    if networks is None or settings is None:
        nobody, unused = np.zeros(0, np.int64), steady_links(np.ones(1), np.ones(1))
        routes = single_routes(1, 0)
        return Delivery(fixed, beat.startup_ms, False, nobody, nobody, routes, unused, Player())
    lists = [networks.by_region[region] for region in version.regions]
    start = np.cumsum([0, *map(len, lists)])
    return Delivery(
        fixed,
        0,
        True,
        start,
        np.concatenate(lists),
        networks.routes,
        networks.links,
        player_of(settings),
    )
