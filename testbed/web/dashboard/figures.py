"""The dashboard's figures. They are of one version, since versions must not be pooled unnoticed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from testbed.sessions.live import LiveStudy
from testbed.store import counters, overview
from testbed.store.rows import Row
from testbed.study.versions.version import Version

MOST_FUNNEL_STEPS = 10


@dataclass(frozen=True)
class ArmFigures:
    name: str
    funnel: list[tuple[str, int]]
    withdrawn: int
    failures: int
    totals: Row


@dataclass(frozen=True)
class VersionChoice:
    participants: int
    first_at: int | None


@dataclass(frozen=True)
class Figures:
    """`unplaced_withdrawals` are from release 0.1.0, which recorded neither version nor arm."""

    version: Version
    choices: dict[str, VersionChoice]
    statuses: Counter[str]
    tests: Counter[str]
    arms: list[ArmFigures]
    failures: Sequence[Row]
    unplaced_withdrawals: int


def figures_of(
    live: LiveStudy, connection: sa.Connection, counts: Sequence[Row], asked: str
) -> Figures:
    """Of the version asked for, or else of the one that the latest participant got."""
    people = sorted((row for row in counts if row.kind == "participant"), key=lambda r: -r.latest)
    withdrawals = counters.withdrawals(connection)
    ids = list(dict.fromkeys([*(row.version for row in people), *withdrawals, live.current.id]))
    version = live.version(asked if asked in ids else ids[0])

    statuses, tests = Counter[str](), Counter[str]()
    for row in counts:
        if row.version == version.id and row.kind == "participant":
            statuses[row.status] += row.sessions
        elif row.version == version.id:
            tests[row.kind] += row.sessions
    arms = []
    for name in version.settings.arms:
        own = [row for row in people if (row.version, row.arm) == (version.id, name)]
        arms.append(
            ArmFigures(
                name,
                _funnel(own, version.settings.session.views),
                withdrawals.get(version.id, {}).get(name, 0),
                sum(row.failures for row in own),
                overview.view_totals(connection, version.id, name),
            )
        )
    placed = sum(sum(by_arm.values()) for by_arm in withdrawals.values())
    return Figures(
        version,
        {one: _choice([row for row in people if row.version == one]) for one in ids},
        statuses,
        tests,
        arms,
        overview.commonest_failures(connection, version.id),
        counters.read(connection, counters.WITHDRAWN) - placed,
    )


def _choice(counts: Sequence[Row]) -> VersionChoice:
    first_at = min((row.first_at for row in counts), default=None)
    return VersionChoice(sum(row.sessions for row in counts), first_at)


def _funnel(counts: Sequence[Row], views: int) -> list[tuple[str, int]]:
    def reached(step: int) -> int:
        return sum(row.sessions for row in counts if row.views >= step)

    finished = sum(row.sessions for row in counts if row.status == "completed")
    stride = -(-views // MOST_FUNNEL_STEPS)
    steps = [(f"Video {step}", reached(step)) for step in range(1, views + 1, stride)]
    return [("Consented", reached(0)), *steps, ("Finished", finished)]
