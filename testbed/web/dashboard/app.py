"""Builds the dashboard."""

from datetime import UTC, datetime

from flask import Flask

from testbed.sessions.live import LiveStudy
from testbed.web.base import new_app
from testbed.web.dashboard import downloads, failures, login, monitoring
from testbed.web.dashboard.preparing import Downloads


def create_dashboard(live: LiveStudy) -> Flask:
    app = new_app(live, "dashboard", login.LASTS)
    settings = live.study.settings
    app.jinja_env.globals.update(
        words={"title": settings.text(settings.title)}, language="en", direction="ltr"
    )
    app.jinja_env.filters.update(figure=_figure, moment=_moment)
    app.extensions["downloads"] = Downloads(live.study)
    for area in (login, monitoring, downloads, failures):
        app.register_blueprint(area.blueprint)
    return app


def _figure(value: float | None, style: str = ",") -> str:
    return "\N{EN DASH}" if value is None else format(value, style)


def _moment(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms / 1000, UTC):%Y-%m-%d %H:%M} UTC"
