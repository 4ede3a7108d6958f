import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import acting
from tests.studies import NO_HOST, STARS, exported, served, write_study

QUICK = {"stall_every_s": 1.5, "stall_ms": 400}


def test_a_whole_session_is_in_the_export(page, tmp_path, clip):
    study = write_study(tmp_path, clip=clip, regions=["GR", "BR"], delivery=QUICK)
    requests, slates = [], []
    page.on("request", lambda request: requests.append(request.url))
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1", region="Brazil")
        acting.play_to_end(page)
        page.get_by_label("Comment").fill("=1+1\nΚαλό")
        for step in range(1, 6):
            slates += page.locator(".slate .name").all_inner_texts()
            acting.go_on(page, step)
        expect(page.locator("#code")).not_to_be_empty()

    assert [address for address in requests if not address.startswith((url, "data:"))] == []
    dataset = exported(study, include_private=True)
    assert dataset.sessions.select("status", "region", "views").row(0) == ("completed", "BR", 5)
    assert dataset.views.select(*STARS).unique().to_dicts() == [STARS]
    assert dataset.recommendations["video_id"].str.replace("v", "Video ").to_list() == slates
    clicked = dataset.recommendations.filter("clicked")["video_id"]
    assert clicked.to_list() == dataset.views["video_id"][1:].to_list()
    first = dataset.views.row(0, named=True)
    assert (first["cached"], first["planned_stalls"], first["delivered_stalls"]) == (False, 2, 2)
    assert first["comment"] == "=1+1\nΚαλό"
    assert first["watched_s"] == pytest.approx(4, abs=0.1)
    stalls = dataset.events.filter(type="stall")
    assert stalls["planned_position_s"].to_list() == [1.5, 3.0]
    assert stalls["position_s"].to_list() == pytest.approx([1.5, 3.0], abs=0.4)
    assert stalls["duration_ms"].min() > 350
    assert {"play", "startup", "ended", "rating"} <= set(dataset.events["type"])


def test_a_study_made_from_a_folder_of_clips_plays_through(page, tmp_path, qosrec, shared_data):
    qosrec("init", tmp_path, "--media", shared_data / "clips")
    with served(tmp_path) as (url, _):
        acting.reach_first_video(page, url, region="Greece")
        for step in range(1, 6):
            acting.expect_state(page, "paused")
            page.locator("#play").click()
            page.wait_for_function("() => document.querySelector('video').currentTime > 0.3")
            acting.go_on(page, step)
        expect(page.locator("#code")).not_to_be_empty()
    views = exported(tmp_path).views
    assert (views["video_id"].n_unique(), views["qor"].count()) == (5, 4)
    assert set(views["cached"]) == {True, False}
    assert (views["watched_s"] > 0.3).all()


def test_stars_work_by_keyboard_and_enter_picks_no_video(page, tmp_path, clip):
    with served(write_study(tmp_path, clip=clip)) as (url, _):
        acting.reach_first_video(page, url)
        page.locator(".slate button").first.click()
        expect(page.get_by_role("alert")).to_contain_text("answer all the questions")
        for presses in (1, 2, 3, 4):
            for key in ["ArrowRight"] * presses + ["Enter", "Tab"]:
                page.keyboard.press(key)
        question = page.get_by_role("group", name="How much did you enjoy")
        expect(question.get_by_role("radio", name="5 stars")).to_be_checked()
        expect(page.locator("#saving")).to_have_text("Saved")
    assert exported(tmp_path).views.select(*STARS).rows() == [(2, 3, 4, 5)]


@pytest.mark.parametrize("width", [1280, 360])
def test_no_page_has_a_serious_accessibility_fault_or_overflows(page, tmp_path, clip, width):
    questions = [{"id": "a", "text": "Why?"}, {"id": "b", "text": "Age?", "options": ["1", "2"]}]
    study = write_study(
        tmp_path,
        clip=clip,
        regions=["GR", "BR"],
        session={"views": 2},
        questions=questions,
        translations={"el": {"start": "Έναρξη"}},
        recruitment={"completion_url": "http://127.0.0.1/done"},
    )
    page.set_viewport_size({"width": width, "height": 720})
    seen = []

    def check(heading):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        faults = Axe().run(page).response["violations"]
        seen.extend((heading, f["id"]) for f in faults if f["impact"] in ("serious", "critical"))
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    with served(study) as (url, _):
        page.goto(url)
        check("Watch a few videos")
        acting.consent(page, url)
        check("Pick your region")
        page.get_by_label("Greece").check()
        page.get_by_role("button").click()
        check("A few questions")
        page.get_by_label("Why?").fill("Because")
        page.get_by_label("2").check()
        page.get_by_role("button").click()
        check("How it works")
        page.get_by_role("button").click()
        check("Choose your first")
        page.locator("button.card").first.click()
        for step in (1, 2):
            check("Video")
            acting.go_on(page, step)
        check("Thank you")
        page.get_by_role("link", name="Withdraw").click()
        check("Withdraw")
        page.get_by_role("button", name="Erase").click()
        check("You have withdrawn")
    assert seen == []


def test_an_arm_can_delay_the_start_and_lower_the_resolution(page, tmp_path, clip):
    arms = {"poor": {"startup_ms": 900, "stall_ms": 0, "height_px": 120}}
    with served(write_study(tmp_path, clip=clip, arms=arms)) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        acting.play_to_end(page)
        assert page.evaluate("document.querySelector('video').videoHeight") == 120
        acting.go_on(page, 1)
        page.wait_for_function("() => document.querySelector('video').videoHeight === 360")
    view = exported(tmp_path).views.row(0, named=True)
    assert (view["planned_startup_ms"], view["height_px"], view["delivered_stalls"]) == (
        900,
        120,
        0,
    )
    assert view["startup_ms"] >= 850


def test_a_video_of_unknown_length_is_planned_once_the_player_knows_it(page, tmp_path, clip):
    study = write_study(tmp_path)
    table = pl.read_csv(study / "videos.csv").drop("duration_s")
    table.write_csv(study / "videos.csv")
    page.route(NO_HOST, lambda route: route.fulfill(path=clip))
    with served(study) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        acting.play_to_end(page)
        acting.go_on(page, 1)
    [at_s] = exported(study).events.filter(type="stall")["planned_position_s"]
    assert at_s == pytest.approx(2, abs=0.1)
