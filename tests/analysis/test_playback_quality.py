import json

import numpy as np
import polars as pl
import pytest

from recommender import RecommenderError, load_quality_model, playback_stars
from recommender.quality.model import DEFAULT_FILE, default_model


def write_ratings(folder, model, clips=80):
    rng, tables = np.random.default_rng(0), {"clips": [], "stalls": [], "segments": []}
    for clip in range(clips):
        stalls = [(at_s, rng.uniform(1, 9)) for at_s in rng.uniform(1, 59, clip % 3)]
        segments = [(20, height, 3 * height) for height in rng.choice([240, 480, 1080], 3).tolist()]
        stars = playback_stars(60, stalls, segments, model=model)
        tables["clips"].append({"clip": clip, "test": clip % 2, "duration_s": 60, "stars": stars})
        tables["stalls"] += [{"clip": clip, "position_s": at, "length_s": s} for at, s in stalls]
        for n, (length_s, height_px, kbps) in reversed(list(enumerate(segments))):
            row = {"position_s": 20 * n, "length_s": length_s, "height_px": height_px, "kbps": kbps}
            tables["segments"].append({"clip": clip} | row)
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")
    return folder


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
