"""The videos of a session: choosing, watching, rating, and replacing one that fails.

Each request names its view by number. One for an earlier view advances nothing.
"""

import math
from collections.abc import Mapping
from typing import Any

from analysis.dataset.schema import RATINGS
from recommender.delivery.plans import StallPlan
from testbed.sessions import offers
from testbed.sessions.errors import Refused
from testbed.sessions.events import tally
from testbed.sessions.live import Visit
from testbed.sessions.stages import clean_text, move_to, stage_after
from testbed.sources.videos import MAX_DURATION_S
from testbed.store import rows
from testbed.store.tables import now_ms
from testbed.study.media_files import lowered_height

MAX_FAILURES = 10
# Browsers and containers disagree a little on how long a video is.
WATCH_SLACK_S = 1.0
Batch = list[dict[str, Any]]


def choices(visit: Visit) -> list[int]:
    """The videos to choose from: trending ones, or after a failure the rest of the last slate."""
    connection, session, version = visit
    earlier = rows.history(connection, session)
    spent = {view.video for view in earlier}
    submitted = [view.number for view in earlier if view.state == "submitted"]
    last = (
        offers.load_slate(rows.find_view(connection, session, submitted[-1]).slate)
        if submitted
        else []
    )
    for videos in (
        [slot.video for slot in last],
        offers.first_choices(version, session),
        range(min(len(version.ids), len(spent) + version.settings.session.slate)),
    ):
        if left := [video for video in videos if video not in spent]:
            return left
    return []


def choose(visit: Visit, number: int, video: int) -> None:
    session = visit.session
    if session.stage == "choose" and number == session.last_view + 1:
        offered = choices(visit)
        if video not in offered:
            raise Refused
        origin = "trending" if session.step == 1 else "fresh"
        _open_view(visit, session.step, video, origin=origin, position=offered.index(video) + 1)


def record(visit: Visit, number: int, batch: Batch) -> None:
    view = _view(visit, number)
    if new := rows.insert_new_events(visit.connection, view, batch):
        rows.update_view(visit.connection, view, **tally(view, new))


def submit(
    visit: Visit,
    number: int,
    ratings: Mapping[str, int],
    comment: str,
    next_video: int | None,
    batch: Batch,
) -> None:
    """Close the view with its final ratings, and open the next one or move on."""
    connection, session, version = visit
    settings, view = version.settings.session, _view(visit, number)
    if view.state != "open":
        record(visit, number, batch)
        return
    values = tally(view, rows.insert_new_events(connection, view, batch)) | dict(ratings)
    if not all(1 <= stars <= 5 for stars in ratings.values()):
        raise Refused
    if settings.require_ratings and None in (values[name] for name in RATINGS):
        raise Refused("rate_first")
    if session.kind == "participant":
        needed_s = min(settings.min_watch_s, view.duration_s or math.inf) - WATCH_SLACK_S
        if min(values["watched_s"], (now_ms() - view.opened_at) / 1000) < needed_s:
            raise Refused("watch_first")

    slate = offers.load_slate(view.slate)
    positions = {slot.video: position for position, slot in enumerate(slate, 1)}
    last = is_last(visit, slate)
    if not last and next_video not in positions:
        raise Refused
    position = None if last or next_video is None else positions[next_video]
    rows.update_view(
        connection,
        view,
        **values,
        comment=clean_text(comment) if settings.comment else None,
        state="submitted",
        clicked_position=position,
        closed_at=now_ms(),
    )
    if position is None:
        move_to(visit, stage_after("watch", version))
    else:
        slot = slate[position - 1]
        came_by = {"position": position, "nudged": slot.nudged, "relevance": slot.relevance}
        _open_view(visit, session.step + 1, slot.video, origin="slate", **came_by)


def is_last(visit: Visit, slate: list) -> bool:
    """A tiny catalog may run out of videos before the last step."""
    return visit.session.step == visit.version.settings.session.views or not slate


def report_failure(visit: Visit, number: int, batch: Batch) -> None:
    """The video could not be played. It counts as neither a rating nor abandonment."""
    record(visit, number, batch)
    view = _view(visit, number)
    if view.state == "open":
        no_ratings = dict.fromkeys(RATINGS)
        rows.update_view(visit.connection, view, state="failed", closed_at=now_ms(), **no_ratings)
        failures = visit.session.failures + 1
        can_go_on = failures < MAX_FAILURES and choices(visit)
        move_to(visit, "choose" if can_go_on else "stranded", failures=failures)


def settle_plan(visit: Visit, number: int, duration_s: float) -> StallPlan:
    """Plan a video whose length only the player knows. The first answer stands."""
    view = _view(visit, number)
    if view.plan is not None:
        return offers.load_plan(view.plan)
    if not 0 < duration_s <= MAX_DURATION_S:
        raise Refused
    plan = offers.plan_for(visit.version, visit.session, view.step, view.video, duration_s)
    rows.update_view(visit.connection, view, duration_s=duration_s)
    rows.update_plan(visit.connection, view, offers.dump_plan(plan))
    return plan


def _view(visit: Visit, number: int) -> rows.Row:
    if not 1 <= number <= visit.session.last_view:
        raise Refused
    return rows.find_view(visit.connection, visit.session, number)


def _open_view(visit: Visit, step: int, video: int, **came_by: Any) -> None:
    connection, session, version = visit
    slate = offers.slate_for(version, session, step, video, rows.history(connection, session))
    cached = bool(version.recommender(session.arm, session.region).situation.cached[video])
    duration_s = None if math.isnan(version.duration_s[video]) else float(version.duration_s[video])
    plan = offers.plan_for(version, session, step, video, duration_s) if duration_s else None
    rows.insert_view(
        connection,
        session,
        session.last_view + 1,
        {"slate": offers.dump_slate(slate), "plan": offers.dump_plan(plan) if plan else None},
        step=step,
        video=video,
        cached=cached,
        state="open",
        duration_s=duration_s,
        height_px=None if cached else lowered_height(version, video, session.arm),
        opened_at=now_ms(),
        **came_by,
    )
    visit.update(stage="watch", step=step, last_view=session.last_view + 1)
