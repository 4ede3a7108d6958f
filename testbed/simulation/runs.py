"""Runs one arm's sessions, on all cores where it can. No result depends on how many there are."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.compiled import draw
from recommender.policies.own.context import Videos
from recommender.policies.policy import Policy
from recommender.recommending import Recommender
from testbed.jobs import can_fork, in_order, run_jobs
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.collectors.dataset import DatasetRows
from testbed.simulation.collectors.exposure import Exposure
from testbed.simulation.collectors.totals import Totals
from testbed.simulation.loop import Collector
from testbed.simulation.replicate import Replicate
from testbed.simulation.schedule import Schedule, Task
from testbed.simulation.viewers.alias import AliasTable, alias_table
from testbed.simulation.viewers.behaviour import Behaviour, behaviour_of
from testbed.simulation.viewers.fitted import Viewers
from testbed.simulation.viewers.own import OwnViewers
from testbed.sources.viewer_model import ViewerModel
from testbed.study.own_code.bundle import Bundle
from testbed.study.versions.arrivals import Arrivals
from testbed.study.versions.caches import start_chances
from testbed.study.versions.version import Version


class Played(NamedTuple):
    """`totals` has a row for each independent group: some sessions, or a replicate. `sampled` and
    `exposure` cover only the run's sample, which is its first sessions."""

    totals: np.ndarray
    sampled: np.ndarray
    exposure: list[Exposure]


@dataclass(frozen=True)
class ArmRun:
    """`is_unnudged` shows the baseline in place of the arm's slates, with the same random draws."""

    version: Version
    catalog: Catalog
    viewers: ViewerModel
    settings: SimulationSettings
    arm: str
    seed: int
    workers: int | None = None
    own_viewers: tuple[Bundle, Videos] | None = None
    is_unnudged: bool = False

    def assuming(self, changes: dict[str, float]) -> "ArmRun":
        return replace(self, settings=self.settings.model_copy(update=changes))

    def play(
        self,
        sessions: int,
        *,
        sample: bool = False,
        rows: DatasetRows | None = None,
        each_session: bool = False,
        progress: Callable[[int], None] = lambda sessions: None,
    ) -> Played:
        """`rows` is given every step, and `progress` hears how many more sessions are done."""
        tasks = [
            task._replace(group=1 if each_session else task.group, sampled=task.sampled * sample)
            for task in self.schedule.tasks(sessions)
        ]
        if rows:
            return _joined(self._play(task, rows, progress) for task in tasks)
        return _joined(self._shared_out(tasks, progress))

    def unnudged_sample(self, sessions: int) -> Played:
        """The sample of a run of so many sessions, had there been no nudging."""
        tasks = [
            task._replace(numbers=task.numbers[: task.sampled], remembers_slates=False)
            for task in self.schedule.tasks(sessions)
            if task.sampled
        ]
        return _joined(replace(self, is_unnudged=True)._shared_out(tasks, lambda sessions: None))

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.version, self.settings, self.arm, bool(self.own_viewers))

    @cached_property
    def behaviour(self) -> Behaviour:
        session, best_stars = self.version.settings.session, self.version.judge.model.best
        return behaviour_of(self.viewers, self.settings, session, best_stars)

    @property
    def policy(self) -> Policy:
        return self.version.policy(self.arm)

    @property
    def samples_relevance(self) -> bool:
        """Whether relevance would need a search at every view, though no viewer heeds it."""
        is_heeded = self.settings.relevance_loss or self.schedule.calls_python
        return self.schedule.searches and not is_heeded

    def _play(
        self,
        task: Task,
        rows: DatasetRows | None = None,
        progress: Callable[[int], None] = lambda sessions: None,
    ) -> Played:
        replicate, policy = self._replicate(task), self._untrained()
        sampled, rest = task.numbers[: task.sampled], task.numbers[task.sampled :]
        totals, sample = Totals(task.numbers, task.group), Totals(sampled, task.group)
        always: list[Collector] = [totals, rows] if rows else [totals]
        exposure = Exposure()
        for numbers, collectors in (sampled, [*always, sample, exposure]), (rest, always):
            is_needed = numbers is sampled or bool(rows) or not self.samples_relevance
            replicate.use(policy, self._stream, measures_relevance=is_needed)
            for block in replicate.blocks(numbers):
                replicate.play(block, collectors)
                progress(len(block))
                if rows:
                    rows.write(only_if_full=True)
        return Played(totals.rows, sample.rows, [exposure])

    def _replicate(self, task: Task) -> Replicate:
        """With its caches warmed up by sessions that are not counted, and teach nothing."""
        replicate = Replicate(task.concurrent)
        for shared, viewers in zip(self._recommenders, self._viewers(), strict=True):
            arrivals = Arrivals(self.version, shared.regional, 0, self.schedule.calls_python)
            recommender = shared.remembering() if task.remembers_slates else shared
            replicate.add_region(arrivals, recommender, viewers)
        if task.warm_up:
            stream = draw(self._stream, -2 - task.numbers.start)
            replicate.use(self._untrained(), stream, not self.samples_relevance)
            for block in replicate.blocks(range(task.warm_up)):
                replicate.play(block, [])
        return replicate

    def _untrained(self) -> Policy:
        """Each task has its own, so no state passes from one to another."""
        return self._recommenders[0].policy.untrained()

    def _viewers(self) -> list[Viewers]:
        if not self.own_viewers:
            return [Viewers(self.behaviour, starts) for starts in self._starts]
        bundle, videos = self.own_viewers
        instance = (code := bundle.load()).instance()
        return [OwnViewers(self.behaviour, own, code, instance, videos) for own in self._starts]

    def _shared_out(self, tasks: list[Task], progress: Callable[[int], None]) -> Iterator[Played]:
        """A long run is worth processes. Threads serve only large batches, which are mostly
        kernels: small ones would only wait for each other."""
        workers, schedule = min(self.workers or os.cpu_count() or 1, len(tasks)), self.schedule
        sessions = sum(len(task.numbers) for task in tasks)
        forked = workers > 1 and can_fork() and schedule.is_worth_forks(sessions)
        results: Iterable[tuple[Task, Played]]
        if forked or (workers > 1 and not (schedule.replicates or schedule.calls_python)):
            # This makes what the workers share, and loads every kernel, once.
            self._play(tasks[0]._replace(numbers=range(1), warm_up=0))
            results = zip(tasks, in_order(self._play, tasks, workers, forked=forked), strict=True)
        elif workers > 1 and schedule.is_worth_processes(sessions):
            bare = replace(self, version=replace(self.version))
            results = run_jobs(ArmRun._play, bare, tasks, workers=workers)
        else:
            yield from (self._play(task, progress=progress) for task in tasks)
            return
        played = {}
        for task, result in results:
            played[task] = result
            progress(len(task.numbers))
        yield from (played[task] for task in tasks)

    @cached_property
    def _recommenders(self) -> list[Recommender]:
        own = [self.version.recommender(self.arm, r.regions[0]) for r in self.version.regionals]
        return [recommender.unnudged for recommender in own] if self.is_unnudged else own

    @cached_property
    def _starts(self) -> list[AliasTable]:
        rule, regionals = self.settings.start, self.version.regionals
        return [alias_table(start_chances(rule, self.catalog, regional)) for regional in regionals]

    @cached_property
    def _stream(self) -> int:
        return draw(self.seed, zlib.crc32(self.arm.encode()))


def _joined(parts: Iterable[Played]) -> Played:
    totals, sampled, exposure = zip(*parts, strict=True)
    return Played(np.concatenate(totals), np.concatenate(sampled), list(chain(*exposure)))
