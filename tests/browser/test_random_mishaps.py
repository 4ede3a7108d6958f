"""Random sequences of mishaps on every player, against an independent record of what was played.

QOSREC_MISHAP_SEEDS=20 tries more sequences than the usual two.
"""

import json
import os
import random
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import acting
from tests.nginx import nginx
from tests.processes import free_port
from tests.studies import STARS, exported, served
from tests.videos import write_video

EVERY_S, STALL_MS, VIEWS = 1.25, 700, 2
MISHAPS = ["reload", "second_tab", "offline", "restart", "seek", "speed", "hide", "leave_mid_stall"]


@pytest.fixture
def length_s(seed):
    """Every mishap strikes the longer video part-way. The shorter one ends among them."""
    return 6 if seed % 2 else 30


@pytest.fixture
def clip(tmp_path_factory, length_s):
    path = tmp_path_factory.mktemp("media") / "clip.mp4"
    return write_video(path, sound="aac", seconds=length_s)


class Unlucky:
    """A participant. Each mishap is a method, and `stars` holds every star given, by step."""

    def __init__(self, page, url, start_server, rng):
        self.page, self.url, self.start_server, self.rng = page, url, start_server, rng
        self.server, self.step, self.stars = start_server(), 1, []

    def watch_a_little(self):
        expect(self.page.locator(".player")).not_to_have_attribute("data-state", "loading")
        if self.page.locator(".player").get_attribute("data-state") == "paused":
            self.page.locator("#play").click()
        self.page.wait_for_timeout(self.rng.uniform(100, 1200))

    def give_a_star(self, name=None):
        name = name or self.rng.choice(list(STARS))
        stars = self.rng.choice([n for n in range(1, 6) if n != self.latest(self.step).get(name)])
        acting.give_stars(self.page, {name: stars})
        self.stars.append((self.step, name, stars))

    def latest(self, step):
        return {name: stars for at, name, stars in self.stars if at == step}

    def go_on(self):
        for name in STARS:
            if name not in self.latest(self.step):
                self.give_a_star(name)
        with self.page.expect_navigation():
            self.page.locator(".slate button").first.click()
        self.step += 1

    def reload(self):
        acting.reload(self.page)

    def second_tab(self):
        first, self.page = self.page, self.page.context.new_page()
        self.page.goto(self.url)
        expect(first.get_by_text("open in another tab")).to_be_visible()
        if self.rng.random() < 0.5:
            with first.expect_navigation():
                first.get_by_role("link", name="Continue here").click()
            self.page = first

    def offline(self):
        self.page.context.set_offline(True)
        self.give_a_star()
        self.watch_a_little()
        self.page.context.set_offline(False)

    def restart(self):
        self.server.close()
        self.give_a_star()
        self.page.wait_for_timeout(self.rng.uniform(100, 1200))
        # The video would otherwise end while the server starts.
        acting.set_hidden(self.page, True)
        self.server = self.start_server()
        acting.set_hidden(self.page, False)

    def seek(self):
        at_s = acting.position(self.page) or 0
        acting.seek(self.page, max(at_s + self.rng.choice([-1, 1]) * self.rng.uniform(2.5, 35), 0))

    def speed(self):
        acting.set_speed(self.page, self.rng.choice([0.5, 2, 4]))

    def hide(self):
        acting.set_hidden(self.page, True)
        self.page.wait_for_timeout(self.rng.uniform(100, 1200))
        acting.set_hidden(self.page, False)

    def leave_mid_stall(self):
        self.page.wait_for_function(
            "() => ['waiting', 'ended'].includes(document.querySelector('.player').dataset.state)"
        )
        self.page.goto("about:blank")
        self.page = self.page.context.new_page()
        self.page.goto(self.url)


def played_s(page, step):
    """How far the witness saw the content played from its start, with nothing skipped."""
    records = page.evaluate(
        "Object.entries(localStorage).filter(([key]) => key.startsWith('witness'))"
    )
    seen = [json.loads(text) for _, text in records]
    reached_s = 0
    for start_s, end_s in sorted(s for r in seen if r["step"] == step for s in r["played"]):
        if start_s <= reached_s + 0.25:
            reached_s = max(reached_s, end_s)
    return reached_s


# To save time, the player that joins pieces starts with the shorter video.
SEEDS = range(int(os.environ.get("QOSREC_MISHAP_SEEDS", 2)))
CASES = [*product(["own", "embed"], SEEDS), *product(["pieces"], SEEDS[1:])]


def delivery_for(player, length_s):
    if player != "pieces":
        return {"stall_every_s": EVERY_S, "stall_ms": STALL_MS, "startup_ms": 400}
    stalls = [{"at_s": EVERY_S * n, "stall_ms": STALL_MS} for n in range(1, 24)]
    drops = [{"from_s": n, "to_s": n + 1, "height_px": 48} for n in range(1, length_s, 2)]
    return {"stalls": stalls, "quality": drops, "startup_ms": 400}


@pytest.mark.parametrize(("player", "seed"), CASES)
def test_no_sequence_of_mishaps_makes_the_record_false(
    page, player, make_study, embed_quirks, tmp_path_factory, length_s, seed
):
    rng, port = random.Random(f"{player} {seed}"), free_port()
    mishaps = rng.sample(MISHAPS, len(MISHAPS)) + rng.choices(MISHAPS, k=2)
    print("Mishaps:", *mishaps)
    study = make_study(
        duration_s=length_s,
        cache={"size": 0},
        arms={"only": {}},
        session={"views": VIEWS, "min_watch_s": 3},
        delivery=delivery_for(player, length_s),
    )
    embed_quirks(duration_s=length_s)
    page.context.add_init_script(path=Path(__file__).with_name("witness.js"))
    with ExitStack() as stack:

        def start_server():
            server = stack.enter_context(ExitStack())
            server.enter_context(served(study, port))
            return server

        url = stack.enter_context(nginx(tmp_path_factory.mktemp("nginx"), port))
        person = Unlucky(page, url, start_server, rng)
        acting.reach_first_video(page, url)
        for step in range(VIEWS):
            for mishap in mishaps[step::VIEWS]:
                person.watch_a_little()
                person.give_a_star()
                getattr(person, mishap)()
            person.watch_a_little()
            expect(person.page.locator("#time-left")).to_be_hidden()
            person.go_on()
        expect(person.page.locator("#code")).not_to_be_empty()

    dataset = exported(study)
    ratings = dataset.events.filter(type="rating").select("step", "detail", "stars")
    assert sorted(ratings.rows()) == sorted(person.stars)
    assert dataset.views["outcome"].to_list() == ["continued", "completed"]
    for view in dataset.views.iter_rows(named=True):
        assert {name: view[name] for name in STARS} == person.latest(view["step"])
        truly_s = played_s(person.page, view["step"])
        print(f"Step {view['step']}: stored {view['watched_s']:.2f} s, witnessed {truly_s:.2f} s")
        assert view["watched_s"] == pytest.approx(truly_s, abs=0.5)
        stalls = dataset.events.filter(type="stall", step=view["step"]).sort("planned_position_s")
        beats = [EVERY_S * beat for beat in range(1, view["delivered_stalls"] + 1)]
        assert stalls["planned_position_s"].to_list() == beats
        assert view["delivered_stalls"] == view["due_stalls"] <= view["planned_stalls"]
        assert (view["delivered_switches"] or 0) == (view["due_switches"] or 0)
        assert all(length_ms > STALL_MS - 150 for length_ms in stalls["duration_ms"][:-1])
