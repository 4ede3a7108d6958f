"""What the researcher sees when a request cannot be served."""

import sqlite3

import sqlalchemy as sa
from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from testbed.errors import StudyError
from testbed.web.dashboard import login

blueprint = Blueprint("failures", __name__)

_PROBLEMS = {
    400: "That request was not understood.",
    404: "The dashboard has no such page.",
    500: "Something went wrong. The server's output has the details.",
}


@blueprint.app_errorhandler(CSRFError)
def stale_page(error: CSRFError) -> ResponseReturnValue:
    """A form from a tab that has outlived its login."""
    if login.is_logged_in():
        return redirect(url_for("monitoring.summary", stale=1), 303)
    return login.ask("That page was out of date, or cookies are off. Please log in again."), 403


@blueprint.app_errorhandler(405)
def form_without_its_fields(error: HTTPException) -> ResponseReturnValue:
    """A bookmark of a look-up, say, or a tab that the browser has restored."""
    return redirect(url_for("monitoring.summary"), 303)


@blueprint.app_errorhandler(HTTPException)
def http_error(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    return _problem(_PROBLEMS.get(status, error.description), status)


@blueprint.app_errorhandler(sa.exc.OperationalError)
@blueprint.app_errorhandler(sqlite3.OperationalError)
def database_is_away(error: Exception) -> ResponseReturnValue:
    return _problem(f"The database cannot be used: {getattr(error, 'orig', error)}", 503)


@blueprint.app_errorhandler(StudyError)
@blueprint.app_errorhandler(OSError)
def file_is_unusable(error: Exception) -> ResponseReturnValue:
    if not login.is_logged_in():
        return _problem("The server cannot write to the study's folder. Is its disk full?", 503)
    return _problem(str(error), 503)


def _problem(problem: str | None, status: int) -> ResponseReturnValue:
    return render_template("dashboard/problem.html", problem=problem), status
