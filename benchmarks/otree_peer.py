"""oTree as a peer: installed apart, on its production server and default database."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.figures import ROOT
from tests.processes import free_port, running, wait_for_page

ENVIRONMENT = ROOT / ".venv-otree"
RELEASE = "otree==6.0.15"
PAGES = 5
SETTINGS = """\
SESSION_CONFIGS = [dict(name="rate", app_sequence=["rate"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, USE_POINTS = "en", "USD", False
ADMIN_USERNAME, SECRET_KEY = "admin", "only a benchmark"
"""
APP = f"""\
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "rate", None, {PAGES}

class Subsession(BaseSubsession):
    pass

class Group(BaseGroup):
    pass

def stars():
    return models.IntegerField(choices=[1, 2, 3, 4, 5], widget=widgets.RadioSelectHorizontal)

class Player(BasePlayer):
    interest, qos, qor, qoe = stars(), stars(), stars(), stars()

class Rate(Page):
    form_model, form_fields = "player", ["interest", "qos", "qor", "qoe"]

page_sequence = [Rate]
"""
PAGE = """\
{{ block title }}Rate{{ endblock }}
{{ block content }}{{ formfields }}{{ next_button }}{{ endblock }}
"""


def rated_views_per_s(participants: int, clients: int) -> float:
    """A view is the page and its submission. Making the session beforehand is not timed."""
    if not (ENVIRONMENT / "bin" / "otree").exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin" / "pip", "install", "-q", RELEASE], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        project, port = Path(scratch), free_port()
        for name in ("rate", "_static"):
            (project / name).mkdir()
        for name, text in (
            ("settings.py", SETTINGS),
            ("rate/__init__.py", APP),
            ("rate/Rate.html", PAGE),
        ):
            (project / name).write_text(text)
        variables = {"OTREE_PRODUCTION": "1", "PATH": f"{ENVIRONMENT / 'bin'}:{os.environ['PATH']}"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ["otree", "prodserver", f"127.0.0.1:{port}"]
        with running(command, cwd=project, env=os.environ | variables, **quiet) as server:
            wait_for_page(f"http://127.0.0.1:{port}/demo", server)
            return asyncio.run(_drive(f"http://127.0.0.1:{port}", participants, clients))


async def _drive(url: str, participants: int, clients: int) -> float:
    async with aiohttp.ClientSession(url, raise_for_status=True) as http:
        order = {"session_config_name": "rate", "num_participants": participants}
        code = (await (await http.post("/api/sessions", json=order)).json(content_type=None))[
            "code"
        ]
        session = await (await http.get(f"/api/sessions/{code}", json={})).json(content_type=None)
        waiting = iter(session["participants"])

        async def take_turns() -> None:
            for person in waiting:
                page = await http.get(f"/InitializeParticipant/{person['code']}")
                for _ in range(PAGES):
                    assert "interest" in await page.text()
                    page = await http.post(
                        page.url.path, data={"interest": 4, "qos": 2, "qor": 5, "qoe": 3}
                    )
                await page.read()
                assert "OutOfRange" in page.url.path

        start = time.perf_counter()
        await asyncio.gather(*(take_turns() for _ in range(clients)))
        return participants * PAGES / (time.perf_counter() - start)
