"""What each release stored still opens whole. Add an archive for a new format; never change one."""

import json
import shutil

import polars as pl
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from analysis import read_dataset
from analysis.dataset.schema import TABLES
from testbed import load_viewers
from testbed.store.database import MIGRATIONS, connected
from testbed.store.rows import find_recruit
from tests.processes import ROOT
from tests.studies import Participant, app_of, exported


@pytest.fixture(
    params=sorted((ROOT / "tests" / "stored").glob("*.zip")), ids=lambda path: path.stem
)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_a_stored_study_exports_the_same_dataset_and_its_sessions_go_on(stored, qosrec):
    study = stored / "study"
    qosrec("restore", stored / "backup.zip", study)
    then, now = read_dataset(stored / "dataset"), exported(study, include_private=True)
    for table in TABLES:
        assert getattr(now, table).equals(getattr(then, table)), table
    with app_of(study) as app:
        for recruiter_id in then.sessions.filter(status="abandoned")["recruiter_id"]:
            person = Participant(app, f"/?id={recruiter_id.swapcase()}")
            assert person.finish().send(**{"answer-age": 0}).code


def test_a_stored_dataset_is_analysed(stored, qosrec):
    qosrec("analyze", stored / "dataset", "--out", stored / "report")
    assert "Ratings" in (stored / "report" / "report.html").read_text(encoding="utf-8")


def comparable(row):
    """The fields of slates and plans have since been given names, and keep their order."""
    slots = json.loads(row.get("slate", "[]"))
    values = [list(slot.values()) if isinstance(slot, dict) else slot for slot in slots]
    plan = json.loads(row.get("plan") or "[]")
    plan = list(plan.values()) if isinstance(plan, dict) else plan
    return repr({**row, "slate": values, "plan": plan})


def test_a_database_is_migrated_in_place_with_every_row(stored, server_settings):
    """The backup holds the database as it was stored, which is copied here row by row."""
    shutil.unpack_archive(stored / "backup.zip", stored / "old")
    [file] = (stored / "old").rglob("*.db")
    old, tables = sa.create_engine(f"sqlite:///{file}"), sa.MetaData()
    tables.reflect(old)
    with old.connect() as connection:
        rows = {t: connection.execute(t.select()).mappings().all() for t in tables.sorted_tables}
    old.dispose()
    [revision] = rows.pop(tables.tables["alembic_version"])

    (stored / "new.db").touch()
    with connected(server_settings.get("database", stored / "new.db")) as database:
        with database.write() as connection:
            settings = Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(settings, revision["version_num"])
            for table in rows:
                connection.execute(table.insert(), [dict(row) for row in rows[table]])
        database.migrate()
        with database.read() as connection:
            for table in rows:
                now = connection.execute(table.select()).mappings().all()
                assert sorted(map(comparable, now)) == sorted(map(comparable, rows[table])), table
            for row in rows[tables.tables["sessions"]]:
                assert find_recruit(connection, row["recruiter_id"].swapcase()).id == row["id"]


def test_stored_models_still_give_their_answers(stored, qosrec):
    then, now = stored / "predicted.csv", stored / "again.csv"
    qosrec("qos", "predict", stored / "default.model", then, "--out", now)
    assert pl.read_csv(now)["tp"].to_list() == pytest.approx(
        pl.read_csv(then)["tp"].to_list(), rel=1e-3
    )
    assert load_viewers(stored / "viewers.json").quit_first == 0.2889
