"""What the site and the dashboard share: assets, cookies, CSRF protection and headers."""

import hashlib
import mimetypes
from collections.abc import Callable, Iterable
from datetime import timedelta
from pathlib import Path

from flask import Flask, Response, abort, current_app, g, send_file
from flask_wtf import CSRFProtect

from testbed.sessions.keys import derived_key
from testbed.sessions.live import LiveStudy
from testbed.web.cookies import Cookies

Wsgi = Callable[..., Iterable[bytes]]

MAX_BODY_BYTES = 512_000
CONTENT_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "media-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
    "base-uri": "'none'",
}


def asset_folder(name: str) -> Path:
    """templates or static: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def live_study() -> LiveStudy:
    return current_app.extensions["live_study"]


def file_response(path: Path, kind: str | None, cache_control: str) -> Response:
    """The whole file. The gateway cuts ranges from it, and answers conditional requests."""
    response = send_file(path, kind, conditional=False, etag=False, download_name="file")
    del response.headers["Content-Disposition"]
    response.headers["Cache-Control"] = cache_control
    # nginx would otherwise copy the whole file to its disk, once for each slow viewer.
    response.headers["X-Accel-Buffering"] = "no"
    return response


def new_app(live: LiveStudy, name: str, cookie_lasts: timedelta) -> Flask:
    app = Flask(__name__, template_folder=asset_folder("templates"), static_folder=None)
    app.config.update(
        SECRET_KEY=derived_key(live.secret, f"{name} cookie"),
        # Cookies ignore ports, so two studies on one host need two names.
        SESSION_COOKIE_NAME=f"{name}_{derived_key(live.secret, 'cookie name')[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(live.study.settings.server.public_url or "").startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=cookie_lasts,
        MAX_CONTENT_LENGTH=MAX_BODY_BYTES,
        # A participant may come back to an open page hours later, through any proxy.
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.extensions["live_study"] = live
    app.session_interface = Cookies()
    CSRFProtect(app)
    app.after_request(_add_headers)
    _add_static_files(app)
    return app


def _add_static_files(app: Flask) -> None:
    folder = asset_folder("static")
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:10]
    # Python's own table. The machine's, such as Windows's registry, may call a script plain text.
    types = mimetypes.MimeTypes()

    # The address changes with the content, so browsers may keep these files for ever.
    @app.get(f"/static/{digest}/<path:filename>")
    def static(filename: str) -> Response:
        path = files.get(filename) or abort(404)
        return file_response(path, types.guess_type(filename)[0], "public, max-age=31536000")


def content_policy(more: dict[str, set[str]]) -> str:
    """The policy with further sources allowed."""
    names = {**CONTENT_POLICY, **dict.fromkeys(more)}
    allowed = {name: [CONTENT_POLICY.get(name, ""), *sorted(more.get(name, ()))] for name in names}
    return "; ".join(f"{name} {' '.join(sources).strip()}" for name, sources in allowed.items())


_OWN_CONTENT = content_policy({})


def _add_headers(response: Response) -> Response:
    headers = response.headers
    headers.add("Content-Security-Policy", g.get("content_policy", _OWN_CONTENT))
    headers.add("X-Content-Type-Options", "nosniff")
    # YouTube's player refuses to play under a stricter policy.
    headers.add("Referrer-Policy", "strict-origin-when-cross-origin")
    if "Cache-Control" not in headers:
        headers.add("Cache-Control", "no-store")
    return response
