"""Answers to a study's own questions are counted, and sessions can be filtered by them."""

import json

import polars as pl
import pytest

from analysis import DataError, Options, analyze
from analysis.report.outline import outline
from tests.analysis.generated import by_hand
from tests.studies import Participant, app_of, exported, write_study

OFTEN, ODD, SECRET = "Yes, often", "=<b>1</b>", "I live at 12 Harbour Street"
QUESTIONS = [
    {"id": "Watches", "text": "Do you <i>watch</i>?", "options": [OFTEN, "Yes", ODD, "No"]},
    {"id": "device", "text": "On what?", "options": ["TV", "phone"], "required": False},
    {"id": "about", "text": "Tell us more."},
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    arms = {"control": {"policy": "related"}, "nudged": {"policy": "bfs"}}
    folder = write_study(tmp_path_factory.mktemp("asked"), arms=arms, questions=QUESTIONS)
    with app_of(folder) as app:
        for choice in "0012":
            person = Participant(app).send(agree="yes")
            person.send(
                **{
                    "answer-Watches": choice,
                    "answer-about": SECRET,
                    "answer-device": "0" * (choice == "2"),
                }
            )
            person.send().send(video=person.offered[0])
    return folder


@pytest.fixture(scope="module")
def dataset(study):
    return exported(study, include_private=True)


def test_answers_are_counted_by_option_and_arm_and_free_text_stays_out(study, dataset, qosrec):
    out = study / "report"
    qosrec("analyze", study / "dataset", "--out", out)
    html = (out / "report.html").read_text("utf-8")
    assert OFTEN in html
    assert "Do you &lt;i&gt;watch" in html
    assert ODD not in html
    assert not any(SECRET.encode() in file.read_bytes() for file in out.rglob("*.*"))
    given = dataset.answers.filter(question="Watches").join(dataset.sessions, on="session_id")
    answers = json.loads((out / "results.json").read_bytes())["answers"]
    assert answers["Watches"]["counts"] == {
        option: {arm: given.filter(answer=option, arm=arm).height for arm in ("control", "nudged")}
        for option in QUESTIONS[0]["options"]
    }
    assert sum(answers["device"]["unanswered"].values()) == 3
    table = pl.read_csv(out / "tables" / "answers_1.csv")
    assert table.select("answer", "all").rows() == [
        (OFTEN, 2),
        ("Yes", 1),
        (f"'{ODD}", 1),
        ("No", 0),
    ]


def test_the_command_filters_by_an_answer_that_holds_a_comma(study, qosrec, tmp_path):
    said = qosrec("analyze", study, "--out", tmp_path, "--only", f"Watches={OFTEN},No")
    assert json.loads((tmp_path / "results.json").read_bytes())["flow"]["total"]["sessions"] == 2
    assert "Left out: 2 sessions" in " ".join(said.split())


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"only": {"watches": ["yes"]}}, 1),
        ({"only": {"Watches": [OFTEN, ODD]}}, 3),
        ({"only": {"answer.device": ["TV"]}}, 1),
        ({"exclude": {"answer.device": ["TV"]}}, 3),
        ({"only": {"device": ["desktop"]}}, 4),
    ],
)
def test_python_filters_by_an_answer(dataset, options, kept):
    assert analyze(dataset, Options(**options)).flow.total.sessions == kept


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ({"about": [SECRET]}, "its answers are free text"),
        ({"Watches": ["Never"]}, "No session has the answer to Watches Never"),
        ({"age": ["30"]}, "kind, Watches, answer.device"),
    ],
)
def test_a_mistaken_filter_names_the_cause(dataset, only, message):
    with pytest.raises(DataError, match=message):
        analyze(dataset, Options(only=only))


def test_a_filter_on_what_an_arm_may_have_caused_is_warned_of():
    dataset = by_hand(views={"arm": list("aabb"), "outcome": ["completed", "abandoned"] * 2})
    cautions = outline(analyze(dataset, Options(only={"status": ["completed"]}))).cautions
    assert "no longer a randomised comparison" in cautions[0].detail


def test_a_table_of_ratings_may_have_its_own_column_names(qosrec, study, tmp_path):
    (tmp_path / "r.csv").write_text("qos,Q1,qoe\n5,4,4\n1,2,2\n")
    arguments = ("--column", "interest=Q1", "--out", tmp_path / "o")
    qosrec("analyze", tmp_path / "r.csv", *arguments)
    results = json.loads((tmp_path / "o" / "results.json").read_bytes())
    assert results["ratings"]["all"]["interest"]["mean"] == 3
    assert "--column is for tables" in qosrec("analyze", study, *arguments, fails=True)
