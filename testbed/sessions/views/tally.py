"""What a view's events add up to.

All of it follows from the set of events, so repeats, late batches and several tabs change nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from analysis.dataset.schema import CUT_SHORT
from recommender.streaming.plans import END_MARGIN_S, PlaybackPlan, Spell, mean_quality, spells_of
from testbed.sessions.views.events import Events
from testbed.store.tables import now_ms

# A player may roll on by this much after it is told to stop.
_OVERRUN_S = 0.5


@dataclass(frozen=True)
class Place:
    """Where a page takes up a video.

    `waited_to_s` is the last planned wait that was sat through: -1 for none, 0 for the start-up,
    or a stall's position. `sat_ms` is how much of the next one has been.
    """

    position_s: float
    waited_to_s: float
    sat_ms: int
    ended: bool


def tally(events: Events, plan: PlaybackPlan, duration_s: float | None) -> dict[str, Any]:
    """The playback columns of a view's row."""
    of = _by_type(events)
    watched_s = min(_furthest_s(events), duration_s or float("inf"))
    startups, stalls = _once_each(of["startup"]), _once_each(of["stall"])
    waits = [*startups, *stalls, *of["buffering"]]
    last = max(waits, key=_order, default=None)
    is_cut = last and _is_cut(last) and watched_s <= _at_s(last) + _OVERRUN_S and not of["ended"]
    due = plan.stalls[: _due_stalls(plan, watched_s, len(stalls))]
    return {
        "watched_s": watched_s,
        "hidden_ms": _total_ms(of["visible"]),
        "startup_ms": _total_ms(startups) if startups else None,
        "buffering_ms": _total_ms(of["buffering"]),
        "delivered_stalls": len(stalls),
        "delivered_stall_ms": _total_ms(stalls),
        "due_stalls": len(due),
        "due_stall_ms": sum(length_ms for _, length_ms in due),
        "cut_short": last["type"] if last and is_cut else None,
        "player_overrides": len(of["override"]),
        **_delivered_quality(of["quality"], plan, watched_s),
    }


def _delivered_quality(shown: Events, plan: PlaybackPlan, watched_s: float) -> dict[str, Any]:
    """Heights are as the browser measured them. A bitrate is that of the spell that it showed."""
    if not (plan.quality and watched_s):
        return {}
    kbps = {spell.start_s: spell.kbps for spell in plan.quality}
    seen = (Spell(_at_s(e), e["height_px"], kbps.get(e["planned_position_s"], 0)) for e in shown)
    spells = spells_of(sorted(spell for spell in seen if spell.height_px))
    # As with a stall, one at the very point where the viewer stopped counts only if it came.
    begun_s = max([watched_s - _OVERRUN_S, *(event["planned_position_s"] or 0 for event in shown)])
    due = {"due_switches": sum(spell.start_s <= begun_s for spell in plan.quality[1:])}
    if not spells:
        return due
    height_px, mean_kbps = mean_quality((spells[0]._replace(start_s=0), *spells[1:]), watched_s)
    return due | {
        "delivered_height_px": round(height_px, 1),
        "delivered_kbps": round(mean_kbps, 1) if all(kbps.values()) else None,
        "delivered_switches": len(spells) - 1,
    }


def latest_stars(events: Events) -> dict[str, int]:
    given = sorted((event for event in events if event["type"] == "rating"), key=_order)
    return {event["detail"]: event["stars"] for event in given}


def last_error(events: Events) -> str:
    errors = (event for event in sorted(events, key=_order)[::-1] if event["type"] == "error")
    return next((event["detail"] for event in errors), None) or "unknown"


def place_in(events: Events) -> Place:
    of = _by_type(events)
    waits = _once_each(of["startup"] + of["stall"])
    waited_to_s = max((_planned_s(wait) for wait in waits if not _is_cut(wait)), default=-1)
    begun = [wait for wait in waits if _planned_s(wait) > waited_to_s]
    return Place(_furthest_s(events), waited_to_s, _total_ms(begun[:1]), bool(of["ended"]))


def next_page_number(events: Events, opened_at: int) -> int:
    """Later page loads have higher numbers, whether or not earlier ones have sent anything."""
    by_clock = min((now_ms() - opened_at) // 10, 2**30)
    return max([0, by_clock, *(event["page"] + 1 for event in events)])


def _by_type(events: Events) -> dict[str, Events]:
    grouped = defaultdict(list)
    for event in events:
        grouped[event["type"]].append(event)
    return grouped


def _furthest_s(events: Events) -> float:
    """Pages report only positions that were reached by playing, so this is the content played."""
    return max((event["position_s"] or 0.0 for event in events), default=0.0)


def _once_each(waits: Events) -> Events:
    """A planned wait is reported, with its length so far, whenever it is interrupted. Its last
    report stands, and that of a whole wait over any other."""
    reports = sorted(waits, key=lambda wait: (_planned_s(wait), not _is_cut(wait), _order(wait)))
    return list({_planned_s(wait): wait for wait in reports}.values())


def _due_stalls(plan: PlaybackPlan, watched_s: float, delivered: int) -> int:
    """A stall at the very point where the viewer stopped counts only if it began."""
    return max(delivered, sum(at_s <= watched_s - END_MARGIN_S for at_s, _ in plan.stalls))


def _order(event: dict[str, Any]) -> tuple[int, int]:
    return event["page"], event["number"]


def _is_cut(wait: dict[str, Any]) -> bool:
    return wait["detail"] == CUT_SHORT


def _at_s(event: dict[str, Any]) -> float:
    return event["position_s"] or 0.0


def _planned_s(wait: dict[str, Any]) -> float:
    return 0.0 if wait["type"] == "startup" else wait["planned_position_s"] or _at_s(wait)


def _total_ms(events: Iterable[dict[str, Any]]) -> int:
    return sum(event["duration_ms"] or 0 for event in events)
