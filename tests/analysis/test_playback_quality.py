import json

import pytest

from recommender import RecommenderError, load_quality_model
from recommender.quality.model import DEFAULT_FILE, default_model
from tests.analysis.rated_clips import write_ratings


def test_the_shipped_model_is_what_the_command_fits(shared_data, tmp_path, qosrec):
    said = qosrec("fit-quality", shared_data / "playback-ratings", "--out", tmp_path / "q.json")
    assert load_quality_model(tmp_path / "q.json") == pytest.approx(default_model(), rel=0.02)
    scores = json.loads((tmp_path / "q.json").read_text())["scores"]
    assert scores.keys() == json.loads(DEFAULT_FILE.read_text())["scores"].keys()
    together = scores["TR04 + TR06"]
    assert together["fitted"]["rmse"] < together["held_out"]["rmse"] <= 0.56
    assert (together["p1203_mode0"]["rmse"], together["stall_ratio_curve"]["rmse"]) == (
        pytest.approx((0.44, 1.53), abs=0.01)
    )
    assert "P.1203 mode 0" in said


def test_a_known_model_is_found_again(tmp_path, qosrec):
    true = default_model()._replace(best=4.4, half_height_px=550, per_root_s=0.2)
    qosrec("fit-quality", write_ratings(tmp_path / "data", true), "--out", tmp_path / "q.json")
    found = load_quality_model(tmp_path / "q.json")
    assert (found.best, found.half_height_px, found.per_root_s) == pytest.approx(
        (4.4, 550, 0.2), 0.1
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("stalls.csv", "\n1,", "\nx,", "is not in clips.csv"),
        ("segments.csv", "\n1,", "\n,", "an empty cell is not in clips.csv"),
        ("clips.csv", "\n1,1,60", "\n1,1,0.5", "clip 1: A stall at"),
        ("clips.csv", "\n1,", "\n0,", "is listed twice"),
        ("segments.csv", "height_px", "width", "height_px"),
    ],
)
def test_faulty_ratings_are_refused(tmp_path, qosrec, file, old, new, message):
    path = write_ratings(tmp_path / "data", default_model()) / file
    path.write_text(path.read_text().replace(old, new, 1))
    assert message in qosrec("fit-quality", path.parent, "--out", tmp_path / "q.json", fails=True)
    assert not (tmp_path / "q.json").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ('"per_stall": ', '"per_stall": -', "out of range"),
    ],
)
def test_a_model_that_could_mislead_is_refused(tmp_path, old, new, message):
    (tmp_path / "q.json").write_text(DEFAULT_FILE.read_text().replace(old, new))
    with pytest.raises(RecommenderError, match=message):
        load_quality_model(tmp_path / "q.json")
