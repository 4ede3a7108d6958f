"""The way in and the way out: consent, coming back, and withdrawal."""

import hmac
import re
from urllib.parse import urlencode

from flask import Blueprint, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from testbed.sessions.errors import Refused
from testbed.sessions.joining import entry, withdrawal
from testbed.sessions.joining.entry import Arrival, Kind
from testbed.sessions.keys import derived_key
from testbed.sources.source import SourceKind
from testbed.store import rows
from testbed.web.base import live_study
from testbed.web.site.contents import completion
from testbed.web.site.pages import language_name, pages, requested_language

blueprint = Blueprint("entry", __name__)


@blueprint.get("/")
def welcome() -> ResponseReturnValue:
    """Writes nothing, so that a link previewer makes no participant."""
    live, token = live_study(), session.get("token", "")
    parameter = live.study.settings.recruitment.id_parameter
    with live.database.read() as connection:
        own = rows.find_session(connection, token)
        if not {parameter, "preview", "bot"} & {*request.args}:
            if own and own.kind == "participant":
                return redirect(url_for("steps.current"))
            if rows.find_withdrawn(connection, token=token):
                return redirect(url_for(".withdrawn"))
        arrival = _arrival()
        if earlier := entry.earlier_token(live, connection, token, arrival):
            _hold(earlier)
            return redirect(url_for("steps.current"))
        if arrival.kind == "participant":
            entry.require_place(live, connection)
    # The token exists before consent, so that consenting twice at once makes one session.
    if own or "token" not in session:
        _hold(entry.new_token())
    languages = live.current.settings.languages
    return pages().render(
        "consent",
        live.current,
        arrival.language,
        action=_own_address(arrival.language),
        languages=[(code, language_name(code), _own_address(code)) for code in languages],
        recruited=bool(arrival.recruiter_id),
        youtube=SourceKind.YOUTUBE in live.current.source_kinds,
    )


@blueprint.post("/")
def consent() -> ResponseReturnValue:
    if not request.form.get("agree") or "token" not in session:
        raise Refused
    _hold(entry.start_session(live_study(), session["token"], _arrival()))
    return redirect(url_for("steps.current"), 303)


@blueprint.get("/withdraw")
def ask_withdrawal() -> ResponseReturnValue:
    with live_study().reading(session.get("token", "")) as visit:
        return pages().render("withdraw", visit.version, visit.session.language)


@blueprint.post("/withdraw")
def withdraw() -> ResponseReturnValue:
    live = live_study()
    withdrawal.withdraw(live.study, live.database, session.get("token", ""))
    return redirect(url_for(".withdrawn", lang=request.form.get("lang")), 303)


@blueprint.get("/withdrawn")
def withdrawn() -> ResponseReturnValue:
    """One who had finished still sees their code."""
    version = live_study().current
    with live_study().database.read() as connection:
        person = rows.find_withdrawn(connection, token=session.get("token", ""))
    values = completion(version.settings.recruitment, person) if person else {}
    language = requested_language(version)
    return pages().render("message", version, language, word="withdrawn", **values)


def _hold(token: str) -> None:
    if session.get("token") != token:
        # The CSRF token goes too, so that a tab of the last session cannot write to this one.
        session.clear()
        session["token"], session.permanent = token, True


def _own_address(language: str) -> str:
    parameter = live_study().study.settings.recruitment.id_parameter
    names = filter(request.args.__contains__, ("preview", "bot", "arm", parameter or ""))
    query = urlencode({**{name: request.args[name] for name in names}, "lang": language})
    return f"{url_for('.welcome')}?{query}"


def _arrival() -> Arrival:
    live = live_study()
    kind, recruiter_id, arm = _kind(), None, None
    if kind == "participant" and (parameter := live.study.settings.recruitment.id_parameter):
        recruiter_id = entry.checked_recruiter_id(request.args.get(parameter, ""), parameter)
    if kind == "preview" and (arm := request.args.get("arm")) not in (
        None,
        *live.current.settings.arms,
    ):
        raise Refused
    language = requested_language(live.current)
    return Arrival(kind, recruiter_id, arm, language, _device(), request.remote_addr or "")


def _kind() -> Kind:
    kind: Kind
    for kind in ("preview", "bot"):
        if kind in request.args:
            key = derived_key(live_study().secret, kind)
            if not hmac.compare_digest(request.args[kind].encode(), key.encode()):
                raise Refused(status=403)
            return kind
    return "participant"


def _device() -> str:
    agent = request.user_agent.string
    if re.search(r"iPad|Tablet|Android(?!.*Mobi)", agent):
        return "tablet"
    if "Mobi" in agent:
        return "phone"
    # An iPad, or a phone that asks for desktop sites, passes for a computer until a script looks.
    seen = request.form.get("device")
    return seen if seen in ("phone", "tablet") else "desktop"
