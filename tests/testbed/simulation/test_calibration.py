import json

import numpy as np
import pytest

from analysis import load_data
from testbed.errors import StudyError
from testbed.simulation.viewers.calibration import calibrate
from testbed.sources.viewer_model import DEFAULT_FILE, load_viewers
from tests.studies import Participant, app_of, set_settings, write_study


def numbers(part):
    if isinstance(part, dict):
        return [number for key in sorted(part) for number in numbers(part[key])]
    return list(part) if isinstance(part, list | tuple) else [part]


def test_known_parameters_are_recovered(tmp_path, qosrec):
    truth = load_viewers().model_dump()
    truth |= {
        "position_weights": [0.4, 0.25, 0.15, 0.1, 0.1],
        "nudged_odds": 0.6,
        "watched_odds": 0.5,
    }
    truth |= {"quit_first": 0.1, "quit_later": 0.25, "quit_last": 0.2}
    truth["rated_before_quitting"] = [0.5, 0.3, 0.0, 0.1]
    truth["ratings"]["interest"] |= {"cuts": [-1.5, -0.5, 0.4, 1.5], "person_sd": 0.5}
    truth["ratings"]["qor"] |= {"weights": {"nudged_share": -1.0}, "person_sd": 1.2}
    truth["ratings"]["qoe"]["weights"] = {"qos": 0.6, "interest": 0.2, "min": 0.4}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    set_settings(
        tmp_path,
        catalog={"generate": 80, "related_length": 10},
        cache={"size": 20},
        session={"exclude_watched": False},
        simulation={"viewers": "truth.json", "quit_effect": 0.0},
    )
    qosrec("simulate", tmp_path, "--sessions", 5000, "--out", tmp_path / "data")
    qosrec("calibrate", tmp_path / "data", "--out", tmp_path / "fit.json")
    fit = load_viewers(tmp_path / "fit.json").model_dump()
    assert fit["not_fitted"] == []
    assert numbers(fit["ratings"]) == pytest.approx(numbers(truth["ratings"]), abs=0.1)
    for name, tolerance in (
        ("position_weights", 0.015),
        ("quit_first", 0.01),
        ("quit_later", 0.01),
        ("quit_last", 0.02),
        ("rated_before_quitting", 0.02),
        ("nudged_odds", 0.06),
        ("watched_odds", 0.08),
    ):
        assert fit[name] == pytest.approx(truth[name], abs=tolerance)


def test_the_default_viewers_are_the_fit_to_the_papers_logs(shared_data):
    fit, shipped = calibrate(load_data(shared_data / "cabaret" / "logs")), load_viewers()
    parts = {"ratings", "stars", "position_weights", "watched_odds", "quit_first", "quit_later"}
    assert np.allclose(
        *(numbers(model.model_dump(include=parts)) for model in (fit, shipped)), atol=0.01
    )
    assert (fit.quit_first, fit.quit_later, fit.watched_odds) == pytest.approx(
        (0.29, 0.15, 0.35), abs=0.01
    )


def test_a_ratings_table_fixes_the_ratings_and_says_what_it_cannot(shared_data):
    fit = calibrate(load_data(shared_data / "cabaret" / "ratings.csv"))
    assert fit.ratings["qoe"].cuts != load_viewers().ratings["qoe"].cuts
    assert {"clicks", "quit_first", "quit_later"} <= {part.split(":")[0] for part in fit.not_fitted}
    assert fit.position_weights == load_viewers().position_weights


def test_a_pilot_that_is_too_small_is_refused(tmp_path, qosrec):
    with app_of(write_study(tmp_path)) as app:
        Participant(app).start().finish()
    assert "at least 20" in qosrec("calibrate", tmp_path, "--out", tmp_path / "v.json", fails=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "newer"),
        ('"quit_first": 0', '"quit_first": 7', "quit_first"),
        ("{", "", "no usable"),
    ],
)
def test_a_damaged_viewer_model_is_refused(tmp_path, old, new, message):
    (tmp_path / "v.json").write_text(DEFAULT_FILE.read_text().replace(old, new))
    with pytest.raises(StudyError, match=message):
        load_viewers(tmp_path / "v.json")
