"""How much a study's cache holds, and which videos its rule puts there."""

import math

import numpy as np

from recommender.caches.room import Room
from recommender.caches.static import nudger_cache, paper_cache, popular_cache
from recommender.catalog.catalog import Catalog, default_cache_size
from recommender.catalog.regional import RegionalCatalog
from testbed.errors import StudyError
from testbed.settings.study import StudySettings
from testbed.study.versions.playback.deliveries import Deliveries


def cache_room(deliveries: Deliveries, own: np.ndarray) -> Room:
    """For a region with the videos marked in `own`."""
    cache, videos = deliveries.settings.cache, int(own.sum())
    if (capacity := cache.size_in_bytes) is not None:
        return Room(capacity, deliveries.video_bytes)
    if (percent := cache.size_in_percent) is not None:
        return Room(math.ceil(round(videos * percent / 100, 6)))
    return Room(
        default_cache_size(videos) if cache.size is None else min(int(cache.size), len(own))
    )


def unfilled(deliveries: Deliveries, regional: RegionalCatalog) -> bool:
    """Whether the paper's rule ran out of videos before the size that the study asks for."""
    cache = deliveries.settings.cache
    if cache.size is None or cache.rule != "paper":
        return False
    room = cache_room(deliveries, regional.own)
    others = np.flatnonzero(regional.own & ~regional.is_cached)
    left = room.capacity - room.sizes_of(regional.cached).sum()
    return bool(len(others)) and left >= room.sizes_of(others).max()


def start_chances(rule: str, catalog: Catalog, regional: RegionalCatalog) -> np.ndarray:
    """The chance that a session starts on each video, by a `start` setting."""
    if rule == "popular":
        weights = np.nan_to_num(catalog.views) * regional.own
        if not weights.any():
            raise StudyError('start is "popular", but the catalog has no views column.')
    else:
        weights = np.bincount(regional.trending, minlength=len(catalog)).astype(float)
    return weights / weights.sum()


def choose_cache(
    settings: StudySettings, catalog: Catalog, regional: RegionalCatalog, room: Room
) -> np.ndarray:
    graph, trending, width = regional.graph, regional.trending, settings.cache.width
    match settings.cache.rule:
        case "paper":
            return paper_cache(graph, catalog.views, trending, room, width)
        case "popular":
            return popular_cache(catalog.views, room, regional.own)
        case "greedy":
            start, session = (
                start_chances(settings.cache.start, catalog, regional),
                settings.session,
            )
            return nudger_cache(
                graph, start, trending, room, session.slate, session.views, width, regional.fill
            )
    return np.zeros(0, int)
