"""Puts the site and the dashboard together, at whatever address a proxy gives them."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix

from testbed.sessions.live import LiveStudy
from testbed.web.base import Wsgi, new_app
from testbed.web.dashboard.app import create_dashboard
from testbed.web.site import entry, failures, health, media, previews, steps
from testbed.web.site.pages import Pages

PARTICIPANT_COOKIE_LASTS = timedelta(days=30)


def create_app(live: LiveStudy) -> Flask:
    site = new_app(live, "study", PARTICIPANT_COOKIE_LASTS)
    site.extensions["pages"] = Pages(live)
    for area in (health, previews, entry, steps, media, failures):
        site.register_blueprint(area.blueprint)
    dashboard = create_dashboard(live)
    site.extensions["health"] = dashboard.extensions["health"] = health.Health(live.database)

    server = live.study.settings.server
    prefix = urlsplit(server.public_url or "").path.rstrip("/")
    site.config["SESSION_COOKIE_PATH"] = prefix or "/"
    dashboard.config["SESSION_COOKIE_PATH"] = prefix or "/"
    wsgi: Wsgi = DispatcherMiddleware(previews.in_tabs(site.wsgi_app), {"/dashboard": dashboard})
    if prefix:
        wsgi = _mounted_at(prefix, wsgi)
    if proxies := bool(server.public_url) if server.proxies is None else server.proxies:
        wsgi = ProxyFix(wsgi, x_for=proxies, x_proto=1, x_prefix=int(not server.public_url))
    site.wsgi_app = wsgi  # type: ignore[method-assign]
    return site


def _mounted_at(prefix: str, wsgi: Wsgi) -> Wsgi:
    """Serve under a sub-path, whether or not the proxy strips it."""

    def mounted(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == prefix or path.startswith(f"{prefix}/"):
            environ["PATH_INFO"] = path.removeprefix(prefix) or "/"
        environ["SCRIPT_NAME"] = prefix
        return wsgi(environ, start_response)

    return mounted
