"""The real server under load, while things go wrong around it."""

import random
from collections import Counter
from contextlib import ExitStack

import polars as pl
import pytest

from tests.load import load, wait_for_views
from tests.processes import free_port
from tests.studies import STARS, Participant, app_of, exported, served, write_study


def assert_all_there_once(study, acknowledged):
    dataset = exported(study, include_test=True)
    keys = pl.format("{}/{}", "session_id", "step").alias("key")
    stored = dataset.views.select(keys, *STARS).rows_by_key("key", named=True, unique=True)
    assert len(stored) == dataset.views.height
    assert all(ratings.items() <= stored[key].items() for key, ratings in acknowledged.items())
    given = dataset.events.filter(type="rating").select(keys, "detail")
    assert given.is_unique().all()
    assert set(given.rows()) >= {(key, name) for key in acknowledged for name in acknowledged[key]}
    arms = Counter(dataset.sessions["arm"])
    assert abs(arms["related"] - arms["bfs"]) <= 2


def test_twenty_kills_lose_and_double_nothing(tmp_path, server_settings):
    study, port = write_study(tmp_path, server={**server_settings, "workers": 2}), free_port()
    with ExitStack() as server:
        server.enter_context(served(study, port))
        with load(study, port, 12) as run:
            for kill in range(20):
                wait_for_views(run, random.Random(kill).randint(3, 15))
                server.close()  # SIGKILL to the server and all its workers
                server.enter_context(served(study, port))
    assert run.retries >= 20
    assert_all_there_once(study, run.acknowledged)


def test_a_postgres_crash_loses_and_doubles_nothing(tmp_path, postgres):
    study, port = write_study(tmp_path, server={"database": postgres.new_database()}), free_port()
    with served(study, port), load(study, port, 12) as run:
        wait_for_views(run, 30)
        postgres.crash()
        postgres.start()
        wait_for_views(run, 30)
    assert run.retries > 0
    assert_all_there_once(study, run.acknowledged)


def test_fifty_rate_while_the_dashboard_an_export_and_a_backup_run(
    tmp_path, server_settings, qosrec
):
    study, port = write_study(tmp_path / "live", server=server_settings), free_port()
    qosrec("password", study, "--password", "a long enough phrase")
    with served(study, port), load(study, port, 50) as run, app_of(study) as app:
        wait_for_views(run, 100)
        before = {key: dict(ratings) for key, ratings in list(run.acknowledged.items())}
        researcher = Participant(app, "/dashboard/").send(password="a long enough phrase")
        assert "How far people get" in researcher.page
        snapshot = exported(study, include_test=True)
        qosrec("backup", study, "--out", tmp_path / "backup.zip")
    assert run.retries == 0
    assert (
        snapshot.sessions["views"].sum()
        == snapshot.views.height
        == snapshot.recommendations.height / 5
    )
    assert_all_there_once(study, run.acknowledged)

    qosrec("restore", tmp_path / "backup.zip", tmp_path / "copy")
    assert_all_there_once(tmp_path / "copy", before)
    with app_of(tmp_path / "copy") as app:
        assert Participant(app).start().finish().code


def test_an_interrupted_export_leaves_the_earlier_one(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with app_of(write_study(tmp_path)) as app:
        Participant(app).start().finish()
        exported(tmp_path)
        earlier = {file: file.read_bytes() for file in (tmp_path / "dataset").iterdir()}
        Participant(app).start().finish()
    monkeypatch.setattr("testbed.store.dumps.Dump.events", interrupt)
    with pytest.raises(KeyboardInterrupt):
        exported(tmp_path)
    assert {file: file.read_bytes() for file in (tmp_path / "dataset").iterdir()} == earlier
