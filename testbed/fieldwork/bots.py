"""Bots that play whole sessions over HTTP, with the requests that a browser makes."""

import asyncio
import html
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

import aiohttp

from analysis.dataset.schema import RATINGS
from testbed.connections import allow_many_connections
from testbed.errors import StudyError

TIMEOUT = aiohttp.ClientTimeout(total=30)
# About as many as a page asks for before anyone presses Play.
PIECES_FETCHED = 12
_FORM = re.compile(r'<form [^>]*action="([^"]*)"')
_TOKEN = re.compile(r'name="csrf_token" value="([^"]*)"')
_PLAYER = re.compile(r"data-player='([^']*)'")
_VIDEO = re.compile(r'name="video" value="(\d+)"')
_CHOICE = re.compile(r'<input type="(?:radio|checkbox)" name="([^"]*)" value="([^"]*)"')
_TEXT = re.compile(r'<textarea name="([^"]*)"')
_ASSET = re.compile(r'<(?:link|script|img) [^>]*(?:href|src)="(/[^/"][^"]*)"')
_IMPORT = re.compile(r'^import .* from "([^"]+)"|url\(([^)]+)\)', re.MULTILINE)


@dataclass(frozen=True)
class BotPlan:
    """`view_s` is the time spent on each video. `assets` fetches styles, scripts and media too.

    A server that is away for longer than `patience_s` ends the run.
    """

    url: str
    key: str
    participants: int
    concurrency: int = 8
    view_s: float = 0.0
    assets: bool = True
    patience_s: float = 30.0
    seed: int = 0


@dataclass
class BotRun:
    """`acknowledged` holds the ratings that the server has confirmed, by session id and view."""

    completed: int = 0
    views: int = 0
    retries: int = 0
    seconds: float = 0.0
    requests: Counter[str] = field(default_factory=Counter)
    latencies_s: list[float] = field(default_factory=list)
    acknowledged: dict[str, dict[str, int]] = field(default_factory=dict)


def run_bots(
    plan: BotPlan,
    progress: Callable[[int, int], None] = lambda done, total: None,
    record: BotRun | None = None,
) -> BotRun:
    """Pass a `record` to follow the run from another thread."""
    run, waiting = record or BotRun(), iter(range(plan.participants))

    async def take_turns() -> None:
        for number in waiting:
            async with aiohttp.ClientSession(
                cookie_jar=aiohttp.DummyCookieJar(), timeout=TIMEOUT
            ) as http:
                await _Bot(plan, run, http, random.Random(f"{plan.seed} {number}")).take_part()
            run.completed += 1
            progress(run.completed, plan.participants)

    async def run_all() -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(plan.concurrency, plan.participants)):
                group.create_task(take_turns())

    allow_many_connections()
    start = time.perf_counter()
    try:
        asyncio.run(run_all())
    except* StudyError as errors:
        raise errors.exceptions[0] from None
    run.seconds = time.perf_counter() - start
    return run


class _Bot:
    def __init__(
        self, plan: BotPlan, run: BotRun, http: aiohttp.ClientSession, rng: random.Random
    ) -> None:
        self.plan, self.run, self.http, self.rng = plan, run, http, rng
        self.headers: dict[str, str] = {}
        self.fetched: set[str] = set()

    async def take_part(self) -> None:
        await asyncio.sleep(self.rng.uniform(0, self.plan.view_s))
        address = f"{self.plan.url.rstrip('/')}/?bot={self.plan.key}"
        while True:
            page, _ = await self._send("page", address)
            if self.plan.assets:
                await self._fetch_assets(address, _ASSET.findall(page))
            if 'id="code"' in page:
                return
            form, token = _FORM.search(page), _TOKEN.search(page)
            if not form or not token:
                raise StudyError(f"{self.plan.url} is not a qosrec study.")
            action = urljoin(address, html.unescape(form[1]))
            self.headers["X-CSRFToken"] = token[1]
            fields = {"csrf_token": token[1]}
            if videos := _VIDEO.findall(page):
                fields["video"] = self.rng.choice(videos)
            if player := _PLAYER.search(page):
                onward = await self._watch(action, json.loads(player[1]), fields)
            else:
                _, onward = await self._send("form", action, fields | self._answers(page))
            address = urljoin(address, onward)

    def _answers(self, page: str) -> dict[str, str]:
        choices = _CHOICE.findall(page)
        self.rng.shuffle(choices)
        answers = {**dict(choices), **dict.fromkeys(_TEXT.findall(page), "A bot wrote this.")}
        return {html.unescape(name): html.unescape(value) for name, value in answers.items()}

    async def _watch(self, action: str, player: dict[str, Any], fields: dict[str, str]) -> str:
        sibling = action.removesuffix("submit")
        if self.plan.assets and player["tracks"]:
            await self._fetch_first_pieces(action, player["tracks"])
        elif self.plan.assets and player["source"].startswith("/"):
            await self._send("media", urljoin(action, player["source"]), Range="bytes=0-")
        plan = player["plan"]
        if player["duration_s"] is None:
            plan = json.loads((await self._send("plan", f"{sibling}plan", {"duration_s": "30"}))[0])
        stalls = plan["stalls"][:3]
        interest, qos = self.rng.randint(2, 5), self.rng.randint(1, 2) + (0 if stalls else 3)
        stars = (interest, qos, self.rng.randint(2, 5), min(interest, qos))
        ratings = dict(zip(RATINGS, stars, strict=True))
        played = [
            {"type": "play", "position_s": 0},
            {
                "type": "startup",
                "duration_ms": plan["startup_ms"],
                "planned_ms": plan["startup_ms"],
            },
            *(
                {"type": "stall", "position_s": at_s, "planned_position_s": at_s}
                | {"duration_ms": length_ms, "planned_ms": length_ms}
                for at_s, length_ms in stalls
            ),
        ]
        page, count = player["page"], 0
        for names, earlier in ((RATINGS[:2], played), (RATINGS[2:], [])):
            await asyncio.sleep(self.plan.view_s / 3)
            given = [{"type": "rating", "detail": name, "stars": ratings[name]} for name in names]
            batch = [
                {"page": page, "number": number, "time_ms": 1000 * number, **event}
                for number, event in enumerate(earlier + given, count)
            ]
            count += len(batch)
            await self._send("events", f"{sibling}events", json.dumps(batch))
            self.run.acknowledged.setdefault(player["key"], {}).update(
                {n: ratings[n] for n in names}
            )
        await asyncio.sleep(self.plan.view_s / 3)
        _, onward = await self._send("submit", action, fields | ratings)
        self.run.views += 1
        return onward

    async def _fetch_first_pieces(self, page: str, tracks: dict[str, Any]) -> None:
        for track in tracks.values():
            for piece in track["pieces"][:PIECES_FETCHED]:
                (first, end), url = piece["bytes"], track["files"][piece["file"]]["url"]
                await self._send("media", urljoin(page, url), Range=f"bytes={first}-{end - 1}")

    async def _fetch_assets(self, page: str, names: list[str]) -> None:
        for address in (urljoin(page, html.unescape(name)) for name in names):
            if address not in self.fetched:
                self.fetched.add(address)
                text, _ = await self._send("asset", address)
                if address.endswith((".js", ".css")):
                    await self._fetch_assets(address, [a or b for a, b in _IMPORT.findall(text)])

    async def _send(
        self, kind: str, address: str, body: Any = None, **headers: str
    ) -> tuple[str, str]:
        """The answer's text and where it redirects. Like the page, a bot tries again."""
        deadline = time.monotonic() + (self.plan.patience_s if self.run.requests else 0)
        while True:
            start = time.perf_counter()
            try:
                async with self.http.request(
                    "GET" if body is None else "POST",
                    address,
                    data=body,
                    headers=self.headers | headers,
                    allow_redirects=False,
                ) as response:
                    content = await response.read()
                problem = f"status {response.status}"
                if response.status < 500:
                    break
            except (aiohttp.ClientError, TimeoutError) as error:
                problem = str(error) or "no answer in time"
            if time.monotonic() >= deadline:
                raise StudyError(f"The study at {self.plan.url} does not answer: {problem}")
            self.run.retries += 1
            await asyncio.sleep(self.rng.uniform(0.1, 0.4))
        if response.status >= 400:
            hint = " Is it serving this study?" if "bot=" in address else ""
            raise StudyError(f"{address.partition('?')[0]} answered a bot with {problem}.{hint}")
        if cookie := response.headers.get("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        self.run.requests[kind] += 1
        self.run.latencies_s.append(time.perf_counter() - start)
        text = content.decode(errors="replace") if kind != "media" else ""
        return text, response.headers.get("Location", "")
