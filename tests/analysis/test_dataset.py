import hashlib
import json
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from analysis import About, DataError, DatasetWriter, load_data, read_dataset
from analysis.dataset import sinks
from analysis.dataset.schema import TABLES

ABOUT = About("Τίτλος", "live", 7, {"v1": {"arms": {}}}, {"related": "text"}, ["An assumption."])
VIEWS = pl.DataFrame(
    {
        "session_id": ["007", "007"],
        "arm": "a",
        "step": [1, 2],
        "video_id": ["-dzHISR658M", "'=x"],
        "cached": [True, False],
        "interest": [5, None],
        "qos": 4,
        "qor": 3,
        "qoe": 2,
        "relevance": [-0.25, 0.1],
        "opened_at": datetime(2025, 3, 31, 14, 5, 0, 123000, UTC),
        "comment": ['=1+1, "καλό"\nβίντεο', None],
    }
)


def write(folder, rows=VIEWS, *options):
    with DatasetWriter(folder, ABOUT, *options) as writer:
        writer.append("views", rows[:1])
        writer.append("caches", pl.DataFrame({"region": ["GR"], "video_id": ["-dzHISR658M"]}))
        writer.append("views", rows[1:])
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("ids", [pl.String, pl.Categorical, pl.Enum(VIEWS["video_id"])])
def test_every_format_reads_back_what_was_written(tmp_path, file_format, ids):
    narrow = VIEWS.cast({"video_id": ids, "step": pl.UInt8, "qos": pl.Float32})
    dataset = read_dataset(write(tmp_path, narrow, file_format, True))
    assert dataset.about == ABOUT
    assert dataset.views.select(VIEWS.columns).rows() == VIEWS.rows()
    assert dataset.caches["video_id"][0] == dataset.views["video_id"][0]
    assert dataset.events.shape == (0, len(TABLES["events"].columns))


def test_no_cell_is_a_formula(tmp_path):
    enum = pl.concat([VIEWS] * 2).cast({"video_id": pl.Enum(VIEWS["video_id"])})
    cells = pl.read_csv(write(tmp_path / "a", enum, "csv", True) / "views.csv", infer_schema=False)
    assert cells["video_id"].to_list() == ["'-dzHISR658M", "''=x"] * 2
    assert cells["comment"][0].startswith("'=")
    assert cells["cached"].to_list() == ["1", "0"] * 2
    with zipfile.ZipFile(write(tmp_path / "b", VIEWS, "xlsx", True) / "views.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_the_manifest_describes_the_files_and_private_columns_stay_out(tmp_path):
    package = json.loads((write(tmp_path) / "datapackage.json").read_bytes())
    assert (package["qosrec"]["seed"], list(package["qosrec"]["versions"])) == (7, ["v1"])
    assert [r["rows"] for r in package["resources"]] == [0, 2, 0, 0, 0, 1, 0]
    for resource in package["resources"]:
        content = (tmp_path / resource["path"]).read_bytes()
        assert resource["hash"] == f"sha256:{hashlib.sha256(content).hexdigest()}"
        fields = [field["name"] for field in resource["schema"]["fields"]]
        assert content.decode().splitlines()[0].split(",") == fields
        assert not {"comment", "recruiter_id", "text"} & set(fields)


def test_writing_again_replaces_the_dataset_and_nothing_else(tmp_path):
    (write(tmp_path) / "notes.txt").write_text("mine")
    write(tmp_path, VIEWS, "parquet")
    assert names(tmp_path) == sorted(
        ["datapackage.json", "notes.txt", *(f"{t}.parquet" for t in TABLES)]
    )


@pytest.mark.parametrize("name", ["views.csv", "datapackage.json"])
def test_a_file_of_the_user_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(DataError, match=f"{name} was not written by qosrec"):
        write(tmp_path)
    assert names(tmp_path) == [name]


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
def test_a_failed_export_leaves_the_earlier_dataset(tmp_path, file_format):
    before = {path: path.read_bytes() for path in write(tmp_path / "old").iterdir()}
    for folder in ("old", "new"):
        with pytest.raises(DataError, match="need video_id"):
            write(tmp_path / folder, VIEWS.drop("video_id"), file_format)
    assert {path: path.read_bytes() for path in (tmp_path / "old").iterdir()} == before
    assert names(tmp_path) == ["old"]


def test_a_killed_export_leaves_no_table_and_the_next_one_tidies_up(tmp_path):
    script = (
        "import os, sys, analysis\n"
        "with analysis.DatasetWriter(sys.argv[1], analysis.About('t', 'live')): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert names(tmp_path) == [".partial-result"]
    assert len(names(write(tmp_path))) == len(TABLES) + 1


def test_two_writers_cannot_share_a_folder(tmp_path):
    with DatasetWriter(tmp_path, ABOUT), pytest.raises(DataError, match="another run"):
        write(tmp_path)
    assert read_dataset(tmp_path).views.is_empty()


def test_a_table_too_long_for_a_sheet_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sinks, "XLSX_MAX_ROWS", 1)
    with pytest.raises(DataError, match="csv or parquet"):
        write(tmp_path, VIEWS, "xlsx")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("views.csv", ",5,4,", ",6,4,", "row 2, column interest: '6' is not between 1 and 5"),
        ("views.csv", "qoe,", "joy,", "no column named qoe"),
        ("views.csv", "007,a,2", "007,a,1", "row 3, column step: '1' repeats"),
        ("views.csv", "007,a,2", "007,b,2", "row 3, column arm: 'b' differs"),
        ("datapackage.json", '"rows": 2', '"rows": "x"', "damaged"),
        ("datapackage.json", '"format_version": 2', '"format_version": 99', "Upgrade qosrec"),
    ],
)
def test_a_faulty_dataset_is_refused(tmp_path, name, old, new, message):
    file = write(tmp_path) / name
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(DataError, match=message):
        len(read_dataset(tmp_path).views)


def test_a_resaved_table_is_read_and_a_cut_one_is_refused(tmp_path):
    file = write(tmp_path) / "views.csv"
    expected, text = read_dataset(tmp_path).views, file.read_text()
    file.write_text(text.replace(",", ";"), "utf-16")
    assert read_dataset(tmp_path).views.equals(expected)
    file.write_text("".join(text.splitlines(keepends=True)[:-1]))
    with pytest.raises(DataError, match="has 1 rows, and it was written with 2"):
        len(read_dataset(tmp_path).views)


def test_a_ratings_table_keeps_its_participants(tmp_path):
    (tmp_path / "r.csv").write_text("Participant,QoS,Int,QoE,Hit\n01,5,4,4,1\n01,1,4,,0\n")
    dataset = load_data(tmp_path / "r.csv")
    assert dataset.views.select("session_id", "interest", "qoe", "cached").rows() == [
        ("01", 4, 4, True),
        ("01", 4, None, False),
    ]


def entry(video, slate, **ratings):
    return {
        "VideoID": video,
        "OfferedRecommendationList": slate,
        "YoutubeLegacyRecommendationList": ["b", "x"],
        "CachedContents": ["a", "-c"],
        "CacheHit": str(video != "b").lower(),
        "Ratings": ratings,
        "RecommendationAlgorithm": "CABaRet",
        "Region": "GR",
        "VideoTimestamp": "Thu Apr 11 2019 02:23:22 GMT+0300 (Θερινή ώρα)",
    }


def test_a_log_pairs_each_slate_with_the_next_entry(tmp_path):
    log = [entry("a", ["b", "-c"], VideoExperience="4", OverallEnjoyment="2"), entry("-c", ["b"])]
    (tmp_path / "s.json").write_text(json.dumps(log))
    dataset = load_data(tmp_path)
    assert dataset.views.select(
        "origin", "position", "nudged", "outcome", "qoe", "overall"
    ).rows() == [
        ("trending", None, None, "continued", 4, 2),
        ("slate", 2, True, "abandoned", None, None),
    ]
    assert dataset.recommendations["clicked"].to_list() == [False, True, False]
    assert dataset.views["closed_at"][0] == datetime(2019, 4, 10, 23, 23, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([entry("a", [], VideoQuality="7")]), "entry 1: VideoQuality is '7'"),
        (json.dumps([entry("a", []), {}]), "entry 2: VideoID is missing"),
        (json.dumps([entry(5, [1])]), "entry 1"),
        ('[{"VideoID":', "not a CABaRet log"),
        ("{}", "not a CABaRet log"),
    ],
)
def test_a_faulty_log_is_refused(tmp_path, content, message):
    (tmp_path / "s.json").write_text(content)
    with pytest.raises(DataError, match=message):
        load_data(tmp_path)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_column_is_documented(table):
    page = (Path(__file__).parents[2] / "docs" / "dataset.md").read_text("utf-8")
    part = page.split(f"### {table.name}\n")[1].split("\n#")[0]
    documented = [line.split("`")[1] for line in part.splitlines() if line.startswith("| `")]
    assert documented == [column.name for column in table.columns]
