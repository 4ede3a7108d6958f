"""Signed cookies that outlast a change of the server's clock."""

import time
from copy import deepcopy
from functools import lru_cache
from typing import Any

from flask import Flask, Request, has_request_context, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from itsdangerous import BadSignature

# A key of the WSGI environ. A request that has it gets a cookie for its own address alone.
OWN_COOKIE = "qosrec.own_cookie"
_COOKIES_HELD = 8192


class Cookies(SecureCookieSessionInterface):
    def __init__(self) -> None:
        # Checking the same signature again would take a tenth of each request's time.
        self._read = lru_cache(_COOKIES_HELD)(self._verified)

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession:
        """Flask's own refuses a cookie that seems to have been signed in the future."""
        try:
            content, expires_at = self._read(app, request.cookies[self.get_cookie_name(app)])
        except (KeyError, BadSignature):
            return SecureCookieSession()
        return SecureCookieSession(deepcopy(content) if time.time() <= expires_at else None)

    def get_cookie_name(self, app: Flask) -> str:
        return super().get_cookie_name(app) + ("_own" if _has_own_cookie() else "")

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root if _has_own_cookie() else super().get_cookie_path(app)

    def _verified(self, app: Flask, cookie: str) -> tuple[dict[str, Any], float]:
        serializer = self.get_signing_serializer(app)
        assert serializer
        content, signed_at = serializer.loads(cookie, return_timestamp=True)
        return content, (signed_at + app.permanent_session_lifetime).timestamp()


def _has_own_cookie() -> bool:
    return has_request_context() and OWN_COOKIE in request.environ
