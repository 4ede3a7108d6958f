import re

from playwright.sync_api import expect

from tests.browser import acting
from tests.processes import free_port
from tests.researchers import PASSWORD, write_guarded_study
from tests.studies import Participant, app_of, served


def log_in(page, url):
    page.goto(f"{url}/dashboard/")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def test_previews_keep_their_tabs_and_downloads_outlast_a_double_click_and_a_restart(
    page, tmp_path, clip
):
    study, port = write_guarded_study(tmp_path, clip=clip, videos=12), free_port()
    with app_of(study) as app:
        Participant(app).start().finish()
    with served(study, port) as (url, _):
        log_in(page, url)
        tabs = {arm: page.context.new_page() for arm in ("related", "bfs")}
        for arm, tab in tabs.items():
            link = page.get_by_role("link", name=arm, exact=True).get_attribute("href")
            acting.reach_first_video(tab, url + link)
        for arm, tab in tabs.items():
            tab.reload()
            expect(tab.get_by_text(f"Preview: {arm}")).to_be_visible()
            tab.close()

        with page.expect_download(timeout=120_000) as download:
            page.get_by_role("button", name="Dataset").dblclick()
            expect(page.get_by_role("progressbar")).to_be_visible()
        assert download.value.path().read_bytes().startswith(b"PK")

        page.get_by_role("link", name="Back to the dashboard").click()
        page.get_by_role("button", name="Report").click()
        expect(page.locator("#preparing")).to_have_text(re.compile("Analysing"), timeout=60_000)
    with served(study, port):
        expect(page.get_by_text("The server stopped while")).to_be_visible()
