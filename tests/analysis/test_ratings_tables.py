"""Ratings from survey tools, and from tables with their own column names."""

import csv

import pytest
import xlsxwriter

from analysis import load_data

STARS = [(1 + n % 5, 1 + n % 3, 1 + n % 4) for n in range(12)]
QUALTRICS = [
    ["Progress", "ResponseId", "interest", "qos", "qoe"],
    ["Progress", "Response ID", "Was it interesting?", "Was it smooth?", "Did you like it?"],
    [f'{{"ImportId":"{name}"}}' for name in ("progress", "_recordId", "QID1", "QID2", "QID3")],
    *([100, f"R_{n}", *stars] for n, stars in enumerate(STARS)),
]


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def stars_in(dataset):
    return dataset.views["interest", "qos", "qoe"].rows()


def test_a_qualtrics_export_has_three_rows_of_header(tmp_path, caplog):
    assert stars_in(load_data(write(tmp_path / "survey.csv", QUALTRICS))) == STARS
    assert "Columns not used: Progress. The header goes on to row 3." in caplog.text


def test_a_qualtrics_workbook_has_two(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "survey.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(QUALTRICS[:2] + QUALTRICS[3:]):
            sheet.write_row(number, 0, row)
    assert stars_in(load_data(tmp_path / "survey.xlsx")) == STARS


@pytest.mark.parametrize("columns", [("Q1", "Q2", "Q3"), (3, 4, 5)])
def test_questions_can_be_mapped_by_header_or_position(tmp_path, columns):
    path = write(tmp_path / "survey.csv", [[*QUALTRICS[0][:2], "Q1", "Q2", "Q3"], *QUALTRICS[1:]])
    mapped = dict(zip(("interest", "qos", "qoe"), columns, strict=True))
    assert stars_in(load_data(path, mapped)) == STARS


def test_a_dataset_made_by_hand_can_be_mapped(tmp_path):
    header = ["Person", "arm", "step", "video_id", "cached", "interest", "qos", "qor", "Enjoyed"]
    write(tmp_path / "views.csv", [header, ["p", "a", 1, "v", 0, 1, 2, 3, 4]])
    write(tmp_path / "sessions.csv", [["Person", "arm", "Land"], ["p", "a", "GR"]])
    dataset = load_data(tmp_path, {"session_id": "Person", "qoe": "Enjoyed", "region": "Land"})
    assert stars_in(dataset) == [(1, 2, 4)]
    assert dataset.sessions["session_id", "region"].rows() == [("p", "GR")]


@pytest.mark.parametrize("command", ["analyze", "calibrate"])
def test_commands_advise_a_map_and_take_it(tmp_path, qosrec, command):
    path = write(tmp_path / "survey.csv", [["Q1", "qos", "qoe", "Mood"], *STARS * 9])
    run = [command, path, "--out", tmp_path / "out"]
    assert "--column interest=HEADER" in qosrec(*run, fails=True)
    assert "survey.csv: Columns not used: Mood." in qosrec(*run, "--column", "interest=Q1")
