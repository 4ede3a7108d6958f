"""What a participant sees when a request cannot be served."""

import sqlalchemy as sa
from flask import Blueprint, current_app, redirect, request, url_for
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
    can_go_back = error.word not in ("closed", "bad_link", "busy")
    language = requested_language(version)
    page = pages().render("message", version, language, word=error.word, can_go_back=can_go_back)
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
    word = "needs_cookies" if isinstance(error, CSRFError) else "error"
    return refused(Refused(word, error.code or 500))


@blueprint.app_errorhandler(sa.exc.OperationalError)
def database_is_away(error: sa.exc.OperationalError) -> ResponseReturnValue:
    """Pages try again on a 503, and a repeat is harmless."""
    current_app.logger.error("The database did not answer: %s", error.orig)
    return refused(Refused(status=503))
