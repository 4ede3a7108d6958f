"""Runs one arm's sessions on all cores. No result depends on how many there are."""

import math
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from recommender.caches.replacement import empty_cache
from recommender.catalog.catalog import Catalog
from recommender.compiled import draw
from recommender.policies.bfs import Bfs
from recommender.policies.candidates import Related, in_order
from recommender.policies.qoe import Scoring
from recommender.policies.search import new_search
from recommender.slates import new_slate_buffer
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.engine.menus import new_menus
from testbed.simulation.engine.records import TOTALS, Log, new_log
from testbed.simulation.engine.stage import (
    Changes,
    Delivery,
    Site,
    Span,
    Workspace,
    delivery_of,
    site_of,
    with_usual_menus,
)
from testbed.simulation.engine.walk import walk
from testbed.simulation.viewers.behaviour import Behaviour, behaviour_of
from testbed.simulation.viewers.model import ViewerModel
from testbed.study.versions.assembly import cache_size, policy_of
from testbed.study.versions.version import Market, Version

# Sessions are summed in this many groups, whose spread gives the intervals.
GROUPS = 1000
# About this many slots are logged at a time, which bounds memory.
BLOCK_SLOTS = 1_000_000
# Sessions for each place in a changing cache: to warm it up, and between two plans of a policy.
WARM_UP_PER_PLACE, REPLAN_PER_PLACE = 20, 10
# Making every video's menu beforehand pays in runs with this many sessions for each video.
SESSIONS_PER_MENU = 2
Sink = Callable[[Log], None]
Task = Callable[[Sink | None], np.ndarray]


@dataclass(frozen=True)
class ArmRun:
    """`plain` shows the baseline in place of the arm's slates, with the same random draws."""

    version: Version
    catalog: Catalog
    viewers: ViewerModel
    settings: SimulationSettings
    arm: str
    seed: int
    workers: int | None = None
    plain: bool = False

    def assuming(self, changes: dict[str, float]) -> "ArmRun":
        return replace(self, settings=self.settings.model_copy(update=changes))

    @cached_property
    def behaviour(self) -> Behaviour:
        return behaviour_of(self.viewers, self.settings, self.version.settings.session.slate)

    @property
    def searches(self) -> bool:
        """Whether BFS runs at every view. Relevance is then measured only in a logged run."""
        settings = self.version.settings
        return settings.cache.changes and settings.arms[self.arm].policy == "bfs" and not self.plain

    def totals(
        self,
        sessions: int,
        *,
        sink: Sink | None = None,
        each_session: bool = False,
        progress: Callable[[int], None] = lambda sessions: None,
    ) -> np.ndarray:
        """A row of TOTALS for each independent group: some sessions, or one replicate of a cache.

        `sink` is given every view, in order. `progress` hears how many more sessions are done.
        """
        if changes := self.version.settings.cache.changes:
            group = length = math.ceil(sessions / self.settings.replicates)
        else:
            group = math.ceil(sessions / GROUPS)
            length = max(self._block_sessions // group, 1) * group
        sites = self._sites
        is_long = sessions > len(self.catalog) * len(sites) * SESSIONS_PER_MENU
        if is_long and not (changes or sink or self._scoring):
            sites = [with_usual_menus(site, self.behaviour) for site in sites]
        play = self._replicate if changes else partial(self._block, sites)
        tasks = [
            partial(play, first, min(first + length, sessions), 1 if each_session else group)
            for first in range(0, sessions, length)
        ]
        parts = []
        # With a sink, writing is the slow part, and one task at a time keeps memory flat.
        workers = self.workers or os.cpu_count() or 1
        for totals in (task(sink) for task in tasks) if sink else _in_order(tasks, workers):
            progress(int(totals["sessions"].sum()))
            parts.append(totals)
        return np.concatenate(parts)

    @cached_property
    def _stream(self) -> int:
        return draw(self.seed, zlib.crc32(self.arm.encode()))

    @cached_property
    def _delivery(self) -> Delivery:
        return delivery_of(self.version, self.arm, self.behaviour.star_map)

    @cached_property
    def _sites(self) -> list[Site]:
        arguments = self.version, self.catalog, self.settings, self.arm
        return [site_of(*arguments, market, self.plain) for market in self.version.markets]

    @property
    def _scoring(self) -> Scoring | None:
        return None if self.plain else self.version.scoring.get(self.arm)

    @property
    def _block_sessions(self) -> int:
        session = self.version.settings.session
        return BLOCK_SLOTS // (session.views * session.slate)

    def _block(
        self, sites: list[Site], first: int, end: int, group: int, sink: Sink | None
    ) -> np.ndarray:
        totals = np.zeros(math.ceil((end - first) / group), TOTALS)
        for site in sites:
            self._walk(site, None, self._stream, range(first, end), first, group, totals, sink)
        return totals

    def _replicate(self, first: int, end: int, group: int, sink: Sink | None) -> np.ndarray:
        """Each market's cache starts empty, is warmed up, and then serves its sessions in order."""
        totals = np.zeros(math.ceil((end - first) / group), TOTALS)
        places = sum(cache_size(self.version.settings, m.own) for m in self.version.markets)
        warm_up = self.settings.warm_up
        warming = range(WARM_UP_PER_PLACE * places if warm_up is None else warm_up)
        stride = max(REPLAN_PER_PLACE * places, 1000)
        measure = sink is not None or self.settings.relevance_loss > 0
        for market, site in zip(self.version.markets, self._sites, strict=True):
            changes, planned = self._changing(market, site)
            for start in warming[::stride]:
                stream, unused = draw(self._stream, -2 - first), np.zeros(1, TOTALS)
                self._walk(
                    planned(), changes, stream, warming[start:][:stride], start, stride, unused
                )
            changes = changes._replace(measures_relevance=measure)
            for start in range(first, end, stride):
                part = range(start, min(start + stride, end))
                self._walk(planned(), changes, self._stream, part, first, group, totals, sink)
        return totals

    def _changing(self, market: Market, site: Site) -> tuple[Changes, Callable[[], Site]]:
        """An empty cache, and a function that gives the site with candidates for its state now."""
        version, settings = self.version, self.version.settings
        size = cache_size(settings, market.own)
        cache = empty_cache(
            "lfu" if settings.cache.rule == "lfu" else "lru", len(self.catalog), size
        )
        site = site._replace(cached=cache.cached)
        source = version.policy_sources.get(self.arm)
        policy = policy_of(settings.arms[self.arm], source, version.ids, market.trending)
        bfs = policy if isinstance(policy, Bfs) else Bfs()
        changes = Changes(cache, self.searches, False, new_search(site.graph, bfs.depth, bfs.width))
        if self.searches:
            shape = (1, settings.session.slate)
            found = in_order(np.zeros(shape, np.int32), np.ones(shape, np.float32))
            return changes, lambda: site._replace(candidates=found)
        situation = version.recommender(self.arm, market.regions[0]).situation
        situation, planner = (
            replace(situation, cached=cache.cached),
            Related() if self.plain else policy,
        )
        return changes, lambda: site._replace(candidates=planner.candidates(situation))

    def _walk(
        self,
        site: Site,
        changes: Changes | None,
        stream: int,
        sessions: range,
        first_counted: int,
        group: int,
        totals: np.ndarray,
        sink: Sink | None = None,
    ) -> None:
        slate, stride = site.rules.size, self._block_sessions if sink else len(sessions)
        # The padding keeps one thread's working memory off another's cache lines.
        watched, menu = np.zeros(site.views + 64, np.int32), new_menus(8, slate)
        space = Workspace(new_slate_buffer(slate), watched, menu, np.zeros(0, np.int64))
        for first in sessions[::stride]:
            end = min(first + stride, sessions.stop)
            log = new_log((end - first) * site.views if sink else 0, slate)
            span = Span(stream, first, end, first_counted, group)
            views, slots = walk(
                site,
                self._scoring,
                self._delivery,
                changes,
                self.behaviour,
                span,
                totals,
                log,
                space,
            )
            if sink and views:
                sink(Log(log.views[:views], log.slots[:slots]))


def _in_order(tasks: Iterable[Task], workers: int) -> Iterator[np.ndarray]:
    """Few tasks wait at a time, so that Ctrl+C ends a long run at once."""
    under_way: deque[Future[np.ndarray]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for task in tasks:
            under_way.append(pool.submit(task, None))
            if len(under_way) > 2 * workers:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
