"""Runs one arm's sessions, on all cores where it can. No result depends on how many there are."""

import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.compiled import draw
from recommender.delivery.delivery import Delivery
from recommender.policies.context import Videos
from recommender.policies.policy import Policy, Related
from recommender.recommending import Recommender
from testbed.jobs import in_threads, run_jobs
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.collectors.dataset import DatasetRows
from testbed.simulation.collectors.exposure import Exposure
from testbed.simulation.collectors.totals import Totals
from testbed.simulation.loop import Collector
from testbed.simulation.replicate import Replicate
from testbed.simulation.viewers.alias import AliasTable, alias_table
from testbed.simulation.viewers.behaviour import Behaviour, behaviour_of
from testbed.simulation.viewers.fitted import Viewers
from testbed.simulation.viewers.own import OwnViewers
from testbed.sources.viewer_model import ViewerModel
from testbed.study.own_code.bundle import Bundle
from testbed.study.versions.arrivals import Arrivals
from testbed.study.versions.assembly import cache_size, start_chances
from testbed.study.versions.version import Version

# Independent sessions are summed in this many groups, whose spread gives the intervals.
GROUPS, FEWEST_TASKS = 1000, 8
# Slots in a batch of independent sessions, in a thread's share of them, and in a batch of Python.
BATCH_SLOTS, TASK_SLOTS, PYTHON_BATCH_SLOTS = 200_000, 25_000_000, 10_000
# Slots in a run's sample. It is smaller where each view needs a full search or calls Python.
SAMPLE_SLOTS, SLOW_SAMPLE_SLOTS = 2_500_000, 250_000
# Making each video's first slate in advance pays from this many sessions for each.
LONG_RUN = 2
# A run of small batches is shared among processes from this many slots.
PROCESS_SLOTS, PYTHON_PROCESS_SLOTS = 20_000_000, 2_000_000
CACHE_REPLICATES, WARM_UP_PER_PLACE, PLACES_PER_CONCURRENT = 10, 20, 4
LEARNING_BATCHES, MOST_LEARNING_AT_ONCE = 200, 100


class Played(NamedTuple):
    """`totals` has a row for each independent group: some sessions, or a replicate. `sampled` and
    `exposure` cover only the run's sample, which is its first sessions."""

    totals: np.ndarray
    sampled: np.ndarray
    exposure: list[Exposure]


class _Task(NamedTuple):
    """Sessions for one thread, which sums them by `group` and samples the first `sampled`."""

    numbers: range
    group: int
    sampled: int
    concurrent: int
    remembers_slates: bool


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
            for task in self._tasks(sessions)
        ]
        if rows:
            return _joined(self._play(task, rows, progress) for task in tasks)
        return _joined(self._shared_out(tasks, progress))

    def unnudged_sample(self, sessions: int) -> Played:
        """The sample of a run of so many sessions, had there been no nudging."""
        tasks = [
            task._replace(numbers=task.numbers[: task.sampled], remembers_slates=False)
            for task in self._tasks(sessions)
            if task.sampled
        ]
        return _joined(replace(self, is_unnudged=True)._shared_out(tasks, lambda sessions: None))

    def sample_size(self, sessions: int) -> int:
        is_slow = self.calls_python or (self.version.settings.cache.changes and self.nudges)
        return min(sessions, self._sessions_in(SLOW_SAMPLE_SLOTS if is_slow else SAMPLE_SLOTS))

    @cached_property
    def behaviour(self) -> Behaviour:
        return behaviour_of(self.viewers, self.settings, self.version.settings.session.slate)

    @property
    def nudges(self) -> bool:
        return not isinstance(self.version.policy(self.arm), Related)

    @property
    def learns(self) -> bool:
        return self.version.policy(self.arm).learns

    @property
    def samples_relevance(self) -> bool:
        """Whether relevance would need a search at every view, though no viewer heeds it."""
        is_heeded = self.settings.relevance_loss or self.calls_python
        return self.version.settings.cache.changes and self.nudges and not is_heeded

    @property
    def replicates(self) -> int | None:
        """None where sessions are independent of each other."""
        if self.learns or self.version.settings.cache.changes:
            return self.settings.replicates or (1 if self.learns else CACHE_REPLICATES)
        return None

    def concurrent(self, sessions: int) -> int:
        """The size of a batch in a run of so many sessions. It can change a result only where they
        sway each other, and there the usual size is too small to."""
        if not self.replicates:
            return self._sessions_in(PYTHON_BATCH_SLOTS if self.calls_python else BATCH_SLOTS)
        usual = self._sessions_in(BATCH_SLOTS)
        if self.version.settings.cache.changes:
            sizes = (cache_size(self.version.settings, own.own) for own in self.version.regionals)
            usual = min(usual, min(sizes) // PLACES_PER_CONCURRENT)
        if self.learns:
            usual = min(
                usual, sessions // (LEARNING_BATCHES * self.replicates), MOST_LEARNING_AT_ONCE
            )
        return min(self.settings.concurrent or max(usual, 1), self._sessions_in(TASK_SLOTS))

    def _tasks(self, sessions: int) -> Iterator[_Task]:
        """A replicate is one task. Independent sessions are shared out in whole groups."""
        concurrent = self.concurrent(sessions)
        group = length = math.ceil(sessions / (self.replicates or GROUPS))
        if not self.replicates:
            # A researcher's class may be slow to load, and is loaded for each task.
            is_one = self.calls_python and not self._is_worth_processes(sessions)
            wanted = sessions + group if is_one else max(sessions // FEWEST_TASKS, concurrent)
            length = max(min(wanted, self._sessions_in(TASK_SLOTS)) // group, 1) * group
        sample = self.sample_size(sessions)
        is_long = sessions > LONG_RUN * sum(len(own.table.after) for own in self._recommenders)
        for first in range(0, sessions, length):
            numbers = range(first, min(first + length, sessions))
            own = math.ceil(sample / self.replicates) if self.replicates else max(sample - first, 0)
            remembers = is_long and not self.version.settings.cache.changes
            yield _Task(numbers, group, min(own, len(numbers)), concurrent, remembers)

    def _play(
        self,
        task: _Task,
        rows: DatasetRows | None = None,
        progress: Callable[[int], None] = lambda sessions: None,
    ) -> Played:
        replicate, policy = self._replicate(task), self._policy()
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

    def _replicate(self, task: _Task) -> Replicate:
        """With its caches warmed up by sessions that are not counted, and teach nothing."""
        replicate = Replicate(self._delivery, task.concurrent)
        for shared, viewers in zip(self._recommenders, self._viewers(), strict=True):
            arrivals = Arrivals(self.version, shared.regional, 0, self.calls_python)
            recommender = shared.remembering() if task.remembers_slates else shared
            replicate.add_region(arrivals, recommender, viewers)
        if replicate.places:
            warm_up = self.settings.warm_up
            replicate.use(
                self._policy(),
                draw(self._stream, -2 - task.numbers.start),
                not self.samples_relevance,
            )
            sessions = WARM_UP_PER_PLACE * replicate.places if warm_up is None else warm_up
            for block in replicate.blocks(range(sessions)):
                replicate.play(block, [])
        return replicate

    def _policy(self) -> Policy:
        """Each task has its own, so no state passes from one to another."""
        return self._recommenders[0].policy.untrained()

    def _viewers(self) -> list[Viewers]:
        if not self.own_viewers:
            return [Viewers(self.behaviour, starts) for starts in self._starts]
        bundle, videos = self.own_viewers
        instance = (code := bundle.load()).instance()
        return [OwnViewers(self.behaviour, own, code, instance, videos) for own in self._starts]

    def _shared_out(self, tasks: list[_Task], progress: Callable[[int], None]) -> Iterable[Played]:
        """Small batches spend their time in Python, where threads would only wait for each other.
        A long run of them is worth starting processes for."""
        workers, play = self.workers or os.cpu_count() or 1, partial(self._play, progress=progress)
        sessions = sum(len(task.numbers) for task in tasks)
        is_compiled = not (self.replicates or self.calls_python)
        if min(workers, len(tasks)) == 1 or not (is_compiled or self._is_worth_processes(sessions)):
            return map(play, tasks)
        if is_compiled:
            # What the threads share is made once, before they start.
            _ = self._recommenders, self._starts, self._delivery, self.behaviour
            return in_threads(play, tasks, workers)
        played, bare = {}, replace(self, version=replace(self.version))
        for task, result in run_jobs(ArmRun._play, bare, tasks, workers=workers):
            played[task] = result
            progress(len(task.numbers))
        return [played[task] for task in tasks]

    @cached_property
    def _recommenders(self) -> list[Recommender]:
        own = [self.version.recommender(self.arm, r.regions[0]) for r in self.version.regionals]
        return [recommender.unnudged for recommender in own] if self.is_unnudged else own

    @cached_property
    def _delivery(self) -> Delivery:
        """The arm's own, with the viewers' curve from playback to stars."""
        return replace(self.version.delivery(self.arm), star_map=self.viewers.star_map())

    @cached_property
    def _starts(self) -> list[AliasTable]:
        rule, regionals = self.settings.start, self.version.regionals
        return [alias_table(start_chances(rule, self.catalog, regional)) for regional in regionals]

    @cached_property
    def _stream(self) -> int:
        return draw(self.seed, zlib.crc32(self.arm.encode()))

    @property
    def calls_python(self) -> bool:
        policy = Related() if self.is_unnudged else self.version.policy(self.arm)
        runs_now = policy.is_personal or self.version.settings.cache.changes
        return bool(self.own_viewers) or (policy.calls_python and runs_now)

    def _is_worth_processes(self, sessions: int) -> bool:
        slots = PYTHON_PROCESS_SLOTS if self.calls_python else PROCESS_SLOTS
        return sessions >= self._sessions_in(slots)

    def _sessions_in(self, slots: int) -> int:
        session = self.version.settings.session
        return max(slots // (session.views * session.slate), 1)


def _joined(parts: Iterable[Played]) -> Played:
    totals, sampled, exposure = zip(*parts, strict=True)
    return Played(np.concatenate(totals), np.concatenate(sampled), list(chain(*exposure)))
