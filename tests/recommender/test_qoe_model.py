import json

import numpy as np
import pytest

from recommender.errors import RecommenderError
from recommender.qoe_model import QoeModel

MODEL = QoeModel(0.5, 1.0, 1.5, (5.0, 8.0, 10.0, 13.0))


def test_score_and_median_by_hand():
    assert MODEL.score([4, 2], [2, 4]).tolist() == [7, 8]
    assert MODEL.predict([1, 4, 3, 5], [1, 2, 3, 5]).tolist() == [1, 2, 3, 5]


def test_the_expectation_sums_the_chances_of_passing_each_threshold():
    chances = 1 / (1 + np.exp(np.array(MODEL.thresholds) - 7))
    assert MODEL.expected_qoe(4, 2) == pytest.approx(1 + chances.sum())
    assert MODEL.expected_qoe([[-1e6], [1e6]], [1e6]).shape == (2, 1)


def test_a_star_missing_from_the_fit_is_skipped():
    model = QoeModel(0, 0, 1, (3.0,), stars=(2, 5))
    assert model.predict([2, 4], 5).tolist() == [2, 5]
    assert model.expected_qoe(3, 3) == 3.5


def test_a_saved_model_loads_unchanged(tmp_path):
    MODEL.save(tmp_path / "model.json")
    assert QoeModel.load(tmp_path / "model.json") == MODEL


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade qosrec"),
        ({"format": "other"}, "qosrec analyze"),
        ({"weights": {"qos": 1, "interest": 1}}, "has no 'min'"),
        ({"thresholds": [1, 2]}, "one threshold between"),
        ({"thresholds": [4, 3, 2, 1]}, "must not fall"),
        ({"thresholds": [1, 2, 3, float("nan")]}, "finite"),
        ({"stars": [0, 1, 2, 3, 4]}, "between 1 and 5"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(MODEL.to_json()) | change))
    with pytest.raises(RecommenderError, match=f"model.json.*{message}"):
        QoeModel.load(tmp_path / "model.json")


def test_a_missing_or_cut_file_is_refused(tmp_path):
    (tmp_path / "cut.json").write_text(MODEL.to_json()[:40])
    for name in ("missing.json", "cut.json"):
        with pytest.raises(RecommenderError, match=name):
            QoeModel.load(tmp_path / name)
