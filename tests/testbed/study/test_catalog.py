import re
import shutil

import numpy as np
import pytest

from testbed.errors import StudyError
from testbed.study.building import build
from testbed.study.catalogs.stored import load_listing
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from tests.studies import set_settings, write_study


def built(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text, encoding="utf-8")
    (folder / "study.toml").touch()
    return build(Study.open(folder))


def related_to(version, video):
    graph = version.graph
    return [version.ids[n] for n in graph.related[graph.list_of(version.ids.index(video))]]


def test_related_lists_come_from_titles_and_tags_where_none_are_given(tmp_path):
    table = "id,title,tags\n-a,Cats at play,pets\n007,Dogs,pets\nc,Cats asleep at home,\nd,,"
    made = built(tmp_path, videos_csv=table)
    assert related_to(made.version, "-a") == ["c", "007"]
    assert made.version.notes["related_from"] == "text similarity"
    assert {len(regional.cached) for regional in made.version.regionals} == {2}


def test_each_region_has_its_own_trending_list_and_cache(tmp_path):
    table = "id,region,trending,views\na,GR,1,1\nb,GR,0,9\nb,BR,1,9\nc,BR,1,5\nd,,0,3"
    version = built(tmp_path, videos_csv=table).version
    trending = {name: regional.trending.tolist() for name, regional in version.regional_of.items()}
    assert (version.ids, trending) == (["a", "b", "c", "d"], {"GR": [0], "BR": [1, 2]})


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_version(tmp_path):
    clean = built(write_study(tmp_path)).version.id
    for name in ("videos.csv", "related.csv"):
        header, _, rows = (tmp_path / name).read_text().replace(",", ";").partition("\n")
        text = f"My table\n\n{header.upper()}\n{rows}\n;;\n".replace("\n", "\r\n")
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="")
    cached = (tmp_path / "cached.txt").read_text()
    (tmp_path / "cached.txt").write_text(f"id\n\n{cached}\n", encoding="utf-16")
    assert built(tmp_path).version.id == clean


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("videos.csv", "", "is empty"),
        ("videos.csv", "title\nA", "no column named id"),
        ("videos.csv", "id\n", "has 0 videos"),
        ("videos.csv", "id\nv0\nv0", "row 3, column id: 'v0' is listed twice"),
        ("videos.csv", "id,views\nv0,many", "row 2, column views: 'many' is not a number"),
        ("videos.csv", "id,url\nv0,javascript:1", "column url"),
        ("videos.csv", "id,file,youtube_id\nv0,a.mp4,abcdefghijk", "second source"),
        ("related.csv", "video,related,score\nv0,v1,7", "'7' is not between 0 and 1"),
        ("related.csv", "video,related\nx,y", "No pair of ids"),
        ("cached.txt", "v1\nv99", "'v99' is not an id in the catalog"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, qosrec, name, text, message):
    (write_study(tmp_path) / name).write_text(text)
    assert message in qosrec("catalog", "build", tmp_path, fails=True)


def test_a_version_changes_only_with_what_shapes_a_session(tmp_path, qosrec):
    first = built(write_study(tmp_path)).version.id
    write_study(tmp_path, simulation={"clicks": "zipf"}, recruitment={"max_participants": 3})
    table = tmp_path / "videos.csv"
    table.write_text(table.read_text().replace("Video 7", "Renamed"))
    assert "new version" not in qosrec("catalog", "check", tmp_path)
    assert load_listing(Study.open(tmp_path))["v7"].title == "Renamed"
    (tmp_path / "cached.txt").write_text("v1")
    assert "Sessions that have started keep theirs" in qosrec("catalog", "check", tmp_path)
    assert len(load_version(tmp_path / "versions", first).regionals[0].cached) == 20


def test_check_reports_unplayable_files_dead_ends_and_nudging(tmp_path, qosrec, clip):
    media = tmp_path / "media"
    media.mkdir()
    for name in (
        "red_fox.mp4",
        "red_kite.mp4",
        "whale.mp4",
    ):
        shutil.copy(clip, media / name)
    (media / "notes.mp4").write_text("not a video")
    (media / "cut.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])
    qosrec("init", tmp_path, "--media", media)
    report = qosrec("catalog", "check", tmp_path)
    for line in (
        "3 videos",
        "cut: cut.mp4 is cut short",
        "notes: notes.mp4 is damaged",
        "no related video: 1: whale",
        "33.3%",
        "Slates changed",
    ):
        assert line in report
    assert built(tmp_path).version.duration_s == pytest.approx([4] * 3, abs=0.1)


def test_check_counts_a_reordered_slate_as_changed(tmp_path, qosrec):
    # Every video is in every slate, so nothing is nudged in, but bfs moves the cached ones up.
    report = qosrec("catalog", "check", write_study(tmp_path, videos=6))
    assert re.search(r"related +0% +0%", report)
    assert re.search(r"bfs +100% +0%", report)


def test_a_crawl_is_read_without_its_empty_rows_loops_and_outside_ids(tmp_path, shared_data):
    set_settings(tmp_path, catalog={"crawl": str(shared_data / "youtube-graph")})
    graph = built(tmp_path).version.graph
    lengths = np.diff(graph.start)
    assert graph.size == pytest.approx(10_300, abs=100)
    assert (np.mean(lengths == 0), np.mean(lengths < 5)) == pytest.approx((0.32, 0.55), abs=0.02)
    assert not np.any(np.repeat(np.arange(graph.size), lengths) == graph.related)


def test_a_crawl_that_a_spreadsheet_saved_keeps_its_counts(tmp_path):
    set_settings(tmp_path, catalog={"crawl": "crawl.txt"})
    rows = '"a"\t"u"\t1\tPets\t154\t331.333\t4\t1\t1\t"b"\nb\tu\t1\tPets\t9\t1,429\t4\t1\t1\n'
    made = built(tmp_path, crawl_txt=rows)
    assert (made.built.catalog.views.tolist(), related_to(made.version, "a")) == (
        [331333, 1429],
        ["b"],
    )
    with pytest.raises(StudyError, match="line 3 should start with"):
        built(tmp_path, crawl_txt=rows + "Total\t\t2\t\t163\t332762")


def test_trending_tables_make_a_youtube_catalog_just_as_they_are(tmp_path, shared_data):
    tables = [str(shared_data / "trending" / f"{region}.csv") for region in ("US", "BR")]
    set_settings(tmp_path, catalog={"videos": tables})
    version = built(tmp_path).version
    assert (version.regions, version.source_kinds) == (["US", "BR"], {"youtube"})
    assert [len(regional.trending) for regional in version.regionals] == [50, 50]
    assert load_listing(Study.open(tmp_path))["oGn9wIG2FDU"].title == "Luísa Sonza - Boa Menina"


def test_a_list_of_ids_or_links_makes_a_youtube_catalog(tmp_path):
    set_settings(tmp_path, catalog={"videos": "ids.txt"})
    ids = (
        "-bcdefghijk\nhttps://www.youtube.com/watch?v=ABCDEFGHIJK&t=3\nhttps://youtu.be/0123456789_"
    )
    sources = list(map(str, built(tmp_path, ids_txt=ids).version.sources))
    assert sources == ["youtube:-bcdefghijk", "youtube:ABCDEFGHIJK", "youtube:0123456789_"]
