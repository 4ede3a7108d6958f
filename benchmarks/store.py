"""The dashboard, an export and a backup on a large study: 100 played sessions, copied."""

import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure, report, run_qosrec
from testbed.fieldwork.bots import BotPlan, run_bots
from testbed.store.tables import metadata
from tests.studies import Participant, app_of, key_for, served, write_study

PLAYED, PASSWORD = 100, "a long enough phrase"


def _grow(study: Path, sessions: int) -> int:
    """Copy the played sessions until there are this many, and return the number of events."""
    with closing(sqlite3.connect(study / "study.db")) as database, database:
        database.execute("UPDATE sessions SET kind = 'participant'")
        [(present,)] = database.execute("SELECT count(*) FROM sessions")
        for shift in range(present, sessions, PLAYED):
            for name in ("sessions", "views", "offers", "events"):
                key = "id" if name == "sessions" else "session"
                new = {key: f"{key} + {shift}"} | {
                    c: f"{c} || {shift}" for c in ("token", "public_id")
                }
                names = [column.name for column in metadata.tables[name].c]
                values = ", ".join(new.get(column, column) for column in names)
                database.execute(
                    f"INSERT INTO {name} ({', '.join(names)}) "
                    f"SELECT {values} FROM {name} WHERE {key} <= {PLAYED}"
                )
        return database.execute("SELECT count(*) FROM events").fetchone()[0]


def _median_ms(action) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(Path(scratch))
        run_qosrec("password", study, "--password", PASSWORD)
        with served(study) as (url, _):
            run_bots(BotPlan(url, key_for(study, "bot"), PLAYED, assets=False))
        for sessions in (PLAYED, 30_000, 100_000):
            events = _grow(study, sessions)
            cost = run_qosrec("export", study, "--out", study / "dataset")
            figures.append(
                Figure(f"`export`, {sessions:,} sessions, {events:,} events", cost.seconds, "s")
            )
            figures.append(Figure("Its peak memory", cost.peak_mb, "MB", 300))
        with app_of(study) as app:
            researcher = Participant(app, "/dashboard/").send(password=PASSWORD)
            summary = _median_ms(lambda: researcher.open("/dashboard/"))
            look_up = _median_ms(lambda: researcher.post("/dashboard/participant", key="ABC"))
        backup = run_qosrec("backup", study, "--out", study / "backup.zip")
    return [
        *figures,
        Figure("The dashboard, 100,000 sessions", summary, "ms"),
        Figure("Looking up one of them", look_up, "ms"),
        Figure("`backup` of them", backup.seconds, "s"),
    ]


if __name__ == "__main__":
    report(measure())
