"""A researcher's ABR rule, in the simulator and on the site."""

import pytest

from testbed import Experiment, Study
from testbed.study.building import build
from testbed.web.warnings import study_warnings
from tests.own_code import add_examples
from tests.studies import Participant, app_of, exported, write_study

RULES = """
import os, time

def second(state):
    return 1

def fails_later(state):
    return state.rungs[99] if state.segments == 5 else 1

def hangs(state):
    time.sleep(60 * (state.segments == 5))
    return 1

def ends(state):
    return os._exit(3) if state.segments == 5 else 1

def names_a_bitrate(state):
    return state.kbps[0]
"""


def study_with(folder, rule, **settings):
    network = {"access": "trace.csv", "abr": f"rules.py:{rule}", "time_limit_s": 0.5}
    write_study(folder, network=network, arms={"own": {}}, **settings)
    (folder / "rules.py").write_text(RULES)
    (folder / "trace.csv").write_text("time_s,kbps\n0,9000\n9,9000")
    # Video 1 alone has five segments.
    table = folder / "videos.csv"
    table.write_text(table.read_text().replace("Video 1,39,1,30", "Video 1,39,1,20"))
    return folder


def test_it_plans_each_view_and_an_edit_makes_a_new_version(tmp_path):
    first = Experiment.of(Study.open(study_with(tmp_path, "second")))
    (tmp_path / "rules.py").write_text(RULES.replace("return 1", "return 2"))
    second = Experiment.of(Study.open(tmp_path))
    kbps = [e.run(30).arms["own"].results["mean_kbps"].value for e in (first, second)]
    assert kbps == pytest.approx([750, 1200])


def test_the_manuals_rule_climbs_a_fast_link(tmp_path):
    study = Study.open(
        add_examples(study_with(tmp_path, "second")), {"network.abr": "abr.py:cautious"}
    )
    results = Experiment.of(study).run(20).arms["own"].results
    assert (results["mean_kbps"].value > 3000, results["stall_ratio"].value) == (True, 0)


def test_one_that_cannot_work_is_found_by_the_build(tmp_path):
    with pytest.raises(ValueError, match=r"returned 300\.0 .* the place of a rung"):
        build(Study.open(study_with(tmp_path, "names_a_bitrate")))


def test_a_failure_ends_a_simulation_with_its_line(tmp_path, qosrec):
    study = study_with(tmp_path, "fails_later")
    said = qosrec("simulate", study, "--sessions", 50, "--out", tmp_path / "out", fails=True)
    assert "rules.py, line 8: IndexError" in said


@pytest.mark.parametrize(
    ("rule", "cause", "told"),
    [
        ("fails_later", "error", "line 8"),
        ("hangs", "overrun", "line 11"),
        ("ends", "error", "code 3"),
    ],
)
def test_on_the_site_bola_stands_in_and_the_dataset_says_so(
    tmp_path, server_settings, rule, cause, told
):
    with app_of(study_with(tmp_path, rule, server=server_settings)) as app:
        Participant(app).send(agree="yes").send().send(video=1).rate().rate()
        [warning] = study_warnings(app.extensions["live_study"], [])
    views = exported(tmp_path).views
    assert views["abr_fallback"].to_list() == [cause, None, None]
    assert (views["planned_kbps"] == 750).to_list() == [False, True, True]
    assert "streamed by bola in 1 participant view" in warning
    assert told in warning
