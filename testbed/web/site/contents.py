"""Which page is due in a session, and what it shows."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from flask import url_for

from testbed.sessions import stages
from testbed.sessions.live import Visit
from testbed.sessions.views import choosing, offers, viewing
from testbed.sessions.views.tally import next_page_number, place_in
from testbed.settings.fieldwork import RecruitmentSettings
from testbed.sources.source import SourceKind
from testbed.store import rows
from testbed.web.site.pages import locale_of, pages
from testbed.web.site.pieces import pieces_for

Page = tuple[str, dict[str, Any]]
_UNAVAILABLE: Page = "message", {"word": "unavailable", "way_back": "try_again"}


def page_due(visit: Visit) -> Page:
    """A template's name, and its values."""
    return _PAGES[visit.session.stage](visit)


def completion(settings: RecruitmentSettings, person: rows.Row) -> dict[str, Any]:
    """Someone's completion code, and the link that hands it to the recruiter."""
    address = settings.completion_url or ""
    for mark, value in (("{code}", person.completion_code), ("{id}", person.recruiter_id)):
        address = address.replace(mark, quote(value or "", safe=""))
    return {"code": person.completion_code, "return_to": address}


def _region(visit: Visit) -> Page:
    names = locale_of(visit.session.language).territories
    regions = [(region, names.get(region, region)) for region in visit.version.regions]
    return "region", {"regions": sorted(regions, key=lambda pair: pair[1].casefold())}


def _questions(visit: Visit) -> Page:
    questions = stages.questions_at(visit.version, visit.session.stage)
    return "questions", {"questions": questions, "max_text": stages.MAX_TEXT}


def _choose(visit: Visit) -> Page:
    cards = [pages().card(visit.version, video) for video in choosing.choices(visit)]
    return ("choose", {"cards": cards}) if cards else _UNAVAILABLE


def _watch(visit: Visit) -> Page:
    version = visit.version
    view = rows.find_view(visit.connection, visit.session, visit.session.last_view)
    if viewing.awaits_its_file(visit, view):
        return _UNAVAILABLE
    choosing.ask_if_unasked(visit, view)
    slate = offers.load_slate(view.slate)
    return "watch", {
        "view": view,
        "ratings": {name: getattr(view, name) for name in offers.ratings_asked(slate)},
        "playing": pages().card(version, view.video),
        "cards": [pages().card(version, slot.video) for slot in slate],
        "is_last": viewing.is_last(visit.session.step, version.settings.session.views, slate),
        "max_text": stages.MAX_TEXT,
        "player": _player(visit, view),
    }


def _player(visit: Visit, view: rows.Row) -> dict[str, Any]:
    """The settings of the watch page's script."""
    session, version = visit.session, visit.version
    kind, source = version.sources[view.video]
    if kind == SourceKind.FILE:
        file = {"version_id": version.id, "video": view.video, "height": view.height_px}
        source = url_for("media.video", **file)
    events, plan = rows.events_of(visit.connection, view), offers.load_plan(view.plan)
    is_bound = session.kind == "participant"
    return {
        "key": f"{session.public_id}/{view.number}",
        "page": next_page_number(events, view.opened_at),
        "resumed": bool(events),
        "youtube": kind == SourceKind.YOUTUBE,
        "source": None if view.playback_error else source,
        "tracks": pieces_for(visit, view, plan) if plan.quality else None,
        "duration_s": view.duration_s,
        "place": vars(place_in(events)),
        "plan": offers.plan_as_json(plan),
        "min_watch_s": version.settings.session.min_watch_s if is_bound else 0,
    }


def _debrief(visit: Visit) -> Page:
    values = completion(visit.version.settings.recruitment, visit.session)
    return "debrief", values if visit.session.kind == "participant" else values | {"return_to": ""}


_PAGES: dict[str, Callable[[Visit], Page]] = {
    "region": _region,
    "before": _questions,
    "instructions": lambda visit: ("instructions", {}),
    "choose": _choose,
    "unavailable": _choose,
    "watch": _watch,
    "after": _questions,
    "done": _debrief,
    "stranded": _debrief,
}
