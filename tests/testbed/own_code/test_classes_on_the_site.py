import html
import os
import re
import signal
import threading
import time
import urllib.parse
import urllib.request
from collections import Counter
from contextlib import ExitStack

import polars as pl
import psutil
import pytest

from testbed.sessions.classes import asking
from tests.load import load, wait_for_views
from tests.own_code import BANDIT, HISTORY, add_examples, custom
from tests.processes import free_port
from tests.researchers import Researcher, write_guarded_study
from tests.studies import Participant, app_of, exported, key_for, served, write_study

# What it does depends on the video that the session starts on.
UNRULY = """
import os, signal, time
from pathlib import Path

class Unruly:
    def recommend(self, video, context):
        if video == "v1":
            raise ValueError("<b>no</b>\\0")
        while video == "v2":
            try:
                time.sleep(9)
            except Exception:
                pass
        if video == "v3":
            os._exit(7)
        if video == "v4":
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            time.sleep(600)
        return [("v30", 2.5, 0.25)]
"""
COUNTER = """
class Counter:
    views = 0

    def recommend(self, video, context):
        return [("v30", self.views)]

    def learn(self, view):
        self.views += 1
        assert view.qor != 1
"""


def starting_on(app, video, link="/"):
    return Participant(app, link).send(agree="yes").send().send(video=video)


def write_counter(folder, **settings):
    write_study(folder, arms={"a": custom("mine.py:Counter")}, **settings)
    (folder / "mine.py").write_text(COUNTER)
    return folder


def test_the_history_policy_follows_a_participant(tmp_path):
    with app_of(write_study(add_examples(tmp_path), arms={"mine": HISTORY})) as app:
        smooth, stalled = starting_on(app, 0), starting_on(app, 1)
        assert smooth.rate(video=2, interest=1).offered == [3, 4, 5, 6, 7]
        assert stalled.rate(video=2, interest=1).offered == [4, 6, 8, 10, 3]
    assert exported(tmp_path).views["fallback"].count() == 0


def test_a_class_that_fails_gives_the_baseline_and_the_data_says_so(tmp_path, qosrec):
    write_guarded_study(tmp_path, arms={"mine": custom("mine.py:Unruly", time_limit_s=0.5)})
    (tmp_path / "mine.py").write_text(UNRULY)
    with app_of(tmp_path) as app:
        process = app.extensions["live_study"].class_process(
            app.extensions["live_study"].current.id, "mine"
        )
        for video in (1, 2, 3, 4):
            process.wait_until_ready(60)
            assert starting_on(app, video).offered == list(range(video + 1, video + 6))
        # The last has ignored its interruption, and is replaced once it counts as hung.
        deadline = time.monotonic() + 60
        while (person := starting_on(app, 0)).offered[0] != 30:
            assert time.monotonic() < deadline
        assert person.finish().code
        page = Researcher(app).sees()
    assert "in 2 participant views, flagged as error" in page
    assert "mine.py, line 8: ValueError: &lt;b&gt;no" in page
    assert "flagged as overrun" in page
    data = exported(tmp_path)
    assert data.views["fallback"].head(4).to_list() == ["error", "overrun", "error", "overrun"]
    assert data.views["fallback"].tail(5).count() == 0
    assert data.recommendations.drop_nulls("score").select("score", "probability").rows() == [
        (2.5, 0.25)
    ]
    qosrec("analyze", tmp_path, "--out", tmp_path / "report")
    assert "because the policy failed" in (tmp_path / "report" / "report.html").read_text()


def test_a_slow_class_holds_up_no_other_participant(tmp_path):
    arms = {"slow": custom("mine.py:Slow"), "plain": {}}
    write_study(tmp_path, arms=arms)
    asked, released = tmp_path / "asked", tmp_path / "released"
    (tmp_path / "mine.py").write_text(
        f"""import os, time
class Slow:
    def recommend(self, video, context):
        os.mkdir({str(asked)!r})
        while not os.path.exists({str(released)!r}):
            time.sleep(0.01)
        return []
"""
    )
    with app_of(tmp_path) as app:
        link = f"/?preview={key_for(tmp_path, 'preview')}&arm="
        (waiting := threading.Thread(target=starting_on, args=(app, 0, link + "slow"))).start()
        while waiting.is_alive() and not asked.exists():
            time.sleep(0.01)
        assert Participant(app, link + "plain").start().finish().code
        released.touch()
        waiting.join()
    assert exported(tmp_path, include_test=True).views["fallback"].count() == 0


def test_a_slate_that_a_crash_left_unasked_is_made_before_it_is_shown(tmp_path, monkeypatch):
    with app_of(write_counter(tmp_path)) as app:
        person = Participant(app).send(agree="yes").send()
        with monkeypatch.context() as crash:
            crash.setattr(asking, "_ask", lambda *_: None)
            person.post(video=0)
        assert exported(tmp_path).views["fallback"].to_list() == ["unasked"]
        assert person.open().offered[0] == 30
    assert exported(tmp_path).views["fallback"].to_list() == [None]


def test_a_class_that_cannot_be_started_gives_the_baseline(tmp_path, monkeypatch):
    with app_of(write_counter(tmp_path)) as app:
        with monkeypatch.context() as broken:
            broken.setattr("tempfile.tempdir", str(tmp_path / "missing"))
            person = starting_on(app, 0)
        assert (person.offered[0], person.rate().offered[0]) == (1, 30)
    assert exported(tmp_path).views["fallback"].to_list() == ["error", None]


def test_a_learner_hears_participants_once_and_forgets_those_who_withdraw(
    tmp_path, server_settings
):
    def heard():
        starting_on(app, 0)
        return exported(tmp_path).recommendations["score"].drop_nulls()[-1]

    with app_of(write_counter(tmp_path, server=server_settings)) as app:
        leaver, stayer = starting_on(app, 0).finish(), starting_on(app, 1)
        first_view = stayer.action
        stayer.rate().send(first_view, interest=1, qos=1, qor=2, qoe=1, video=30)
        starting_on(app, 0, f"/?preview={key_for(tmp_path, 'preview')}").finish()
        assert heard() == 6
        leaver.open("/withdraw").send()
        assert heard() == 1
        assert stayer.rate(qor=1).offered[0] != 30
        assert heard() == 2


def test_the_bandit_ends_as_its_stored_feedback_implies(tmp_path, server_settings):
    """Under load on two workers, while a worker, a class's process and then all are killed."""
    write_study(
        add_examples(tmp_path), arms={"bandit": BANDIT}, server=server_settings | {"workers": 2}
    )
    port = free_port()
    with ExitStack() as servers:
        _, server = servers.enter_context(served(tmp_path, port))
        with load(tmp_path, port, concurrency=6) as run:
            wait_for_views(run, 60)
            worker, other = psutil.Process(server.pid).children()
            orphans = worker.children()
            worker.kill()
            max(other.children(), key=lambda child: child.memory_info().rss).kill()
            wait_for_views(run, 60)
            psutil.wait_procs(orphans, timeout=10)
            assert all(not p.is_running() or p.status() == "zombie" for p in orphans)
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()
            url, _ = servers.enter_context(served(tmp_path, port))
            wait_for_views(run, 60)
        # Requests may still have been under way when the bots stopped.
        finished, before = None, exported(tmp_path, include_test=True)
        while finished != (finished := before.views["closed_at"].count()):
            time.sleep(0.3)
            before = exported(tmp_path, include_test=True)
        for number in range(12):
            open_a_first_view(url, key_for(tmp_path, "bot"), number % 6)

    finished = before.views.drop_nulls("closed_at")
    ratings, stars = Counter(finished["video_id"]), Counter()
    for video, qos in finished.select("video_id", "qos").rows():
        stars[video] += qos
    is_probe = ~pl.col("session_id").is_in(before.sessions["session_id"].to_list())
    probes = exported(tmp_path, include_test=True).recommendations.filter(is_probe)
    implied = [(3 + stars[video]) / (1 + ratings[video]) for video in probes["video_id"]]
    assert probes["score"].to_list() == pytest.approx(implied)
    assert (len(implied), finished.height > 150, len(set(implied)) > 3) == (60, True, True)


def open_a_first_view(url, key, video):
    """Each request has a connection of its own, so both workers answer some."""
    opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
    page = opener.open(f"{url}/?bot={key}").read().decode()
    for fields in ({"agree": "yes"}, {}, {"video": video}):
        action = html.unescape(re.search(r'<form [^>]*action="([^"]*)"', page)[1])
        token = re.search(r'name="csrf_token" value="([^"]*)"', page)[1]
        form = urllib.parse.urlencode({"csrf_token": token, **fields}).encode()
        page = opener.open(url + action, form).read().decode()
