import stat
import subprocess
import urllib.request

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from testbed.store.database import open_database
from testbed.store.tables import metadata
from testbed.study.folder import Study
from testbed.web.site import media
from tests.processes import QOSREC
from tests.studies import Participant, app_of, served, write_study


def test_pages_are_locked_down_and_the_secret_is_private(tmp_path):
    with app_of(write_study(tmp_path)) as app:
        headers = Participant(app).response.headers
    assert "default-src 'none'; script-src 'self'" in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"
    assert all(flag in headers["Set-Cookie"] for flag in ("HttpOnly", "SameSite=Lax"))
    for name in ("secret.key", "study.db"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_media_answers_safaris_probe_and_comes_in_chunks(tmp_path, clip, monkeypatch):
    monkeypatch.setattr(media, "CHUNK_BYTES", 1000)
    content = clip.read_bytes()
    with app_of(write_study(tmp_path, clip=clip)) as app:
        person = Participant(app).start()
        source = person.player["source"]
        for asked, first, last in (
            ("0-1", 0, 1),
            ("500-", 500, 1499),
            ("-9", len(content) - 9, len(content) - 1),
        ):
            answer = person.client.get(source, headers={"Range": f"bytes={asked}"})
            assert (answer.status_code, answer.data) == (206, content[first : last + 1])
            assert answer.headers["Content-Range"] == f"bytes {first}-{last}/{len(content)}"
        assert person.client.get(source, headers={"Range": "bytes=99999999-"}).status_code == 416
        assert person.client.get(f"{source}999").status_code == 404
        assert app.test_client().get(source).status_code == 403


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
