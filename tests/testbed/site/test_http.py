import stat
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from testbed.store.database import open_database
from testbed.store.tables import counters, metadata
from testbed.study.folder import Study
from tests.processes import QOSREC
from tests.studies import STARS, Participant, app_of, served, write_study


def test_pages_are_locked_down_and_the_secret_is_private(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        headers = Participant(app).response.headers
    assert "default-src 'none'; script-src 'self'" in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"
    assert all(flag in headers["Set-Cookie"] for flag in ("HttpOnly", "SameSite=Lax"))
    for name in ("secret.key", "study.db"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


@pytest.mark.parametrize(("shift_s", "goes_on"), [(-120, True), (-86400, True), (3e6, False)])
def test_a_session_outlasts_a_clock_that_is_set_back(tmp_path, monkeypatch, shift_s, goes_on):
    with app_of(write_study(tmp_path)) as app:
        person, now = Participant(app).start(), time.time
        monkeypatch.setattr(time, "time", lambda: now() + shift_s)
        assert (person.post(**STARS, video=person.offered[0]).status_code == 303) == goes_on
        assert ("data-player" in person.open().page) == goes_on


def test_a_health_check_leaves_nothing_behind(tmp_path, server_settings):
    with app_of(write_study(tmp_path, server=server_settings)) as app:
        assert [app.test_client().get("/healthz").status_code for _ in range(2)] == [200, 200]
    with open_database(Study.open(tmp_path)) as database, database.read() as connection:
        assert "health" not in str(connection.execute(counters.select()).all())


def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path, server_settings):
    study = Study.open(write_study(tmp_path, server=server_settings))
    with open_database(study) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_busy_port_is_named_and_bots_must_hold_the_key(tmp_path, qosrec):
    def bots(folder):
        # In a process of its own, since Playwright may be running an event loop in this one.
        command = [*QOSREC, "bots", folder, "--url", url, "--participants", "3"]
        ran = subprocess.run(command, capture_output=True, text=True)
        return ran.stderr if ran.returncode else ran.stdout

    study, other = write_study(tmp_path / "a"), write_study(tmp_path / "b")
    with served(study) as (url, _), urllib.request.urlopen(f"{url}/healthz") as health:
        assert health.status == 200
        port = url.rpartition(":")[2]
        assert "Choose another" in qosrec("serve", study, "--port", port, fails=True)
        assert "Is it serving this study?" in bots(other)
        assert "3 sessions and 15 views" in bots(study)
    assert "does not answer" in bots(study)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cache": {"rule": "lru"}}, "for simulation only"),
        ({"server": {"database": "postgresql://me:hunter2@127.0.0.1:1/x"}}, "cannot be used"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_it_starts(tmp_path, qosrec, settings, message):
    refusal = qosrec("serve", write_study(tmp_path, **settings), fails=True)
    assert message in refusal
    assert "hunter2" not in refusal


def test_a_flood_of_health_checks_makes_few_writes(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        statements, client, start = [], app.test_client(), time.monotonic()
        engine = app.extensions["live_study"].database.engine
        sa.event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        assert {client.get("/healthz").status_code for _ in range(300)} == {200}
        assert 1 <= statements.count("COMMIT") <= 1 + 4 * (time.monotonic() - start)


def test_health_checks_do_not_queue_behind_a_database_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr("testbed.web.site.health.PATIENCE_S", 0)
    with app_of(write_study(tmp_path)) as app, ThreadPoolExecutor(1) as pool:
        with app.extensions["live_study"].database.write():
            first = pool.submit(app.test_client().get, "/healthz")
            time.sleep(1)
            assert app.test_client().get("/healthz").status_code == 503
        assert first.result().status_code == 200


def test_a_site_whose_database_was_deleted_is_not_healthy(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        Participant(app).start()
        (tmp_path / "study.db").unlink()
        assert app.test_client().get("/healthz").status_code == 503
