"""Asking for a download, waiting for it, and fetching it."""

from flask import Blueprint, abort, current_app, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from testbed.progress_file import Progress
from testbed.web.base import file_response
from testbed.web.dashboard.preparing import KEPT_S, Downloads, Failed, Order, Ready

blueprint = Blueprint("downloads", __name__)


@blueprint.post("/download/<name>")
def order(name: str) -> ResponseReturnValue:
    download = _downloads().place(_order_for(name))
    return redirect(url_for(".wait", download_id=download.id), 303)


@blueprint.get("/downloads/<download_id>")
def wait(download_id: str) -> ResponseReturnValue:
    state = _state(download_id)
    if isinstance(state, Failed):
        abort(409, state.problem)
    values = {"progress": state} if isinstance(state, Progress) else {"file": state.file.name}
    address = url_for(".fetch", download_id=download_id)
    return render_template("dashboard/download.html", address=address, kept_s=KEPT_S, **values)


@blueprint.get("/downloads/<download_id>/file")
def fetch(download_id: str) -> ResponseReturnValue:
    state = _state(download_id)
    if not isinstance(state, Ready):
        return redirect(url_for(".wait", download_id=download_id))
    response = file_response(state.file, "application/octet-stream", "no-store")
    response.headers.set("Content-Disposition", "attachment", filename=state.file.name)
    return response


def _order_for(name: str) -> Order:
    """A file's name shows each choice that went into it."""
    version = request.form.get("version", "")
    if version and not (version.isascii() and version.isalnum()):
        abort(400)
    private = {"-private": "--include-private"} if "private" in request.form else {}
    tests = {"-with-tests": "--include-test"} if "tests" in request.form else {}
    only = {f"-{version}": f"--only=version={version}"} if version else {}
    command, chosen, out, result, suffix = {
        "dataset": ("export", private | tests, "dataset", "dataset", ".zip"),
        "report": ("analyze", only | tests, "report", "report/report.html", ".html"),
        "payments": ("payments", {}, "payments.csv", "payments.csv", ".csv"),
        "backup": ("backup", {}, "backup.zip", "backup.zip", ".zip"),
    }.get(name) or abort(404)
    return Order(command, tuple(chosen.values()), out, result, "".join([name, *chosen, suffix]))


def _state(download_id: str) -> Progress | Ready | Failed:
    download = _downloads().find(download_id)
    gone = f"A download is kept for {KEPT_S // 60} minutes. Please ask for this one again."
    return (download and download.state()) or abort(410, gone)


def _downloads() -> Downloads:
    return current_app.extensions["downloads"]
