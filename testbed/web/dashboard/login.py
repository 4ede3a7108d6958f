"""Logging in and out. Every other page of the dashboard needs it.

A login is a file, which every server process sees. Unlike a row it can be ended on a full disk,
and no backup brings it back.
"""

import secrets
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.security import check_password_hash

from analysis.outputs.atomic import PRIVATE_FOLDER
from testbed.fieldwork.password import password_hash
from testbed.sessions.keys import derived_key
from testbed.web.base import live_study

blueprint = Blueprint("login", __name__)

LASTS = timedelta(hours=12)
MAX_TRIES, TRIES_LAST_S = 10, 900


@blueprint.before_app_request
def require_login() -> ResponseReturnValue | None:
    if request.endpoint in ("static", "login.ask", "login.log_in") or is_logged_in():
        return None
    return redirect(url_for("login.ask"))


def is_logged_in() -> bool:
    return "login" in session and _login_file().exists()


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
    _end_login()
    _logins().mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    _clear_away_expired()
    # The cookie has no date of its own, which a browser would judge by another clock.
    session["login"] = secrets.token_urlsafe()
    _login_file().touch()
    return redirect(url_for("monitoring.summary"), 303)


@blueprint.post("/logout")
def log_out() -> ResponseReturnValue:
    _end_login()
    return redirect(url_for(".ask"), 303)


def _end_login() -> None:
    if "login" in session:
        _login_file().unlink(missing_ok=True)
    session.clear()


def _clear_away_expired() -> None:
    for file in _logins().iterdir():
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > LASTS.total_seconds():
                file.unlink()


def _password() -> str | None:
    return password_hash(live_study().study)


def _logins() -> Path:
    return live_study().study.built / "dashboard" / "logins"


def _login_file() -> Path:
    """Its name depends on the password, so changing that logs everybody out."""
    return _logins() / derived_key(live_study().secret, f"login {session['login']} {_password()}")
