"""Catalogs from other tools' tables are read, and the user is told what was made of them."""

import pytest

from testbed.sources.videos import read_videos
from testbed.study.building import build
from testbed.study.catalogs.stored import load_listing
from testbed.study.folder import Study
from tests.studies import set_settings, write_study


@pytest.fixture
def check(tmp_path, qosrec):
    def check(files, fails=False, **catalog):
        for name, lines in files.items():
            (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        set_settings(tmp_path, catalog=catalog)
        return qosrec("catalog", "check", tmp_path, fails=fails)

    return check


def related_lists(folder):
    version = build(Study.open(folder)).version
    lists = (version.graph.related[version.graph.list_of(n)] for n in range(len(version.ids)))
    return {v: [version.ids[n] for n in found] for v, found in zip(version.ids, lists, strict=True)}


def chart(*ids):
    rows = [
        f"{video},Song {n},10,https://pictures.example/vi/{pictured}/0.jpg"
        for n, (video, pictured) in enumerate(ids)
    ]
    return ["video_id,title,category_id,thumbnail_link", *rows]


def test_tables_in_the_documented_form_give_no_note(tmp_path, caplog):
    build(Study.open(write_study(tmp_path)))
    assert caplog.messages == []


def test_an_edge_list_is_read_from_source_to_target(check, tmp_path):
    edges = ["Source,Target,Type", "a,c,Directed", "a,b,Directed", "b,c,Directed", "c,a,Directed"]
    said = check({"videos.csv": ["Id", "a", "b", "c"], "edges.csv": edges}, related="edges.csv")
    assert "edges.csv: Read Source as video, Target as related. Columns not used: Type." in said
    assert related_lists(tmp_path) == {"a": ["c", "b"], "b": ["c"], "c": ["a"]}


def test_a_list_from_youtube_data_tools_keeps_its_titles_and_plays(check, tmp_path):
    header = "position channelId videoId videoTitle videoCategoryLabel durationSec viewCount"
    rows = [f"{n} UC{n} abcdefghij{n} Sailing{n} Sports {60 + n} 9" for n in range(3)]
    said = check({"list.tab": [r.replace(" ", "\t") for r in (header, *rows)]}, videos="list.tab")
    made = build(Study.open(tmp_path))
    assert load_listing(Study.open(tmp_path))["abcdefghij1"] == ("Sailing1", "Sports")
    assert made.built.catalog.duration_s.tolist() == [60, 61, 62]
    assert made.version.source_kinds == {"youtube"}
    assert "Columns not used: position." in said


def test_one_map_names_the_columns_of_videos_and_related_lists(check, tmp_path):
    files = {
        "videos.csv": ["Clip,Name,title", "a,Rain,x", "b,Snow,y"],
        "related.csv": ["Von,Nach", "a,b", "b,a"],
    }
    columns = {"id": "clip", "title": 2, "video": "Von", "related": "Nach"}
    check(files, related="related.csv", columns=columns)
    assert load_listing(Study.open(tmp_path))["b"].title == "Snow"
    assert related_lists(tmp_path) == {"a": ["b"], "b": ["a"]}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, 'columns = { id = "HEADER" }'),
        ({"id": "Film"}, "no column 'Film' to read as id. Its header (row 1) has: Clip, title"),
        ({"id": 7}, "no column 7 to read as id"),
        ({"name": "Clip"}, "can be mapped to 'name'. The names are: id, title"),
    ],
)
def test_a_missing_or_wrong_map_is_explained(check, columns, message):
    assert message in check({"videos.csv": ["Clip,title", "a,Rain"]}, fails=True, columns=columns)


def test_related_ids_that_lost_their_match_are_counted_and_shown(check):
    files = {
        "videos.csv": ["id", "7", "10", "11"],
        "related.csv": ["video,related", "10,007", "11,007", "007,10", "10,11"],
    }
    said = check(files, related="related.csv")
    assert "3 of 4 pairs (75%) were left out" in said
    assert "'007', which is not '7'" in said


def test_notes_are_repeated_when_nothing_is_rebuilt(check, tmp_path, qosrec):
    check({"videos.csv": ["id,Mood", "a,calm", "b,wild"]})
    again = qosrec("catalog", "check", tmp_path)
    assert "Made a new version" not in again
    assert again.count("videos.csv: Columns not used: Mood.") == 1


def test_related_lists_with_no_rows_are_refused(check):
    files = {"videos.csv": ["id", "a", "b"], "related.csv": ["video,related"]}
    assert "no related videos" in check(files, fails=True, related="related.csv")


def test_ids_that_a_spreadsheet_damaged_are_recovered_or_counted(check, tmp_path):
    rows = chart(("#NAME?", "-bcdefghijk"), ("#NAME?", "none"), ("abcdefghijk", "abcdefghijk"))
    said = check({"US.csv": rows}, videos="US.csv")
    assert build(Study.open(tmp_path)).version.ids == ["-bcdefghijk", "abcdefghijk"]
    assert "1 of 3 rows have a damaged id, which was got back" in said
    assert "1 of 3 rows have a damaged id and were left out" in said


@pytest.mark.parametrize(
    ("name", "region"),
    [
        ("USvideos", "US"),
        ("us", "US"),
        ("Brazil", "BR"),
        ("trending_south_korea_2024", "KR"),
        ("uk", "GB"),
        ("my_trending", None),
    ],
)
def test_a_charts_region_comes_from_its_file_name(tmp_path, caplog, name, region):
    (tmp_path / f"{name}.csv").write_text("\n".join(chart(("abcdefghijk", "abcdefghijk"))))
    assert read_videos(tmp_path / f"{name}.csv")["region", "category"].row(0) == (region, "Music")
    assert ("Its name shows no country" in caplog.text) == (region is None)
