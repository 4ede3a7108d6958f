"""Whether a newcomer may enter."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from testbed.sessions.live import LiveStudy
from testbed.store import counters, overview

Closure = Literal["no_videos", "by_hand", "full", "held"]


class Places(NamedTuple):
    """Who takes a place under the cap. Those who left, withdrew or were stranded take none."""

    finished: int
    active: int


def places(live: LiveStudy, connection: sa.Connection) -> Places:
    counts = overview.status_counts(connection, live.study.settings.session.abandoned_after_s)
    return Places(counts.get("completed", 0), counts.get("open", 0))


def why_closed(live: LiveStudy, connection: sa.Connection) -> Closure | None:
    """`full` is for good. `held` ends when one of those still taking part goes idle."""
    if not live.current.source_kinds:
        return "no_videos"
    if counters.read(connection, counters.ENTRY_CLOSED):
        return "by_hand"
    cap = live.study.settings.recruitment.max_participants
    if cap is None or counters.read(connection, counters.PARTICIPANTS) < cap:
        return None
    taken = places(live, connection)
    if taken.finished >= cap:
        return "full"
    return "held" if sum(taken) >= cap else None
