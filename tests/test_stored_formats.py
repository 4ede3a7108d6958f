"""What each release stored still opens whole. Add an archive for a new format; never change one."""

import shutil

import polars as pl
import pytest

from analysis import read_dataset
from analysis.dataset.schema import TABLES
from testbed import load_viewers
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
            assert Participant(app, f"/?id={recruiter_id}").finish().send(**{"answer-age": 0}).code


def test_stored_models_still_give_their_answers(stored, qosrec):
    then, now = stored / "predicted.csv", stored / "again.csv"
    qosrec("qos", "predict", stored / "default.model", then, "--out", now)
    assert pl.read_csv(now)["tp"].to_list() == pytest.approx(
        pl.read_csv(then)["tp"].to_list(), rel=1e-3
    )
    assert load_viewers(stored / "viewers.json").quit_first == 0.2889
