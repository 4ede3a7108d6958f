"""An event loop in front of a Flask app, so that no slow client ever holds a thread.

aiohttp reads each request whole and writes each answer, at the client's pace. A thread runs only
the app. Where the app answers with a file, aiohttp sends it, and deals with ranges and ETags.
"""

import asyncio
import errno
import io
import logging
import socket
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote_to_bytes

from aiohttp import web
from aiohttp.http import HttpProcessingError
from flask import Flask
from werkzeug.wsgi import ClosingIterator, FileWrapper

from testbed.connections import accept_for_ever

IDLE_S = 20
UPLOAD_S = 120
GRACE_S = 1
_CLIENT_IS_GONE = (errno.ETIMEDOUT, errno.EHOSTUNREACH, errno.ENETUNREACH)

_log = logging.getLogger(__name__)


@asynccontextmanager
async def answering(app: Flask, listener: socket.socket, threads: int) -> AsyncIterator[None]:
    """Answer requests for as long as the block lasts."""
    loop, largest = asyncio.get_running_loop(), app.config["MAX_CONTENT_LENGTH"]
    pool = ThreadPoolExecutor(threads)

    async def handle(request: web.Request) -> web.StreamResponse:
        # The app refuses a body that is too long by its length alone, in its own words.
        body, length = b"", request.content_length or 0
        if request.body_exists and length <= largest:
            try:
                async with asyncio.timeout(UPLOAD_S):
                    body = await request.read()
                length = len(body)
            except web.HTTPRequestEntityTooLarge:
                length = largest + 1
            except TimeoutError:
                raise web.HTTPRequestTimeout from None
        return await loop.run_in_executor(pool, _ask, app, _environ(request, body, length))

    front = web.Application(client_max_size=largest)
    front.router.add_route("*", "/{path:(?s:.*)}", handle)
    runner = web.AppRunner(
        front,
        access_log=None,
        logger=_log,
        auto_decompress=False,
        keepalive_timeout=IDLE_S,
        shutdown_timeout=GRACE_S,
    )
    await runner.setup()
    assert runner.server
    with pool:
        accepting = asyncio.create_task(accept_for_ever(listener, runner.server))
        try:
            yield
        finally:
            accepting.cancel()
            await runner.cleanup()


def _environ(request: web.Request, body: bytes, length: int) -> dict[str, Any]:
    """The request as WSGI (PEP 3333) describes it."""
    path, _, query = request.rel_url.raw_path_qs.encode(errors="surrogateescape").partition(b"?")
    environ: dict[str, Any] = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(path).decode("latin-1"),
        "QUERY_STRING": query.decode("latin-1"),
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(length),
        "REMOTE_ADDR": request.remote or "",
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
        "wsgi.file_wrapper": FileWrapper,
    }
    for name, value in request.raw_headers:
        # With an underscore, a client's header could pass for a proxy's.
        if b"_" not in name:
            key, text = f"HTTP_{name.decode().upper().replace('-', '_')}", value.decode("latin-1")
            environ[key] = f"{environ[key]},{text}" if key in environ else text
    # The body has been put together already.
    environ.pop("HTTP_TRANSFER_ENCODING", None)
    return environ


def _ask(app: Flask, environ: dict[str, Any]) -> web.StreamResponse:
    head: dict[str, Any] = {}

    def start_response(status: str, headers: list[tuple[str, str]], _: Any = None) -> Any:
        head.update(status=int(status[:3]), headers=[*headers, ("Server", "qosrec")])

    content = app(environ, start_response)
    chunks = ClosingIterator(content)
    try:
        if isinstance(content, FileWrapper):
            response = web.FileResponse(content.file.name, **head)
            # It is the whole file's, which would be wrong for a range or a refusal.
            response.content_length = None
            return response
        return web.Response(body=b"".join(chunks), **head)
    finally:
        chunks.close()


def _without_client(record: logging.LogRecord) -> bool:
    """aiohttp's messages name the client, and a client's own mishaps are no news."""
    record.msg, record.args = "A request failed.", ()
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, OSError):
        return not (isinstance(error, ConnectionError) or error.errno in _CLIENT_IS_GONE)
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


_log.addFilter(_without_client)
