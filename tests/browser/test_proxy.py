"""The site under a sub-path, behind a real proxy that speaks TLS."""

import asyncio
import re
import ssl
import subprocess
import threading
from contextlib import contextmanager

import aiohttp
import pytest
from aiohttp import web
from playwright.sync_api import expect

from tests.browser import acting
from tests.processes import free_port
from tests.studies import exported, served, write_study

PREFIX = "/lab/study1"


@pytest.fixture
def browser_context_args(browser_context_args):
    return {**browser_context_args, "ignore_https_errors": True}


@contextmanager
def tls_proxy(folder, port, upstream, strips_prefix):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    async def forward(request):
        path = request.path_qs.removeprefix(PREFIX) if strips_prefix else request.path_qs
        headers = {**request.headers, "Host": "backend", "X-Forwarded-Proto": "https"}
        body = await request.read()
        async with aiohttp.request(
            request.method, upstream + path, headers=headers, data=body, allow_redirects=False
        ) as answer:
            return web.Response(
                status=answer.status, headers=answer.headers, body=await answer.read()
            )

    app, loop = web.Application(), asyncio.new_event_loop()
    app.router.add_route("*", PREFIX + "/{rest:.*}", forward)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def run(step):
        asyncio.run_coroutine_threadsafe(step, loop).result()

    run(runner.setup())
    run(web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start())
    yield
    run(runner.cleanup())
    loop.call_soon_threadsafe(loop.stop)


@pytest.mark.parametrize("strips_prefix", [True, False])
def test_links_media_cookies_and_events_work_under_a_sub_path(
    page, tmp_path, clip, qosrec, strips_prefix
):
    port, failed = free_port(), []
    public = f"https://127.0.0.1:{port}{PREFIX}/"
    study = write_study(tmp_path, clip=clip, session={"views": 1}, server={"public_url": public})
    qosrec("password", study, "--password", "a long enough phrase")
    page.on("response", lambda response: response.status >= 400 and failed.append(response.url))
    with served(study) as (upstream, _), tls_proxy(tmp_path, port, upstream, strips_prefix):
        acting.reach_first_video(page, public)
        page.locator("#play").click()
        acting.expect_state(page, "playing")
        acting.go_on(page, 1)
        expect(page.locator("#code")).not_to_be_empty()
        page.goto(f"{public}dashboard/")
        page.get_by_label("Password").fill("a long enough phrase")
        page.get_by_role("button").click()
        expect(page.get_by_role("link", name="bfs")).to_have_attribute(
            "href", re.compile(rf"^{PREFIX}/\?preview=")
        )
    assert failed == []
    assert {(c["path"], c["secure"]) for c in page.context.cookies()} == {(PREFIX, True)}
    assert exported(study).events.filter(type="rating").height == 4
