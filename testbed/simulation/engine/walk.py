"""The compiled loop over simulated sessions. Its slates come from the site's own `make_slate`."""

import numpy as np

from recommender.caches.replacement import request
from recommender.compiled import below, draw, inlined, lean_kernel, uniform
from recommender.delivery.buffer import play
from recommender.delivery.networks import route_of
from recommender.delivery.stars import impairment
from recommender.policies.qoe import (
    Scoring,
    estimate,
    estimated_interest,
    interest_shift,
    prior_interest,
)
from recommender.policies.search import contains, find_cached, look_up_relevance
from recommender.slates import SlateBuffer, Viewing, make_slate
from testbed.simulation.engine import menus
from testbed.simulation.engine.acts import draw_person, draw_start, rate
from testbed.simulation.engine.menus import click, lists_any, write_menu
from testbed.simulation.engine.records import (
    ABANDONED,
    COMPLETED,
    CONTINUED,
    FRESH,
    SLATE,
    TRENDING,
    Log,
)
from testbed.simulation.engine.stage import Changes, Delivery, Site, Span, Workspace
from testbed.simulation.viewers.behaviour import Behaviour

# A session's stream of draws: two of its own, then this many for each step.
_PERSON, _NETWORK, _DRAWS_PER_STEP = 0, 1, 8
_SLATE, _NOISE, _LEAVING, _FRESH, _PHASE, _START = range(6)
_RESTART_TRIES = 8


@lean_kernel
def walk(
    site: Site,
    scoring: Scoring | None,
    delivery: Delivery,
    changes: Changes | None,
    viewer: Behaviour,
    span: Span,
    totals: np.ndarray,
    log: Log,
    space: Workspace,
) -> tuple[int, int]:
    """Play the sessions of `span`, and return the numbers of views and slots logged."""
    slate, watched, cached = space.slate, space.watched, site.cached
    usual, logged_views, logged_slots = site.usual, 0, 0
    remembers = len(usual.videos) > 0 and len(log.views) == 0
    regions = len(site.serves_region)
    region = (span.first - 1) % regions
    group, in_group = divmod(span.first - span.origin - 1, span.group)
    for session in range(span.first, span.end):
        region = region + 1 if region + 1 < regions else 0
        in_group += 1
        if in_group == span.group:
            group, in_group = group + 1, 0
        if not site.serves_region[region]:
            continue
        total, seed = totals[group], draw(span.stream, session)
        person, network = draw_person(viewer, draw(seed, _PERSON)), _network(delivery, region, seed)
        video = draw_start(site.starts, draw(seed, 2 + _START))
        origin, position, nudged, relevance = TRENDING, 0, False, -1.0
        stars_lost, surprise = 0.0, 0.0
        total["sessions"] += 1
        for step in range(site.views):
            at = 2 + step * _DRAWS_PER_STEP
            is_cached = cached[video]
            shift = interest_shift(surprise, step) if scoring is not None else 0.0
            excluded = step if site.exclude_watched else 0
            viewing = Viewing(video, watched, excluded, draw(seed, at + _SLATE), network, shift)
            if remembers and not lists_any(usual.videos[video], watched, step):
                offered, facts = usual.videos[video], usual.facts[video]
            else:
                offered, facts = space.menu.videos[0], space.menu.facts[0]
                _new_menu(site, scoring, changes, viewer, viewing, step, space)
            size = _count_menu(total, facts)

            duration_s = delivery.fixed[video, 0]
            impaired, startup_ms, stalls, stall_ms = _deliver(
                delivery, viewer, network, video, is_cached, seed, at, space
            )
            noise = draw(seed, at + _NOISE)
            interest, qos, qor, qoe = rate(
                viewer, person, noise, stars_lost, impaired, facts[menus.NUDGED_SHARE]
            )
            if scoring is not None:
                surprise += interest - prior_interest(scoring, relevance)
            total["views"] += 1
            total["interest"] += interest
            total["qos"] += qos
            total["qor"] += qor
            total["qoe"] += qoe
            total["stalled_views"] += stalls > 0
            total["stall_ms"] += stall_ms
            total["content_ms"] += 1000 * duration_s
            if origin == SLATE:
                total["clicks"] += 1
                total["hits"] += is_cached
                total["clicked_relevance"] += relevance
                if relevance == 0:
                    total["filled_clicks"] += 1
                    total["filled_hits"] += is_cached

            leaving, outcome, chosen = draw(seed, at + _LEAVING), CONTINUED, -1
            watched[step], next_relevance, next_nudged = video, -1.0, False
            if step == site.views - 1 or size == 0:
                outcome = COMPLETED
                total["completed"] += 1
            elif uniform(leaving) < (viewer.quit_by_qoe[qoe] if step else viewer.quit_first):
                outcome = ABANDONED
            elif not viewer.fresh_start or uniform(draw(seed, at + _FRESH)) >= viewer.fresh_start:
                chosen, next_relevance, next_nudged = click(facts, size, leaving >> 32)

            if len(log.views):
                view = log.views[logged_views]
                view["session"], view["step"] = session, step + 1
                view["video"], view["network"], view["cached"] = video, network, is_cached
                view["interest"], view["qos"], view["qor"], view["qoe"] = interest, qos, qor, qoe
                view["origin"], view["position"], view["outcome"] = origin, position, outcome
                view["nudged"], view["relevance"], view["slots"] = nudged, relevance, size
                view["duration_s"], view["planned_startup_ms"] = duration_s, startup_ms
                view["planned_stalls"], view["planned_stall_ms"] = stalls, stall_ms
                _log_slate(log, logged_slots, slate, size, chosen, cached, scoring, viewing)
                logged_views, logged_slots = logged_views + 1, logged_slots + size

            if outcome != CONTINUED:
                break
            position, relevance, nudged = chosen + 1, next_relevance, next_nudged
            if chosen >= 0:
                video, origin = offered[chosen], SLATE
                lacking = facts[menus.USUAL_RELEVANCE] - relevance
                stars_lost = viewer.interest_loss * nudged + viewer.relevance_loss * lacking
            else:
                video = _restart(site, watched, step + 1, draw(seed, at + _DRAWS_PER_STEP + _START))
                origin, stars_lost = FRESH, 0.0
    return logged_views, logged_slots


@inlined
def _network(delivery: Delivery, region: int, seed: int) -> int:
    if not delivery.has_networks:
        return 0
    first, end = delivery.region_start[region], delivery.region_start[region + 1]
    return delivery.region_networks[first + below(draw(seed, _NETWORK), end - first)]


@inlined
def _search(site: Site, changes: Changes, video: int, watched: np.ndarray, excluded: int) -> int:
    found, relevance = site.candidates.video[0], site.candidates.relevance[0]
    count = find_cached(site.graph, video, site.cached, changes.search, watched, excluded, found)
    for place in range(count, len(found)):
        found[place] = -1
    if changes.measures_relevance:
        look_up_relevance(site.graph, video, changes.search, found, relevance)
    return 0


@inlined
def _new_menu(
    site: Site,
    scoring: Scoring | None,
    changes: Changes | None,
    viewer: Behaviour,
    viewing: Viewing,
    step: int,
    space: Workspace,
) -> None:
    row = viewing.video
    if changes is not None:
        request(changes.cache, viewing.video)
        if changes.searches:
            row = _search(site, changes, viewing.video, space.watched, viewing.excluded_count)
    slate, menu, cached = space.slate, space.menu, site.cached
    size = make_slate(
        site.graph, site.fill, cached, site.candidates, row, scoring, site.rules, viewing, slate
    )
    offered_again = step - viewing.excluded_count
    write_menu(
        menu.videos[0], menu.facts[0], slate, size, cached, viewer, space.watched, offered_again
    )


@inlined
def _count_menu(total: np.ndarray, facts: np.ndarray) -> int:
    total["slots"] += facts[menus.SIZE]
    total["cached_slots"] += facts[menus.CACHED]
    total["nudged_slots"] += facts[menus.NUDGED]
    total["filled_slots"] += facts[menus.FILLED]
    total["relevance"] += facts[menus.RELEVANCE]
    total["baseline_relevance"] += facts[menus.BASELINE_RELEVANCE]
    return int(facts[menus.SIZE])


@inlined
def _deliver(
    delivery: Delivery,
    viewer: Behaviour,
    network: int,
    video: int,
    is_cached: bool,
    seed: int,
    at: int,
    space: Workspace,
) -> tuple[float, int, int, int]:
    """The impairment, the start-up delay in ms, the number of stalls and their total ms."""
    fixed, miss = delivery.fixed, 1 - is_cached
    if is_cached or not delivery.has_networks:
        stalls, stall_ms = miss * int(fixed[video, 2]), miss * int(fixed[video, 3])
        return miss * np.float64(fixed[video, 1]), miss * delivery.startup_ms, stalls, stall_ms
    route, duration_s = route_of(delivery.routes, network, video), np.float64(fixed[video, 0])
    phase = uniform(draw(seed, at + _PHASE))
    startup_ms, stalls, stall_ms = play(
        delivery.player, delivery.links, route, phase, duration_s, space.no_waits
    )
    per_ms = 0.001 / duration_s
    impaired = impairment(viewer.star_map, stall_ms * per_ms, startup_ms * per_ms)
    return impaired, startup_ms, stalls, stall_ms


@inlined
def _restart(site: Site, watched: np.ndarray, count: int, bits: int) -> int:
    for attempt in range(_RESTART_TRIES):
        video = draw_start(site.starts, draw(bits, attempt))
        if not (site.exclude_watched and contains(watched, count, video)):
            break
    return video


@inlined
def _log_slate(
    log: Log,
    first: int,
    slate: SlateBuffer,
    size: int,
    chosen: int,
    cached: np.ndarray,
    scoring: Scoring | None,
    viewing: Viewing,
) -> None:
    for place in range(size):
        slot, video = log.slots[first + place], slate.video[place]
        slot["video"], slot["position"], slot["clicked"] = video, place + 1, place == chosen
        slot["cached"], slot["nudged"] = cached[video], slate.nudged[place]
        slot["relevance"], slot["baseline"] = slate.relevance[place], slate.baseline[place]
        slot["baseline_relevance"] = slate.baseline_relevance[place]
        if scoring is not None:
            interest = estimated_interest(scoring, slate.relevance[place], viewing.interest_shift)
            qos, score = estimate(scoring, viewing.network, video, cached[video], interest)
            slot["estimated_qos"], slot["estimated_interest"], slot["score"] = qos, interest, score
