"""One arm's parts in every region, and the sessions that are played on them in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from recommender.caches.replacement import empty_cache
from recommender.caches.static import StaticCache
from recommender.policies.policy import Policy
from recommender.recommending import Recommender
from testbed.simulation.loop import Cache, Collector, play
from testbed.simulation.viewers.fitted import Viewers
from testbed.study.versions.arrivals import Arrivals
from testbed.study.versions.caches import cache_room

REPLAN_PER_PLACE = 10


@dataclass
class _Region:
    arrivals: Arrivals
    cache: Cache
    recommender: Recommender
    viewers: Viewers


class Replicate:
    """Its caches start empty if they change, and its regions share one policy."""

    def __init__(self, concurrent: int) -> None:
        self._concurrent = concurrent
        self._regions: list[_Region] = []
        self._places = 0

    def add_region(self, arrivals: Arrivals, recommender: Recommender, viewers: Viewers) -> None:
        settings, regional = arrivals.version.settings, recommender.regional
        cache: Cache = StaticCache(regional.is_cached)
        if settings.cache.changes:
            room = cache_room(arrivals.version.deliveries, regional.own)
            cache = empty_cache(
                "lfu" if settings.cache.rule == "lfu" else "lru", len(regional.own), room
            )
            recommender = replace(recommender, regional=regional.following(cache.cached))
            self._places += room.places
        self._regions.append(_Region(arrivals, cache, recommender, viewers))

    def use(self, policy: Policy, stream: int, measures_relevance: bool) -> None:
        for region in self._regions:
            region.arrivals = replace(region.arrivals, stream=stream)
            region.recommender = replace(
                region.recommender, policy=policy, measures_relevance=measures_relevance
            )

    def blocks(self, numbers: range) -> Iterator[range]:
        """Each holds a batch for every region. A policy that needs the whole cache to plan does so
        again after REPLAN_PER_PLACE sessions for each place in it."""
        length, planned = self._concurrent * len(self._regions), None
        for first in numbers[::length]:
            if planned is None or first - planned >= max(REPLAN_PER_PLACE * self._places, 1000):
                planned = first
                self._replan()
            yield range(first, min(first + length, numbers.stop))

    def play(self, block: range, collectors: Sequence[Collector]) -> None:
        for region in self._regions:
            numbers = region.arrivals.numbers(block)
            if len(numbers):
                policy = region.recommender
                parts = region.cache, policy, policy.delivery, region.viewers
                play(region.arrivals.sessions(numbers), *parts, collectors)

    def _replan(self) -> None:
        for region in self._regions:
            recommender = region.recommender
            if recommender.regional.cache_changes and not recommender.policy.is_local:
                region.recommender = recommender.replanned()
