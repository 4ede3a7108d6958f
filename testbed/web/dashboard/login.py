"""Logging in and out. Every other page of the dashboard needs it."""

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.security import check_password_hash

from testbed.fieldwork.password import password_hash
from testbed.sessions.keys import derived_key
from testbed.web.base import live_study

blueprint = Blueprint("login", __name__)

MAX_TRIES, TRIES_LAST_S = 10, 900


@blueprint.before_app_request
def require_login() -> ResponseReturnValue | None:
    is_open = request.endpoint in ("static", "login.ask", "login.log_in")
    if is_open or ((stored := _password()) and session.get("login") == _mark(stored)):
        return None
    return redirect(url_for("login.ask"))


@blueprint.get("/login")
def ask(problem: str | None = None) -> str:
    return render_template("dashboard/login.html", has_password=bool(_password()), problem=problem)


@blueprint.post("/login")
def log_in() -> ResponseReturnValue:
    live, stored, address = live_study(), _password(), request.remote_addr or ""
    # The try is counted first, so that many sent at once cannot pass the limit together.
    with live.database.write() as connection:
        tries = live.count_try(connection, "login", address, TRIES_LAST_S)
    if tries > MAX_TRIES:
        return ask(f"Too many tries. Wait {TRIES_LAST_S // 60} minutes."), 429
    if not stored or not check_password_hash(stored, request.form.get("password", "")):
        return ask("That is not the password."), 403
    with live.database.write() as connection:
        live.count_try(connection, "login", address, TRIES_LAST_S, amount=-tries)
    session.clear()
    session["login"], session.permanent = _mark(stored), True
    return redirect(url_for("monitoring.summary"), 303)


@blueprint.post("/logout")
def log_out() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for(".ask"), 303)


def _password() -> str | None:
    return password_hash(live_study().study)


def _mark(stored: str) -> str:
    """It depends on the password, so changing that logs everybody out."""
    return derived_key(live_study().secret, stored)
