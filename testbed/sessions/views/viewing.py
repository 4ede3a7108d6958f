"""One video of a session: watching it, rating it, and what happens if it fails.

Each request names its view by number. One for an earlier view advances nothing.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from analysis.dataset.schema import RATINGS
from recommender.streaming.plans import PlaybackPlan
from testbed.sessions.classes.asking import store_feedback
from testbed.sessions.classes.messages import UNASKED
from testbed.sessions.errors import Refused
from testbed.sessions.live import Visit
from testbed.sessions.stages import clean_text, move_to, stage_after
from testbed.sessions.views import offers
from testbed.sessions.views.choosing import choices, is_missing, open_view
from testbed.sessions.views.events import Batch, Events
from testbed.sessions.views.tally import last_error, latest_stars, tally
from testbed.sources.source import SourceKind
from testbed.sources.videos import MAX_DURATION_S
from testbed.store import rows
from testbed.store.tables import now_ms

MAX_FAILURES = 10
# Browsers and containers disagree a little on how long a video is.
LENGTH_SLACK_S = 1.0
# A video that fails sooner than this, with no star given, has not been watched.
SHORTEST_VIEW_S = 1.0


def record(visit: Visit, number: int, batch: Batch) -> bool:
    """Store the events, and say whether their page is the live one: an open view's newest."""
    view = _view(visit, number)
    events, values = _take(visit, view, batch)
    if values:
        rows.update_view(visit.connection, view, **values)
    is_newest = batch.page is None or all(event["page"] <= batch.page for event in events)
    return _is_open(visit, view) and is_newest


def submit(
    visit: Visit,
    number: int,
    ratings: Mapping[str, int],
    comment: str,
    next_video: int | None,
    batch: Batch,
) -> None:
    """Close the view with its final ratings, and open the next one or move on."""
    settings, view = visit.version.settings.session, _view(visit, number)
    if not _is_open(visit, view):
        record(visit, number, batch)
        return
    slate = offers.load_slate(view.slate)
    asked = offers.ratings_asked(slate)
    if UNASKED in (view.fallback, view.abr_fallback) or not all(
        1 <= stars <= 5 for stars in ratings.values()
    ):
        raise Refused
    events, values = _take(visit, view, batch)
    values |= {name: ratings[name] for name in asked if name in ratings}
    stands = view._asdict() | values
    if not view.playback_error:
        if settings.require_ratings and None in (stands[name] for name in asked):
            raise Refused("rate_first")
        if not _has_watched_enough(visit, view, stands["watched_s"], events):
            raise Refused("watch_first")

    positions = {slot.video: position for position, slot in enumerate(slate, 1)}
    last = is_last(visit.session.step, settings.views, slate)
    if not last and next_video not in positions:
        raise Refused
    position = None if last or next_video is None else positions[next_video]
    rows.update_view(
        visit.connection,
        view,
        **values,
        comment=clean_text(comment) if settings.comment else None,
        state="submitted",
        clicked_position=position,
        closed_at=now_ms(),
    )
    has_class = visit.version.settings.arms[visit.session.arm].is_class
    newest = store_feedback(visit, stands, slate, position) if has_class else None
    if position is None:
        move_to(visit, stage_after("watch", visit.version))
    else:
        slot = slate[position - 1]
        came_by = {name: getattr(slot, name) for name in ("nudged", "relevance", "probability")}
        step = visit.session.step + 1
        open_view(visit, step, slot.video, newest, origin="slate", position=position, **came_by)


def is_last(step: int, views: int, slate: list) -> bool:
    """A tiny catalog may run out of videos before the last step."""
    return step == views or not slate


def seconds_to_watch(min_watch_s: float, duration_s: float | None) -> float:
    return min(min_watch_s, duration_s or math.inf) - LENGTH_SLACK_S


def report_failure(visit: Visit, number: int, batch: Batch, no_player: bool = False) -> None:
    """The video could not be played, or with `no_player` none of its kind can in this browser.

    One that has been watched or rated stays, and the participant goes on from it. Any other is
    replaced, and counts as neither a rating nor abandonment.
    """
    record(visit, number, batch)
    connection, view = visit.connection, _view(visit, number)
    if not _is_open(visit, view):
        return
    is_embed = visit.version.sources[view.video].kind == SourceKind.YOUTUBE
    no_player = no_player and (is_embed or bool(offers.load_plan(view.plan).quality))
    if view.watched_s >= SHORTEST_VIEW_S or any(getattr(view, name) for name in RATINGS):
        error = last_error(rows.events_of(connection, view))
        rows.update_view(connection, view, playback_error=error)
        if no_player:
            move_to(visit, "stranded")
        return
    if not awaits_its_file(visit, view):
        failures = visit.session.failures + 1
        stage = "stranded" if no_player else _stage_after_failure(visit, view, failures)
        rows.update_view(connection, view, state="failed", closed_at=now_ms())
        move_to(visit, stage, failures=failures)


def awaits_its_file(visit: Visit, view: rows.Row) -> bool:
    """The server lacks this video, and no other could ever take its place."""
    is_due = not view.playback_error and is_missing(visit, view.video)
    return is_due and not choices(visit, missing_too=True)


def settle_plan(visit: Visit, number: int, duration_s: float) -> PlaybackPlan:
    """Plan the stalls for the length that the player has found. The start-up delay stands."""
    view = _view(visit, number)
    plan = offers.load_plan(view.plan)
    if not 0 < duration_s <= MAX_DURATION_S:
        raise Refused
    is_measured = visit.version.sources[view.video].kind == SourceKind.FILE or plan.quality
    is_news = view.duration_s is None or abs(duration_s - view.duration_s) > LENGTH_SLACK_S
    if _is_open(visit, view) and is_news and not is_measured:
        real = offers.plan_for(visit.version, visit.session, view.step, view.video, duration_s)
        plan = replace(real, startup_ms=plan.startup_ms)
        values = tally(rows.events_of(visit.connection, view), plan, duration_s)
        rows.update_view(visit.connection, view, duration_s=duration_s, **values)
        rows.update_plan(visit.connection, view, offers.dump_plan(plan))
    return plan


def _view(visit: Visit, number: int) -> rows.Row:
    if not 1 <= number <= visit.session.last_view:
        raise Refused
    return rows.find_view(visit.connection, visit.session, number)


def _is_open(visit: Visit, view: rows.Row) -> bool:
    return view.state == "open" and visit.session.stage == "watch"


def _take(visit: Visit, view: rows.Row, batch: Batch) -> tuple[Events, dict[str, Any]]:
    """Store what is new. Return all the view's events, and its row's values if they changed.

    A closed view takes only what happened before it closed, and its ratings are final.
    """
    events = rows.events_of(visit.connection, view)
    stored = {(event["page"], event["number"]) for event in events}
    sent = batch.events if view.closed_at is None else batch.before(view.closed_at)
    unique = {(event["page"], event["number"]): event for event in sent}
    new = [event for key, event in unique.items() if key not in stored]
    if not new:
        return events, {}
    rows.insert_events(visit.connection, view, new)
    events += new
    values = tally(events, offers.load_plan(view.plan), view.duration_s)
    return events, values | latest_stars(events) if view.state == "open" else values


def _has_watched_enough(visit: Visit, view: rows.Row, watched_s: float, events: Events) -> bool:
    if visit.session.kind != "participant":
        return True
    needed_s = seconds_to_watch(visit.version.settings.session.min_watch_s, view.duration_s)
    if any(event["type"] == "ended" for event in events):
        needed_s = min(needed_s, watched_s - LENGTH_SLACK_S)
    # The server's clock bears out the page's word, unless it has been set back.
    now = now_ms()
    is_set_back = now < max([view.opened_at, *(event.get("received_at", 0) for event in events)])
    return watched_s >= needed_s and (is_set_back or now - view.opened_at >= 1000 * needed_s)


def _stage_after_failure(visit: Visit, view: rows.Row, failures: int) -> str:
    """A missing file never ends a session, since it may come back."""
    is_hopeless = failures >= MAX_FAILURES and not is_missing(visit, view.video)
    if is_hopeless or not choices(visit, missing_too=True):
        return "stranded"
    return "choose" if choices(visit) else "unavailable"
