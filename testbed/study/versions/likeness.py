"""Finds arms that participants could never tell apart."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from recommender.recommending import Slot
from testbed.study.versions.version import Version

SAMPLED_VIEWS = 2000
# Long sessions are cut here, so that the sample has many starts.
SAMPLED_STEPS = 20


def alike_arms(version: Version) -> list[str]:
    """A sentence for each arm that gives the same sessions as an earlier one, with the cause."""
    found: dict[str, str] = {}
    for first, second in combinations(version.settings.arms, 2):
        if first not in found and second not in found and _are_alike(version, first, second):
            cause = _cause(version, first, second)
            found[second] = f"Arms {first} and {second} cannot differ: {cause}"
    return list(found.values())


def _are_alike(version: Version, first: str, second: str) -> bool:
    settings = version.settings
    same_delivery = settings.delivery_in(first) == settings.delivery_in(second)
    if settings.rule_in(first) != settings.rule_in(second):
        return False
    has_class = settings.arms[first].is_class or settings.arms[second].is_class
    if has_class or (settings.cache.changes and settings.cache.size != 0):
        # Such a version holds no slates: they follow the session, or the cache as it runs.
        return settings.arms[first] == settings.arms[second]
    return all(
        [slot.video for slot in one] == [slot.video for slot in other]
        and (same_delivery or is_cached)
        for one, other, is_cached in _sampled_views(version, first, second)
    )


def _sampled_views(
    version: Version, first: str, second: str
) -> Iterator[tuple[list[Slot], list[Slot], bool]]:
    """Both arms' slates, and whether the video is cached, along random sessions of the first."""
    settings, rng, views = version.settings, np.random.default_rng(0), 0
    while views < SAMPLED_VIEWS:
        region = version.regions[rng.integers(len(version.regions))]
        regional, pair = version.regional_of[region], (first, second)
        anywhere = settings.simulation.start == "popular"
        video = int(rng.choice(np.flatnonzero(regional.own) if anywhere else regional.trending))
        network = int(rng.choice(version.networks.by_region[region])) if version.networks else 0
        recommenders = [version.recommender(arm, region) for arm in pair]
        excluded: list[int] = []
        rated: list[tuple[float | None, int]] = []
        relevance = None
        for _ in range(min(settings.session.views, SAMPLED_STEPS)):
            seed, views = int(rng.integers(2**62)), views + 1
            one, other = (
                recommender.slate(video, excluded, seed=seed, network=network, rated=rated)
                for recommender in recommenders
            )
            yield one, other, bool(regional.is_cached[video])
            if not one:
                break
            excluded += [video] * settings.session.exclude_watched
            rated.append((relevance, int(rng.integers(1, 6))))
            clicked = one[rng.integers(len(one))]
            video, relevance = clicked.video, clicked.relevance


def _cause(version: Version, first: str, second: str) -> str:
    arms, regionals = version.settings.arms, version.regionals
    if arms[first] == arms[second]:
        return "they have the same settings."
    if not any(len(regional.cached) for regional in regionals):
        return "no video is cached. See [cache] in study.toml."
    if all(regional.is_cached[regional.own].all() for regional in regionals):
        return "every video is cached. See [cache] in study.toml."
    return (
        f"they gave the same slate and playback at each of {SAMPLED_VIEWS:,} sampled views. "
        "Add videos, cache others, or change a policy's settings."
    )
