"""Small studies for tests, and a helper that takes part as a browser would."""

import html
import json
import re
import socket
from contextlib import contextmanager

import tomli_w

from analysis import read_dataset
from testbed.fieldwork.export import export_study
from testbed.sessions.keys import derived_key
from testbed.sessions.live import LiveStudy
from testbed.store.database import Database
from testbed.study.building import build
from testbed.study.folder import Study
from testbed.web.app import create_app
from tests.processes import QOSREC, free_port, running, wait_for_page

STARS = {"interest": 4, "qos": 2, "qor": 5, "qoe": 3}
# `catalog build` and `catalog check` contact addresses. This port is ours, and refuses them.
_HELD = socket.socket()
_HELD.bind(("127.0.0.1", 0))
NO_HOST = f"http://127.0.0.1:{_HELD.getsockname()[1]}/clip.mp4"


def write_study(folder, videos=40, clip=None, youtube=False, duration_s=30, **settings):
    """A ring of videos, each related to the next eight. Even ones are cached, and 0 to 5 trend.

    They all play `clip`, or are embeds; otherwise they have an address where nothing answers.
    """
    folder.mkdir(parents=True, exist_ok=True)
    column, source = ("file", clip) if clip else ("url", NO_HOST)
    if youtube:
        column, source = "youtube_id", "standinclip"
    rows = [
        f"v{n},Video {n},{videos - n},{int(n < 6)},{duration_s},{source}" for n in range(videos)
    ]
    header = f"id,title,views,trending,duration_s,{column}"
    (folder / "videos.csv").write_text("\n".join([header, *rows]))
    edges = [f"v{n},v{(n + hop) % videos}" for n in range(videos) for hop in range(1, 9)]
    (folder / "related.csv").write_text("\n".join(["video,related", *edges]))
    (folder / "cached.txt").write_text("\n".join(f"v{n}" for n in range(0, videos, 2)))
    defaults = {
        "regions": ["GR"],
        "catalog": {"videos": "videos.csv", "related": "related.csv"},
        "cache": {"file": "cached.txt"},
    }
    set_settings(folder, **defaults | settings)
    return folder


def set_settings(folder, **settings):
    (folder / "study.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")


def exported(folder, **options):
    export_study(Study.open(folder), folder / "dataset", **options)
    return read_dataset(folder / "dataset")


def key_for(folder, kind):
    return derived_key(Study.open(folder).secret(), kind)


@contextmanager
def app_of(folder):
    study = Study.open(folder)
    database = Database.of(study)
    database.migrate()
    live = LiveStudy(study, build(study).version, database)
    try:
        app = create_app(live)
        app.testing = True
        yield app
    finally:
        live.stop_classes()
        database.close()


@contextmanager
def served(folder, port=None, **options):
    """The real server. Yields its address and its process."""
    port = port or free_port()
    with running([*QOSREC, "serve", folder, "--port", port], **options) as process:
        wait_for_page(f"http://127.0.0.1:{port}/healthz", process)
        yield f"http://127.0.0.1:{port}", process


class Participant:
    def __init__(self, app, link="/", **request):
        self.client, self.request, self.count = app.test_client(), request, 0
        self.open(link)

    def open(self, address="/session"):
        self.response = self.client.get(address, follow_redirects=True, **self.request)
        self.page = self.response.text
        return self

    def find(self, pattern):
        found = re.search(pattern, self.page)
        return found and html.unescape(found[1])

    action = property(lambda self: self.find(r'<form [^>]*action="([^"]*)"'))
    token = property(lambda self: self.find(r'name="csrf_token" value="([^"]*)"'))
    code = property(lambda self: self.find(r'id="code">([^<]*)'))
    step = property(lambda self: int(self.find(r'id="progress" value="(\d+)"')))
    player = property(lambda self: json.loads(self.find(r"data-player='([^']*)'")))
    offered = property(
        lambda self: [int(v) for v in re.findall(r'"video" value="(\d+)"', self.page)]
    )

    def post(self, address=None, **fields):
        """Send a form without following it."""
        data = {"csrf_token": self.token, **fields}
        return self.client.post(address or self.action, data=data, **self.request)

    def send(self, address=None, **fields):
        response = self.post(address, **fields)
        assert response.status_code == 303, response.text
        return self.open(response.location)

    def start(self):
        """From consent to the first video, in a study with one region and no questions."""
        self.send(agree="yes").send()
        return self.send(video=self.offered[0])

    def batch(self, *events):
        numbered = [
            {"page": 1, "number": number, "time_ms": number, **event}
            for number, event in enumerate(events, self.count)
        ]
        self.count += len(events)
        return json.dumps(numbered)

    def send_events(self, batch, action=None, **sender):
        """`sender` is the page's number and its clock."""
        address = (action or self.action).replace("submit", "events")
        headers = {"X-CSRFToken": self.token}
        return self.client.post(address, data=batch, query_string=sender, headers=headers)

    def rate(self, place=0, **changes):
        click = {"video": self.offered[place]} if self.offered else {}
        return self.send(**STARS | click | changes)

    def fail(self):
        error = self.batch({"type": "error", "detail": "media 4"})
        return self.send(self.action.replace("submit", "failure"), events=error)

    def finish(self):
        while "data-player" in self.page:
            self.rate()
        return self


def rating(name, stars):
    return {"type": "rating", "detail": name, "stars": stars}
