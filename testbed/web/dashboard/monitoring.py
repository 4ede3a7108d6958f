"""How the study is going, and how it went for one participant."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from testbed.sessions.joining import admission, entry
from testbed.sessions.keys import derived_key
from testbed.store import overview
from testbed.web.base import live_study
from testbed.web.dashboard.figures import figures_of
from testbed.web.site.health import takes_writes
from testbed.web.warnings import study_warnings

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/")
def summary() -> str:
    live = live_study()
    settings = live.study.settings
    with live.database.snapshot() as connection:
        counts = overview.session_counts(connection, settings.session.abandoned_after_s)
        figures = figures_of(live, connection, counts, request.args.get("version", ""))
        closure = admission.why_closed(live, connection)
        cap = settings.recruitment.max_participants
        places = admission.places(live, connection) if cap else None
    return render_template(
        "dashboard/summary.html",
        **vars(figures),
        current=live.current,
        closure=closure,
        cap=cap,
        places=places,
        idle_s=settings.session.abandoned_after_s,
        takes_writes=takes_writes(),
        warnings=study_warnings(live, counts),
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
