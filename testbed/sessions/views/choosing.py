"""Picking a video where there is no slate to click: at the start, and after a failure."""

import math
from typing import Any

from testbed.sessions.classes.asking import ask_afterwards
from testbed.sessions.classes.messages import UNASKED
from testbed.sessions.classes.planning import plan_afterwards
from testbed.sessions.errors import Refused
from testbed.sessions.live import Visit
from testbed.sessions.views import offers
from testbed.sources.source import SourceKind
from testbed.store import rows
from testbed.store.tables import now_ms
from testbed.study.media.served import dead_videos, is_at_hand

CHOOSING_STAGES = ("choose", "unavailable")


def choices(visit: Visit, missing_too: bool = False) -> list[int]:
    """Trending videos, or after a failure the rest of the last slate."""
    connection, session, version = visit.connection, visit.session, visit.version
    earlier = rows.history(connection, session)
    spent = {view.video for view in earlier} | dead_videos(visit.study, version)
    submitted = [view.number for view in earlier if view.state == "submitted"]
    last = rows.find_view(connection, session, submitted[-1]).slate if submitted else "[]"
    for videos in (
        [slot.video for slot in offers.load_slate(last)],
        offers.first_choices(version, session, spent),
        range(min(len(version.ids), len(spent) + version.settings.session.slate)),
    ):
        left = [video for video in videos if video not in spent]
        if left := [video for video in left if missing_too or not is_missing(visit, video)]:
            return left
    return []


def choose(visit: Visit, number: int, video: int) -> None:
    session = visit.session
    if session.stage in CHOOSING_STAGES and number == session.last_view + 1:
        offered = choices(visit)
        if video not in offered:
            raise Refused
        origin = "trending" if session.step == 1 else "fresh"
        open_view(visit, session.step, video, origin=origin, position=offered.index(video) + 1)


def is_missing(visit: Visit, video: int) -> bool:
    """Whether the server lacks the file, which the researcher can mend."""
    if visit.version.sources[video].kind != SourceKind.FILE:
        return False
    cached = offers.is_cached(visit.version, visit.session, video)
    return not is_at_hand(visit.study, visit.version, visit.session.arm, video, cached)


def open_view(
    visit: Visit, step: int, video: int, newest: int | None = None, **came_by: Any
) -> None:
    connection, session, version = visit.connection, visit.session, visit.version
    earlier = rows.history(connection, session)
    duration_s = None if math.isnan(version.duration_s[video]) else float(version.duration_s[video])
    plan = offers.plan_for(version, session, step, video, duration_s)
    offer, cached = {"plan": offers.dump_plan(plan)}, offers.is_cached(version, session, video)
    if version.settings.own_rule_in(session.arm):
        offer["abr_fallback"] = UNASKED
        plan_afterwards(visit, session.last_view + 1, step, video)
    if version.settings.arms[session.arm].is_class:
        offer |= {"slate": offers.dump_slate([]), "fallback": UNASKED}
        ask_afterwards(visit, session.last_view + 1, video, earlier, newest)
    else:
        dead = dead_videos(visit.study, version)
        offer["slate"] = offers.dump_slate(offers.slate_for(version, session, video, earlier, dead))
    rows.insert_view(
        connection,
        session,
        session.last_view + 1,
        offer,
        step=step,
        video=video,
        cached=cached,
        state="open",
        duration_s=duration_s,
        height_px=version.delivery(session.arm).lowered_file_px(video, cached),
        player_overrides=0,
        opened_at=now_ms(),
        **came_by,
    )
    visit.update(stage="watch", step=step, last_view=session.last_view + 1)


def ask_if_unasked(visit: Visit, view: rows.Row) -> None:
    """The server may have stopped between opening this view and asking its arm's own code."""
    if view.fallback == UNASKED:
        ask_afterwards(
            visit, view.number, view.video, rows.history(visit.connection, visit.session)[:-1]
        )
    if view.abr_fallback == UNASKED:
        plan_afterwards(visit, view.number, view.step, view.video)
