"""How the study is going, and how it went for one participant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from testbed.sessions import entry
from testbed.sessions.keys import derived_key
from testbed.store import counters, overview
from testbed.store.rows import Row
from testbed.web.base import live_study

blueprint = Blueprint("monitoring", __name__)


@dataclass(frozen=True)
class ArmSummary:
    name: str
    funnel: list[tuple[str, int]]
    failures: int
    totals: Row


@blueprint.get("/")
def summary() -> str:
    """One version at a time, since versions must not be pooled unnoticed."""
    live = live_study()
    settings = live.study.settings
    with live.database.snapshot() as connection:
        counts = overview.session_counts(connection, settings.session.abandoned_after_s)
        versions: Counter[str] = Counter()
        for row in sorted(counts, key=lambda row: -row.latest):
            versions[row.version] += row.sessions
        asked = request.args.get("version", "")
        version = live.version(
            asked if asked in versions else next(iter(versions), live.current.id)
        )
        counts = [row for row in counts if row.version == version.id]
        statuses: Counter[str] = Counter()
        for row in counts:
            statuses[row.status] += row.sessions
        arms = []
        for name in version.settings.arms:
            own = [row for row in counts if row.arm == name]
            funnel = _funnel(own, version.settings.session.views)
            totals = overview.view_totals(connection, version.id, name)
            arms.append(ArmSummary(name, funnel, sum(row.failures for row in own), totals))
        return render_template(
            "dashboard/summary.html",
            version=version,
            current=live.current,
            versions=versions,
            statuses=statuses,
            arms=arms,
            failures=overview.commonest_failures(connection, version.id),
            withdrawn=counters.read(connection, counters.WITHDRAWN),
            closed_by_hand=counters.read(connection, counters.ENTRY_CLOSED),
            is_open=entry.entry_is_open(live, connection),
            cap=settings.recruitment.max_participants,
            preview=f"{request.script_root.removesuffix('dashboard')}"
            f"?preview={derived_key(live.secret, 'preview')}",
        )


@blueprint.post("/entry")
def set_entry() -> ResponseReturnValue:
    entry.set_entry_closed(live_study().database, request.form["entry"] == "close")
    return redirect(url_for(".summary"), 303)


@blueprint.post("/participant")
def participant() -> str:
    """A POST, so that a recruiter's id stays out of a proxy's log."""
    live, key = live_study(), request.form.get("key", "")
    with live.database.snapshot() as connection:
        idle_s = live.study.settings.session.abandoned_after_s
        found = [
            (session, live.version(session.version), overview.views_of(connection, session))
            for session in overview.find_participants(connection, key, idle_s)
        ]
    return render_template("dashboard/participant.html", key=key, found=found)


def _funnel(counts: Sequence[Row], views: int) -> list[tuple[str, int]]:
    def reached(step: int) -> int:
        return sum(row.sessions for row in counts if row.views >= step)

    finished = sum(row.sessions for row in counts if row.status == "completed")
    steps = [(f"Video {step}", reached(step)) for step in range(1, views + 1, -(-views // 10))]
    return [("Consented", reached(0)), *steps, ("Finished", finished)]
