"""How one arm's sessions are split into tasks and batches. Nothing here knows of workers, so no
result can depend on their number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from testbed.settings.simulation import SimulationSettings
from testbed.study.versions.caches import cache_room
from testbed.study.versions.version import Version

# Independent sessions are summed in this many groups, whose spread gives the intervals.
GROUPS = 1000
FEWEST_TASKS, CACHE_REPLICATES, WARM_UP_PER_PLACE = 8, 10, 20
# Sessions at once: one for so many places of a changing cache, and in so many of a learner's run.
PLACES_PER_SESSION, LEARNING_BATCHES, MOST_LEARNING_AT_ONCE = 4, 200, 100
# Making each video's first slate in advance pays from this many sessions for each.
LONG_RUN = 2
# Sizes in slots, of which a usual session has 25. The second of a pair is for slow runs.
BATCH_SLOTS, PYTHON_BATCH_SLOTS = 200_000, 10_000
SAMPLE_SLOTS, SLOW_SAMPLE_SLOTS = 2_500_000, 250_000
FORK_SLOTS, SLOW_FORK_SLOTS = 10_000_000, 1_000_000
PROCESS_SLOTS, PYTHON_PROCESS_SLOTS = 20_000_000, 5_000_000
TASK_SLOTS = 25_000_000
# A batch of long sessions may hold this many times its slots, since one step's are all it uses.
_LONG_SESSIONS = 10


class Task(NamedTuple):
    """Sessions for one thread, which sums them by `group` and samples the first `sampled`.
    `warm_up` sessions come first, and are not counted.
    """

    numbers: range
    group: int
    sampled: int
    warm_up: int
    concurrent: int
    remembers_slates: bool


@dataclass(frozen=True)
class Schedule:
    version: Version
    settings: SimulationSettings
    arm: str
    has_own_viewers: bool

    @property
    def calls_python(self) -> bool:
        """Whether a researcher's code runs at each view."""
        policy = self.version.policy(self.arm)
        is_asked = policy.is_personal or self._cache_changes
        has_own_rule = bool(self.version.settings.own_rule_in(self.arm))
        return self.has_own_viewers or has_own_rule or (policy.calls_python and is_asked)

    @property
    def searches(self) -> bool:
        """Whether the policy looks for candidates as the cache changes."""
        return self._cache_changes and self.version.policy(self.arm).nudges

    @property
    def replicates(self) -> int | None:
        """None where sessions are independent of each other."""
        learns = self.version.policy(self.arm).learns
        if learns or self._cache_changes:
            return self.settings.replicates or (1 if learns else CACHE_REPLICATES)
        return None

    def tasks(self, sessions: int) -> Iterator[Task]:
        """A replicate is one task. Independent sessions are shared out in whole groups."""
        concurrent, sample = self.concurrent(sessions), self.sample_size(sessions)
        group = length = math.ceil(sessions / (self.replicates or GROUPS))
        if not self.replicates:
            # A researcher's class may be slow to load, and is loaded for each task.
            is_one = self.calls_python and not self.is_worth_processes(sessions)
            wanted = sessions + group if is_one else max(sessions // FEWEST_TASKS, concurrent)
            length = max(min(wanted, self._sessions_in(TASK_SLOTS)) // group, 1) * group
        rows = sum(len(tables[self.arm].after) for tables in self.version.tables)
        for first in range(0, sessions, length):
            numbers = range(first, min(first + length, sessions))
            own = math.ceil(sample / self.replicates) if self.replicates else max(sample - first, 0)
            remembers = 0 < LONG_RUN * rows < sessions
            yield Task(numbers, group, min(own, len(numbers)), self._warm_up, concurrent, remembers)

    def concurrent(self, sessions: int) -> int:
        """The size of a batch in a run of so many. It matters only where they sway each other."""
        slots = PYTHON_BATCH_SLOTS if self.calls_python and not self.replicates else BATCH_SLOTS
        slots *= min(max(self.version.settings.session.views // 5, 1), _LONG_SESSIONS)
        usual = self._sessions_in(slots)
        if not self.replicates:
            return usual
        if self._cache_changes:
            usual = min(usual, min(self._places) // PLACES_PER_SESSION)
        if self.version.policy(self.arm).learns:
            share = sessions // (LEARNING_BATCHES * self.replicates)
            usual = min(usual, share, MOST_LEARNING_AT_ONCE)
        return min(self.settings.concurrent or max(usual, 1), self._sessions_in(TASK_SLOTS))

    def sample_size(self, sessions: int) -> int:
        """The first sessions of a run, on which whatever is costly to measure is measured."""
        is_slow = self.calls_python or self.searches
        return min(sessions, self._sessions_in(SLOW_SAMPLE_SLOTS if is_slow else SAMPLE_SLOTS))

    def is_worth_processes(self, sessions: int) -> bool:
        slots = PYTHON_PROCESS_SLOTS if self.calls_python else PROCESS_SLOTS
        return sessions >= self._sessions_in(slots)

    def is_worth_forks(self, sessions: int) -> bool:
        """They start at once, but a researcher's code may not survive in one."""
        every = sessions + self._warm_up * (self.replicates or 0)
        slots = SLOW_FORK_SLOTS if self._cache_changes else FORK_SLOTS
        return not self.calls_python and every >= self._sessions_in(slots)

    @property
    def _places(self) -> list[int]:
        deliveries = self.version.deliveries
        return [cache_room(deliveries, regional.own).places for regional in self.version.regionals]

    @property
    def _warm_up(self) -> int:
        if not self._cache_changes:
            return 0
        given = self.settings.warm_up
        return WARM_UP_PER_PLACE * sum(self._places) if given is None else given

    @property
    def _cache_changes(self) -> bool:
        return self.version.settings.cache.changes

    def _sessions_in(self, slots: int) -> int:
        session = self.version.settings.session
        return max(slots // (session.views * session.slate), 1)
