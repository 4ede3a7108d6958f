"""A session's pages. One address shows whichever is due, so Back and reload cannot go wrong."""

from typing import Any
from urllib.parse import quote

from flask import Blueprint, request, session, url_for
from flask.typing import ResponseReturnValue

from analysis.dataset.schema import RATINGS
from recommender.delivery.plans import StallPlan
from testbed.sessions import offers, stages, viewing
from testbed.sessions.errors import Refused
from testbed.sessions.events import parse_batch
from testbed.sessions.live import Visit
from testbed.store import rows
from testbed.web.base import live_study
from testbed.web.site.pages import locale_of, pages

blueprint = Blueprint("steps", __name__)


@blueprint.get("/session")
def current() -> ResponseReturnValue:
    with live_study().reading(_token()) as visit:
        template, values = _PAGES[visit.session.stage]
        shown = values(visit)
    return pages().render(template, visit.version, visit.session.language, visit=visit, **shown)


@blueprint.post("/region")
def pick_region() -> ResponseReturnValue:
    region = request.form["region"]
    with live_study().writing(_token()) as visit:
        stages.pick_region(visit, region)
    return _onward()


@blueprint.post("/questions/<stage>")
def answer(stage: str) -> ResponseReturnValue:
    given = {name.removeprefix("answer-"): value for name, value in request.form.items()}
    with live_study().writing(_token()) as visit:
        stages.answer_questions(visit, stage, given)
    return _onward()


@blueprint.post("/instructions")
def read_instructions() -> ResponseReturnValue:
    with live_study().writing(_token()) as visit:
        stages.read_instructions(visit)
    return _onward()


@blueprint.post("/views/<int:number>/open")
def choose(number: int) -> ResponseReturnValue:
    video = _integers("video").get("video", -1)
    with live_study().writing(_token()) as visit:
        viewing.choose(visit, number, video)
    return _onward()


@blueprint.post("/views/<int:number>/events")
def record(number: int) -> ResponseReturnValue:
    batch = parse_batch(request.get_data())
    with live_study().writing(_token(), len(batch)) as visit:
        viewing.record(visit, number, batch)
    return "", 204


@blueprint.post("/views/<int:number>/submit")
def submit(number: int) -> ResponseReturnValue:
    batch, comment = parse_batch(request.form.get("events", "[]")), request.form.get("comment", "")
    ratings, next_video = _integers(*RATINGS), _integers("video").get("video")
    with live_study().writing(_token(), len(batch)) as visit:
        viewing.submit(visit, number, ratings, comment, next_video, batch)
    return _onward()


@blueprint.post("/views/<int:number>/failure")
def report_failure(number: int) -> ResponseReturnValue:
    batch = parse_batch(request.form.get("events", "[]"))
    with live_study().writing(_token(), len(batch)) as visit:
        viewing.report_failure(visit, number, batch)
    return _onward()


@blueprint.post("/views/<int:number>/plan")
def settle_plan(number: int) -> ResponseReturnValue:
    duration_s = request.form.get("duration_s", 0.0, float)
    with live_study().writing(_token()) as visit:
        plan = viewing.settle_plan(visit, number, duration_s)
    return vars(plan)


def _token() -> str:
    return session.get("token", "")


def _onward() -> ResponseReturnValue:
    return "", 303, {"Location": url_for(".current")}


def _integers(*names: str) -> dict[str, int]:
    try:
        return {name: int(request.form[name]) for name in names if request.form.get(name)}
    except ValueError as error:
        raise Refused from error


def _region_page(visit: Visit) -> dict[str, Any]:
    names = locale_of(visit.session.language).territories
    regions = [(region, names.get(region, region)) for region in visit.version.regions]
    return {"regions": sorted(regions, key=lambda pair: pair[1].casefold())}


def _questions_page(visit: Visit) -> dict[str, Any]:
    questions = stages.questions_at(visit.version, visit.session.stage)
    return {"questions": questions, "max_text": stages.MAX_TEXT}


def _choose_page(visit: Visit) -> dict[str, Any]:
    return {"cards": [pages().card(visit.version, video) for video in viewing.choices(visit)]}


def _watch_page(visit: Visit) -> dict[str, Any]:
    connection, row, version = visit
    view = rows.find_view(connection, row, row.last_view)
    slate = offers.load_slate(view.slate)
    kind, _, source = version.sources[view.video].partition(":")
    if kind == "file":
        place = {"version_id": version.id, "video": view.video, "height": view.height_px}
        source = url_for("media.video", **place)
    plan = None
    if view.plan is not None:
        # After a reload the video goes on from where it was, with the stalls that are left.
        whole = offers.load_plan(view.plan)
        plan = vars(StallPlan(whole.startup_ms, whole.stalls[view.due_stalls :]))
    return {
        "view": view,
        "ratings": {name: getattr(view, name) for name in RATINGS},
        "playing": pages().card(version, view.video),
        "cards": [pages().card(version, slot.video) for slot in slate],
        "is_last": viewing.is_last(visit, slate),
        "max_text": stages.MAX_TEXT,
        "player": {
            "key": f"{row.public_id}/{view.number}",
            "youtube": kind == "youtube",
            "source": source,
            "start_s": view.watched_s,
            "plan": plan,
            "min_watch_s": version.settings.session.min_watch_s if row.kind == "participant" else 0,
        },
    }


def _debrief_page(visit: Visit) -> dict[str, Any]:
    row, address = visit.session, visit.version.settings.recruitment.completion_url
    if address and row.kind == "participant":
        address = address.replace("{code}", quote(row.completion_code, safe=""))
        return {"return_to": address.replace("{id}", quote(row.recruiter_id or "", safe=""))}
    return {}


_PAGES = {
    "region": ("region", _region_page),
    "before": ("questions", _questions_page),
    "instructions": ("instructions", lambda visit: {}),
    "choose": ("choose", _choose_page),
    "watch": ("watch", _watch_page),
    "after": ("questions", _questions_page),
    "done": ("debrief", _debrief_page),
    "stranded": ("debrief", _debrief_page),
}
