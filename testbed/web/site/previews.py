"""Gives each preview an address and a cookie of its own, so that it keeps its arm in its tab.

The whole site is mounted again under /preview/TAB/, and its links follow.
"""

import re
import secrets
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue

from testbed.sessions.errors import Refused
from testbed.web.base import Wsgi
from testbed.web.cookies import OWN_COOKIE

blueprint = Blueprint("previews", __name__)

_TAB = re.compile(r"/preview/[0-9a-f]{8}(?=/)")


def in_tabs(site: Wsgi) -> Wsgi:
    def mounted(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if tab := _TAB.match(environ["PATH_INFO"]):
            environ["SCRIPT_NAME"] += tab[0]
            environ["PATH_INFO"] = environ["PATH_INFO"][tab.end() :]
            environ[OWN_COOKIE] = True
        return site(environ, start_response)

    return mounted


@blueprint.before_app_request
def keep_previews_apart() -> ResponseReturnValue | None:
    if request.path != "/":
        return None
    is_preview, is_in_tab = "preview" in request.args, OWN_COOKIE in request.environ
    if is_in_tab and not is_preview:
        # Whoever is sent a preview's address must not become a participant by it.
        raise Refused("closed", 403)
    if is_preview and not is_in_tab and request.method == "GET":
        tab = f"{request.script_root}/preview/{secrets.token_hex(4)}"
        return redirect(f"{tab}/?{urlencode(request.args)}")
    return None
