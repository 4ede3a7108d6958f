import io
import stat
import time
import zipfile

from tests.researchers import Researcher, write_guarded_study
from tests.studies import Participant, app_of, key_for, set_settings


def member(download, name):
    return zipfile.ZipFile(io.BytesIO(download.data)).read(name).decode(errors="replace")


def test_private_columns_and_bots_are_in_the_dataset_only_by_choice(tmp_path):
    with app_of(write_guarded_study(tmp_path)) as app:
        Participant(app).start().rate(comment="my own words").finish()
        Participant(app, f"/?bot={key_for(tmp_path, 'bot')}").start().finish()
        researcher = Researcher(app)
        assert "Otherwise they are blank" in researcher.page
        orders = researcher.order("dataset"), researcher.order("dataset", private=1, tests=1)
        plain, whole = map(researcher.fetch, orders)
    assert "my own words" not in member(plain, "views.csv")
    assert "my own words" in member(whole, "views.csv")
    assert [",bot," in member(file, "sessions.csv") for file in (plain, whole)] == [False, True]
    assert whole.headers["Content-Disposition"].endswith("=dataset-private-with-tests.zip")
    assert whole.headers["Cache-Control"] == "no-store"


def test_a_second_click_joins_the_first_in_any_process_and_a_report_can_be_of_one_version(tmp_path):
    with app_of(write_guarded_study(tmp_path, arms={"earlier": {}})) as app:
        Participant(app).start().finish()
    with (
        app_of(write_guarded_study(tmp_path, arms={"later": {}})) as app,
        app_of(tmp_path) as other,
    ):
        Participant(app).start().finish()
        researcher, colleague = Researcher(app), Researcher(other)
        version = researcher.find(r'name="version" value="(\w+)"')
        address = researcher.order("report", version=version)
        assert colleague.order("report", version=version) == address
        assert "<progress" in colleague.open(address).page
        report = colleague.fetch(address).text
    assert report.lower().startswith("<!doctype html")
    assert ">later<" in report
    assert ">earlier<" not in report


def test_a_download_is_private_and_is_soon_removed(tmp_path, monkeypatch):
    with app_of(write_guarded_study(tmp_path)) as app:
        Participant(app).start().finish()
        researcher = Researcher(app)
        backup, payments = researcher.order("backup"), researcher.order("payments")
        assert member(researcher.fetch(backup), "study.db").startswith("SQLite")
        assert "completed" in researcher.fetch(payments).text
    folder = tmp_path / "built" / "dashboard" / "downloads"
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    monkeypatch.setattr("testbed.web.dashboard.preparing.KEPT_S", 0)
    with app_of(tmp_path) as restarted:
        researcher = Researcher(restarted)
        researcher.fetch(again := researcher.order("payments"))
        time.sleep(1)
        assert not [*folder.glob("*-*")]
        for address in (backup, f"{backup}/file", again):
            assert "ask for this one again" in researcher.open(address).page


def test_a_download_that_fails_says_why(tmp_path):
    with app_of(write_guarded_study(tmp_path)) as app:
        set_settings(tmp_path, titel="Half edited")
        researcher = Researcher(app)
        failed = researcher.fetch(researcher.order("payments"))
    assert failed.status_code == 409
    assert "titel" in failed.text
