"""What a participant sees when a request cannot be served."""

from contextlib import suppress

import sqlalchemy as sa
from flask import Blueprint, current_app, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from testbed.sessions.errors import NoSession, Refused
from testbed.web.base import live_study
from testbed.web.site.pages import pages, requested_language

blueprint = Blueprint("failures", __name__)


@blueprint.app_errorhandler(Refused)
def refused(error: Refused) -> ResponseReturnValue:
    version = live_study().current
    language = requested_language(version)
    is_at_the_door = error.word in ("closed", "places_held", "bad_link", "busy")
    if not is_at_the_door and error.status < 500:
        with (
            suppress(NoSession, sa.exc.OperationalError),
            live_study().reading(session.get("token", "")) as visit,
        ):
            version, language = visit.version, visit.session.language
    way_back = None if is_at_the_door else "go_back"
    page = pages().render("message", version, language, word=error.word, way_back=way_back)
    return page, error.status


@blueprint.app_errorhandler(NoSession)
def no_session(error: NoSession) -> ResponseReturnValue:
    if request.method == "GET":
        return redirect(url_for("entry.welcome"))
    return refused(Refused("needs_cookies", 403))


@blueprint.app_errorhandler(HTTPException)
def http_error(error: HTTPException) -> ResponseReturnValue:
    if error.code == 416:
        return error
    if isinstance(error, CSRFError):
        return refused(Refused("needs_cookies", 403))
    return refused(Refused(status=error.code or 500))


@blueprint.app_errorhandler(sa.exc.OperationalError)
def database_is_away(error: sa.exc.OperationalError) -> ResponseReturnValue:
    """Pages try again on a 503, and a repeat is harmless."""
    current_app.logger.error("The database did not answer: %s", error.orig)
    return refused(Refused(status=503))
