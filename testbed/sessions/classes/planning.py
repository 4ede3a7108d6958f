"""A view of an arm with a researcher's ABR rule. Like a class, the rule is asked between two
transactions. The view opens with the built-in rule's plan, marked as unasked."""

from functools import partial

from testbed.sessions.classes.messages import UNASKED, PlanRequest
from testbed.sessions.live import LiveStudy, Visit
from testbed.sessions.views import offers
from testbed.store import rows


def plan_afterwards(visit: Visit, number: int, step: int, video: int) -> None:
    version, network = visit.version, visit.version.settings.network
    duration_s = float(version.delivery(visit.session.arm).assumed_duration_s[video])
    viewing = offers.viewing_of(version, visit.session, step, video, duration_s)
    request = PlanRequest(viewing, network.time_limit_s if network else 0)
    visit.afterwards.append(partial(_ask, visit.session, number, request))


def _ask(session: rows.Row, number: int, request: PlanRequest, live: LiveStudy) -> None:
    plan, fallback, problem = live.ask_own_code(session, request)
    values = {"abr_fallback": fallback, "abr_problem": problem} | ({"plan": plan} if plan else {})
    with live.database.write() as connection:
        rows.replace_offer(connection, session, number, ("abr_fallback", UNASKED), **values)
