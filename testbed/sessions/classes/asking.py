"""A view of an arm with a policy class: asking for its slate, and storing what came of it.

The class is asked between two transactions, so a slow one holds up no other write. The view opens
with no slate, marked as unasked, and no page shows it until that mark is gone.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from recommender.batch.views import Participant, View
from recommender.recommending import Slot
from testbed.sessions.classes.messages import UNASKED, SlateRequest
from testbed.sessions.live import LiveStudy, Visit
from testbed.sessions.stages import questions_at
from testbed.sessions.views import offers
from testbed.store import feedback, rows
from testbed.study.media.served import dead_videos


def ask_afterwards(
    visit: Visit, number: int, video: int, earlier: Sequence[rows.Row], newest: int | None = None
) -> None:
    """Ask for the slate of view `number`, once this transaction is over."""
    session, version = visit.session, visit.version
    person, dead = _participant(visit), dead_videos(visit.study, version)
    person.history = feedback.history(visit.connection, session) if number > 1 else ()
    barred, network = offers.barred_videos(version, earlier, dead), session.network or 0
    limit_s = version.settings.arms[session.arm].time_limit_s
    request = SlateRequest(
        session.kind, person, video, barred, session.seed, network, newest, limit_s
    )
    baseline = partial(offers.slate_for, version, session, video, earlier, dead)
    visit.afterwards.append(partial(_ask, session, number, request, baseline))


def store_feedback(
    visit: Visit, view: Mapping[str, Any], slate: Sequence[Slot], position: int | None
) -> int | None:
    """The view as it stands when it is submitted. Late events change neither this nor a learner."""
    session, version, person = visit.session, visit.version, _participant(visit)
    plan, offered = offers.load_plan(view["plan"]), tuple(version.ids[s.video] for s in slate)
    known = {
        **view,
        "video": version.ids[view["video"]],
        "position": view["position"] if view["origin"] == "slate" else None,
        "nudged": bool(view["nudged"]),
        "startup_ms": plan.startup_ms,
        "stalls": len(plan.stalls),
        "stall_ms": plan.stall_ms,
        "kbps": plan.kbps,
        "switches": plan.switches,
        "playback_stars": plan.stars,
        "slate": offered,
        "clicked": offered[position - 1] if position else None,
        "region": person.region,
        "network": person.network,
        "answers": person.answers,
    }
    finished = View._make(known[name] for name in View._fields)
    name = feedback.learner_name(version.id, session.arm, session.kind)
    learner = name if version.policy(session.arm).learns else None
    return feedback.store(visit.connection, session, view["number"], finished, learner)


def _participant(visit: Visit) -> Participant:
    session, networks = visit.session, visit.version.networks
    has_answers = questions_at(visit.version, "before")
    answers = rows.answers_of(visit.connection, session) if has_answers else {}
    return Participant(
        session.region, networks.names[session.network] if networks else None, answers
    )


def _ask(
    session: rows.Row,
    number: int,
    request: SlateRequest,
    baseline: Callable[[], list[Slot]],
    live: LiveStudy,
) -> None:
    slate, fallback, problem = live.ask_own_code(session, request)
    values = {
        "fallback": fallback,
        "problem": problem,
        "slate": slate or offers.dump_slate(baseline()),
    }
    with live.database.write() as connection:
        rows.replace_offer(connection, session, number, ("fallback", UNASKED), **values)
