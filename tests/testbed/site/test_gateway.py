"""What lies between a socket and an app, with its time limits shortened."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
from flask import Flask, request, send_file

from testbed import connections, gateway
from tests.slow_clients import slow_connection

LARGEST = 1000
POST = "POST /echo HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"


@contextmanager
def serving(file=None):
    app, stop = Flask(__name__), threading.Event()
    app.config["MAX_CONTENT_LENGTH"] = LARGEST
    app.post("/echo", endpoint="echo")(lambda: request.get_data())
    app.get("/file", endpoint="file")(lambda: send_file(file, conditional=False))

    async def work():
        async with gateway.answering(app, listener, threads=1):
            await asyncio.to_thread(stop.wait)

    with connections.listen("127.0.0.1", 0) as listener:
        server = threading.Thread(target=asyncio.run, args=[work()])
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stop.set()
            server.join()


def status(url, sent):
    with slow_connection(url, sent) as connection:
        return connection.recv(12)[9:]


def test_a_body_may_reach_the_limit_and_a_longer_one_is_refused_unread():
    with serving() as url:
        assert status(url, POST.format(LARGEST) + "a" * LARGEST) == b"200"
        assert status(url, POST.format(LARGEST + 1)) == b"413"


@pytest.mark.parametrize(
    ("sent", "answer"), [("", b""), ("GET / HTTP/1.1\r\nHo", b""), (POST.format(9) + "a", b"408")]
)
def test_a_request_that_never_comes_whole_is_given_up_quietly(monkeypatch, caplog, sent, answer):
    monkeypatch.setattr(gateway, "IDLE_S", 0.2)
    monkeypatch.setattr(gateway, "UPLOAD_S", 0.2)
    with serving() as url:
        assert status(url, sent) == answer
    assert caplog.text == ""


def test_a_download_that_nobody_reads_is_dropped(monkeypatch, tmp_path, caplog):
    def is_sending():
        return str(file) in [opened.path for opened in psutil.Process().open_files()]

    monkeypatch.setattr(connections, "UNREAD_S", 1)
    file = tmp_path / "large"
    file.write_bytes(bytes(20_000_000))
    get = "GET /file HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with serving(file) as url, slow_connection(url, get) as viewer:
        viewer.recv(1)
        assert is_sending()
        deadline = time.monotonic() + 30
        while is_sending() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert not is_sending()
    assert caplog.text == ""


def test_a_client_that_hangs_up_while_it_is_accepted_costs_nobody_else(monkeypatch):
    accept, errors = socket.socket.accept, [OSError(22, "The network name is no longer available")]

    def as_on_windows(listener):
        if errors:
            raise errors.pop()
        return accept(listener)

    monkeypatch.setattr(socket.socket, "accept", as_on_windows)
    with serving() as url:
        assert status(url, POST.format(0)) == b"200"
    assert not errors
