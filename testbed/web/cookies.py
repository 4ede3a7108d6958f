"""Signed cookies that outlast a change of the server's clock."""

import time

from flask import Flask, Request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from itsdangerous import BadSignature


class Cookies(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession:
        """Flask's own refuses a cookie that seems to have been signed in the future."""
        serializer = self.get_signing_serializer(app)
        assert serializer
        try:
            content, signed_at = serializer.loads(
                request.cookies.get(self.get_cookie_name(app), ""), return_timestamp=True
            )
        except BadSignature:
            return SecureCookieSession()
        is_fresh = (
            time.time() - signed_at.timestamp() <= app.permanent_session_lifetime.total_seconds()
        )
        return SecureCookieSession(content if is_fresh else None)
