"""Lays out one arm of a version as the tables that the walk reads."""

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.delivery.buffer import Player
from recommender.delivery.networks import single_routes, steady_links
from recommender.delivery.plans import whole_beats
from recommender.delivery.stars import TYPICAL_DURATION_S, StarMap, impairments
from recommender.policies.candidates import Related
from recommender.slates import new_slate_buffer
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.engine.acts import start_table
from testbed.simulation.engine.menus import new_menus, write_usual_menus
from testbed.simulation.engine.walk import Delivery, Site
from testbed.simulation.viewers.behaviour import Behaviour
from testbed.study.assembly import start_chances
from testbed.study.networks import player_of
from testbed.study.version import Market, Version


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
        version.graph,
        situation.fill,
        situation.cached,
        Related().candidates(situation) if plain else recommender.candidates,
        recommender.rules,
        session.views,
        session.exclude_watched,
        start_table(start_chances(settings, catalog, market.trending)),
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
