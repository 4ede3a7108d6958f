"""The real server over real sockets, on its usual path and on the one that Windows takes."""

import http.client
import os
import re
import resource
import signal
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode

import psutil
import pytest

from testbed.connections import allow_many_connections
from tests.processes import QOSREC, ROOT, free_port, running, wait_for_page
from tests.slow_clients import slow_connection, slow_download, watching, write_large_clip
from tests.studies import write_study

# Windows's registry often calls scripts and styles plain text.
AS_ON_WINDOWS = """
import mimetypes, types, testbed.wsgi
from testbed.cli.main import main
testbed.wsgi.sys = types.SimpleNamespace(platform="win32")
for suffix in (".js", ".css", ".svg"):
    mimetypes.add_type("text/plain", suffix)
main()
"""
COMMANDS = {"unix": QOSREC, "windows": [sys.executable, "-c", AS_ON_WINDOWS]}


@contextmanager
def site_on(system, folder, clip):
    folder.mkdir()
    video, log, port = folder / "large.mp4", folder / "log", free_port()
    write_large_clip(video, clip, megabytes=16)
    server = {"workers": 1, "proxies": 1, "entries_per_minute": 1}
    cookie, source = watching(write_study(folder, videos=10, clip=video, server=server))
    command, url = [*COMMANDS[system], "serve", folder, "--port", port], f"http://127.0.0.1:{port}"

    def ask(path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("POST" if body else "GET", path, body, {"Cookie": cookie} | headers)
            answer = connection.getresponse()
            answer.body = answer.read()
            return answer

    with log.open("w") as errors, running(command, cwd=ROOT, stderr=errors) as process:
        wait_for_page(f"{url}/healthz", process)
        yield SimpleNamespace(
            url=url, cookie=cookie, source=source, video=video, log=log, ask=ask, process=process
        )


@pytest.fixture(scope="module", params=COMMANDS)
def site(request, tmp_path_factory, clip):
    with site_on(request.param, tmp_path_factory.mktemp("site") / "study", clip) as served:
        yield served


def consent(site, **headers):
    page = site.ask("/", Cookie="")
    token = re.search(rb'name="csrf_token" value="([^"]*)"', page.body)[1]
    return site.ask(
        "/",
        urlencode({"csrf_token": token, "agree": "yes"}),
        Cookie=page.headers["Set-Cookie"].partition(";")[0],
        Content_Type="application/x-www-form-urlencoded",
        **headers,
    )


def test_pages_answer_while_500_viewers_hold_their_downloads(site):
    allow_many_connections()
    with ExitStack() as held:
        for byte_range in ["0-", "0-15999999"] * 250:
            viewer = slow_download(site.url, site.cookie, site.source, byte_range)
            assert held.enter_context(viewer).recv(12) == b"HTTP/1.1 206"
        assert b"data-player" in site.ask("/session").body
    assert site.ask("/healthz").status == 200
    assert "Traceback" not in site.log.read_text()


def test_pages_answer_beside_idle_connections_and_slow_uploads(site):
    upload = (
        "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
        "Content-Type: application/x-www-form-urlencoded\r\n\r\nagree="
    )
    with ExitStack() as held:
        for sent in ["", "GET / HTTP/1.1\r\nHo", upload] * 60:
            held.enter_context(slow_connection(site.url, sent))
        assert b"data-player" in site.ask("/session").body


def test_a_video_comes_in_the_ranges_asked_for_and_only_to_a_participant(site):
    content = site.video.read_bytes()
    end = len(content) - 1
    for asked, first, last in (("0-1", 0, 1), ("500-", 500, end), ("-9", end - 8, end)):
        answer = site.ask(site.source, Range=f"bytes={asked}")
        assert (answer.status, answer.body) == (206, content[first : last + 1])
        assert answer.headers["Content-Range"] == f"bytes {first}-{last}/{len(content)}"
    assert answer.headers["Content-Type"] == "video/mp4"
    assert answer.headers["Cache-Control"].startswith("private")
    assert answer.headers["X-Accel-Buffering"] == "no"
    assert site.ask(site.source, If_None_Match=answer.headers["ETag"]).status == 304
    assert site.ask(site.source, Range="bytes=99999999-").status == 416
    assert site.ask(f"{site.source}999").status == 404
    assert site.ask(site.source, Cookie="").status == 403


def test_a_missing_video_is_an_outage_that_ends_when_it_is_back(site):
    copies = site.video.with_name("built") / "videos"
    away = {path: path.rename(path.with_name("away")) for path in (site.video, copies)}
    missing = site.ask(site.source)
    for path, moved in away.items():
        moved.rename(path)
    assert (missing.status, missing.headers["Cache-Control"]) == (503, "no-store")
    assert site.ask(site.source, Range="bytes=0-1").status == 206


def test_static_files_have_their_own_types_whatever_the_machine_says(site):
    folder = re.search(r"/static/\w+", site.ask("/session").body.decode())[0]
    for name, kind in (("watch.js", "javascript"), ("site.css", "css"), ("logo.svg", "svg")):
        assert kind in site.ask(f"{folder}/{name}").headers["Content-Type"]
    assert site.ask(f"{folder}/../pyproject.toml").status == 404


def test_participants_behind_a_proxy_are_told_apart(site):
    addresses = ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
    assert [consent(site, X_Forwarded_For=at).status for at in addresses] == [303] * 3
    assert consent(site, X_Forwarded_For=addresses[0]).status == 429


def test_bad_requests_are_refused_and_no_address_is_logged(site):
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    assert site.ask("/", b"a" * 600_000, **form).status == 413
    assert site.ask("/", iter([b"a" * 1000] * 600), **form).status == 413
    assert site.ask("/%ff%0a").status == 404
    with slow_connection(site.url, "GET / HTTP/1.1\r\nno colon\r\n\r\n") as garbled:
        assert b" 400 " in garbled.recv(100)
    assert not re.search(r"127\.0\.0\.1|Traceback", site.log.read_text())


@pytest.mark.parametrize("system", COMMANDS)
def test_health_follows_the_disk_and_ctrl_c_stops_the_server_quietly(system, tmp_path, clip):
    with site_on(system, tmp_path / "study", clip) as site:
        server = psutil.Process(site.process.pid)

        def limit_files_to(size):
            for process in (server, *server.children()):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit_files_to((tmp_path / "study" / "study.db-wal").stat().st_size + 100_000)
        statuses = (consent(site, X_Forwarded_For=f"192.0.2.{n}").status for n in range(100))
        assert 503 in statuses
        time.sleep(0.5)
        assert site.ask("/healthz").status == 503
        limit_files_to(resource.RLIM_INFINITY)
        time.sleep(0.5)
        assert site.ask("/healthz").status == 200

        with slow_download(site.url, site.cookie, site.source, "0-") as viewer:
            viewer.recv(1)
            os.killpg(site.process.pid, signal.SIGINT)
            assert site.process.wait(60) == 0
        assert "Traceback" not in site.log.read_text()
