"""A session's pages. One address shows whichever is due, so Back and reload cannot go wrong."""

from flask import Blueprint, request, session, url_for
from flask.typing import ResponseReturnValue

from analysis.dataset.schema import RATINGS
from testbed.sessions import stages
from testbed.sessions.errors import Refused
from testbed.sessions.views import choosing, offers, viewing
from testbed.sessions.views.events import Batch, parse_events
from testbed.web.base import live_study
from testbed.web.site.contents import page_due
from testbed.web.site.pages import pages

blueprint = Blueprint("steps", __name__)


@blueprint.get("/session")
def current(**more: object) -> str:
    with live_study().reading(_token()) as visit:
        template, values = page_due(visit)
    if visit.afterwards:
        # The slate or the plan has only now been settled.
        return current(**more)
    language = visit.session.language
    return pages().render(template, visit.version, language, visit=visit, **values, **more)


@blueprint.post("/region")
def pick_region() -> ResponseReturnValue:
    region = request.form["region"]
    with live_study().writing(_token()) as visit:
        stages.pick_region(visit, region)
    return _onward()


@blueprint.post("/questions/<stage>")
def answer(stage: str) -> ResponseReturnValue:
    given = {name.removeprefix("answer-"): value for name, value in request.form.items()}
    try:
        with live_study().writing(_token()) as visit:
            stages.answer_questions(visit, stage, given)
    except Refused as error:
        return current(given=given, problem=error.word), error.status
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
        choosing.choose(visit, number, video)
    return _onward()


@blueprint.post("/views/<int:number>/events")
def record(number: int) -> ResponseReturnValue:
    """409 tells a page that another has taken its place, or that its view has closed."""
    batch = _batch(request.get_data())
    with live_study().writing(_token(), len(batch.events)) as visit:
        is_live = viewing.record(visit, number, batch)
    return "", 204 if is_live else 409


@blueprint.post("/views/<int:number>/submit")
def submit(number: int) -> ResponseReturnValue:
    batch, comment = _batch(request.form.get("events", "[]")), request.form.get("comment", "")
    ratings, next_video = _integers(*RATINGS), _integers("video").get("video")
    with live_study().writing(_token(), len(batch.events)) as visit:
        viewing.submit(visit, number, ratings, comment, next_video, batch)
    return _onward()


@blueprint.post("/views/<int:number>/failure")
def report_failure(number: int) -> ResponseReturnValue:
    batch = _batch(request.form.get("events", "[]"))
    with live_study().writing(_token(), len(batch.events)) as visit:
        viewing.report_failure(visit, number, batch, no_player="no_player" in request.form)
    return _onward()


@blueprint.post("/views/<int:number>/plan")
def settle_plan(number: int) -> ResponseReturnValue:
    duration_s = request.form.get("duration_s", 0.0, float)
    with live_study().writing(_token()) as visit:
        plan = viewing.settle_plan(visit, number, duration_s)
    return offers.plan_as_json(plan)


def _token() -> str:
    return session.get("token", "")


def _onward() -> ResponseReturnValue:
    """A script gets 204, since it could not tell this redirect from a hotel Wi-Fi's."""
    return "", 204 if "page" in request.args else 303, {"Location": url_for(".current")}


def _batch(text: str | bytes) -> Batch:
    sender = request.args.get("page", None, int), request.args.get("time_ms", 0, int)
    return Batch(parse_events(text), *sender)


def _integers(*names: str) -> dict[str, int]:
    try:
        return {name: int(request.form[name]) for name in names if request.form.get(name)}
    except ValueError as error:
        raise Refused from error
