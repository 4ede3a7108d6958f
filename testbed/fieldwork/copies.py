"""Exports, backups and payment lists may be the last copy of someone's session.

So one is replaced only from a database that still holds all who are in it, bar those who withdrew.
"""

from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl
import sqlalchemy as sa

from analysis.dataset.earlier import dataset_kind, earlier_dataset
from analysis.dataset.manifest import MANIFEST, FileFormat
from analysis.dataset.reader import read_dataset
from analysis.errors import DataError, Occupied
from analysis.outputs import Earlier, Kind, by_header, result_file
from analysis.outputs.places import refuse_an_input
from analysis.tables import write_csv
from testbed.store import counters
from testbed.store.database import Database
from testbed.store.tables import sessions
from testbed.study.folder import Study
from testbed.study.inputs import named_inputs

_FIRST_PAYMENT_COLUMNS = "recruiter_id,completion_code,status,pay,views,minutes,started_at"


@dataclass(frozen=True)
class Roll:
    """Who is in a database, or in a copy of it. `tests` are the previews and bots."""

    participants: Set[str] = frozenset()
    tests: Set[str] = frozenset()
    versions: Set[str] = frozenset()
    withdrawn: int = 0

    @classmethod
    def of(cls, connection: sa.Connection) -> Self:
        rows = connection.execute(sa.select(*sessions.c["public_id", "kind", "version"])).all()
        return cls(
            {row.public_id for row in rows if row.kind == "participant"},
            {row.public_id for row in rows if row.kind != "participant"},
            {row.version for row in rows},
            counters.read(connection, counters.WITHDRAWN),
        )

    @property
    def everyone(self) -> Set[str]:
        return self.participants | self.tests


def refuse_loss(copy: Path, then: Roll, now: Roll, study: Study) -> None:
    gone = then.participants - now.participants
    shares_someone = not then.everyone.isdisjoint(now.everyone)
    is_own = shares_someone or (gone and then.versions <= study.version_ids())
    if then.everyone and not is_own:
        raise _holds_more(copy, len(then.everyone))
    if len(gone) > max(now.withdrawn - then.withdrawn, 0):
        raise _holds_more(copy, len(gone))


def _holds_more(copy: Path, count: int) -> Occupied:
    return Occupied(
        copy,
        f"holds {count:,} session(s) that this study's database lacks: it comes from another "
        "study, or from a database that has since been lost or restored",
    )


def export_kind(study: Study, connection: sa.Connection, file_format: FileFormat) -> Kind:
    kind = dataset_kind("live", file_format, set())

    def recognise(folder: Path) -> Earlier | None:
        refuse_an_input(folder, named_inputs(study))
        earlier = earlier_dataset(folder)
        if earlier and earlier.kind == kind.name and MANIFEST in earlier.files:
            refuse_loss(folder, _exported(folder), Roll.of(connection), study)
        return earlier

    return replace(kind, recognise=recognise)


def _exported(folder: Path) -> Roll:
    """A table that cannot be read has been removed, or else changed, which the guard refuses."""
    dataset = read_dataset(folder)
    roll = Roll(
        versions=set(dataset.about.versions), withdrawn=dataset.about.notes.get("withdrawn", 0)
    )
    with suppress(DataError):
        rows = dataset.scan("sessions").select("session_id", "kind").collect()
        people = set(rows.filter(kind="participant")["session_id"])
        return replace(roll, participants=people, tests=set(rows["session_id"]) - people)
    with suppress(DataError):
        return replace(roll, tests=set(dataset.views["session_id"]))
    return roll


def write_payments(people: pl.DataFrame, study: Study, database: Database, out: Path) -> None:
    kind = Kind("a payment list", _first_payment_list, study.version_ids())
    with result_file(out, kind, named_inputs(study), private=True) as file:
        write_csv(people, file)
        with database.read() as connection:
            withdrawn = counters.read(connection, counters.WITHDRAWN)
        if len(gone := _arrivals(out) - _arrivals(file)) > withdrawn:
            raise _holds_more(out, len(gone))


def _arrivals(payment_list: Path) -> set[str]:
    """People may have no id or code, but each has the millisecond at which they started."""
    if not (payment_list.exists() and payment_list.stat().st_size):
        return set()
    return set(
        pl.read_csv(payment_list.read_bytes(), infer_schema=False)["started_at"].drop_nulls()
    )


def _first_payment_list(path: Path) -> Earlier | None:
    """Release 0.1.0 left no receipt. Its `pay` followed from `status`, unless someone edited it."""
    with suppress(pl.exceptions.PolarsError):
        if earlier := by_header(_FIRST_PAYMENT_COLUMNS.split(","))(path):
            rows = pl.read_csv(path.read_bytes(), infer_schema=False)
            pay = rows["status"].is_in(["completed", "technical"]).cast(pl.UInt8).cast(pl.String)
            return earlier if pay.equals(rows["pay"]) else None
    return None
