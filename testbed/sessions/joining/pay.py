"""Who has earned their pay: those who did the work, and those whom the study stopped."""

from collections.abc import Mapping
from typing import Any

from testbed.sessions.classes.messages import UNASKED
from testbed.sessions.views import offers
from testbed.sessions.views.viewing import is_last, seconds_to_watch
from testbed.store.rows import Row

_BY_STAGE = {
    "done": "finished",
    "after": "rated every video",
    "stranded": "no video would play",
    "unavailable": "the study's videos were missing",
}


def reason_to_pay(work: Row, settings: Mapping[str, Any]) -> str | None:
    """`work` is a row of `overview.work_done`, and `settings` its version's [session] table."""
    if work.stage != "watch":
        return _BY_STAGE.get(work.stage)
    if work.fallback == UNASKED:
        return None
    slate = offers.load_slate(work.slate)
    is_rated = all(getattr(work, name) for name in offers.ratings_asked(slate))
    is_watched = work.watched_s >= seconds_to_watch(settings["min_watch_s"], work.duration_s)
    is_done = work.playback_error or (is_rated and is_watched)
    return _BY_STAGE["after"] if is_done and is_last(work.step, settings["views"], slate) else None
