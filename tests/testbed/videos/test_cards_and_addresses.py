"""Titles and thumbnails, and videos that lie on another host."""

import shutil

import pytest
from PIL import Image

from testbed.cli.studies import up_to_date
from testbed.study.building import build
from testbed.study.catalogs.stored import load_listing
from testbed.study.folder import Study
from tests.studies import set_settings
from tests.videos import GREEN, RED, corners, site_of, study_of_clips, video_host, write_video


def titles(folder):
    return {video: shown.title for video, shown in load_listing(Study.open(folder)).items()}


def write_table(folder, *lines):
    (folder / "videos.csv").write_text("\n".join(lines), encoding="utf-8")
    set_settings(folder, regions=["GR"])
    return folder


@pytest.fixture
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    write_video(folder / "river_walk.mp4", seconds=3, colour=RED)
    write_video(folder / "7f3a.mp4", title="Città di notte", index_first=False, colour=GREEN)
    with video_host(folder) as host:
        host.folder = folder
        yield host


def test_a_clip_that_fades_in_gets_a_telling_thumbnail(tmp_path, qosrec):
    write_video(study_of_clips(tmp_path) / "clips" / "late.mp4", seconds=4, dark_s=1.5)
    qosrec("catalog", "build", tmp_path)
    with site_of(tmp_path) as site:
        assert corners(site.thumbnail("late")) == ["white", "blue", "blue", "blue"]


def test_a_thumbnail_column_names_a_file_or_an_address(tmp_path, qosrec, host):
    write_video(tmp_path / "a.mp4")
    Image.new("RGB", (1200, 600), RED).save(tmp_path / "own.png")
    Image.new("RGB", (64, 64), GREEN).save(host.folder / "far.png")
    pictures = {"own": "own.png", "far": f"{host.url}/far.png", "lost": "lost.png"}
    pictures["gone"] = f"{host.url}/gone.png"
    write_table(tmp_path, "id,file,thumbnail", *(f"{v},a.mp4,{at}" for v, at in pictures.items()))
    output = qosrec("catalog", "build", tmp_path)
    with site_of(tmp_path) as site:
        shown = [corners(site.thumbnail(video))[-1] for video in pictures]
        assert shown == ["red", "green", "blue", "blue"]
        assert site.thumbnail("own").size == (480, 240)
        Image.new("RGB", (64, 64), "white").save(tmp_path / "own.png")
        qosrec("catalog", "build", tmp_path)
        assert corners(site.thumbnail("own"))[-1] == "white"
    assert "lost.png is missing" in output
    assert "gone.png answers with error 404" in output


def test_the_parts_and_ids_that_a_downloader_leaves_are_no_videos_or_titles(tmp_path, qosrec):
    clips = study_of_clips(tmp_path) / "clips"
    whole = write_video(clips / "River walk [abcDEF12-_3].mp4")
    for name in ("River walk [abcDEF12-_3].f137", "Monaco.f1", "Whales [Documentary]"):
        shutil.copy(whole, clips / f"{name}.mp4")
    outputs = [qosrec("catalog", "check", tmp_path) for _ in range(2)]
    assert sorted(titles(tmp_path).values()) == ["Monaco.f1", "River walk", "Whales [Documentary]"]
    assert all("unfinished downloads: River walk [abcDEF12-_3].f137.mp4" in o for o in outputs)


@pytest.mark.parametrize("ranges", [True, False])
def test_an_address_gives_its_video_a_title_a_thumbnail_and_its_real_length(
    tmp_path, qosrec, host, ranges
):
    host.ranges = ranges
    river, city = f"{host.url}/river_walk.mp4?key=1", f"{host.url}/7f3a.mp4"
    write_table(tmp_path, "url,duration_s", f"{river},200", f"{city},")
    report = qosrec("catalog", "check", tmp_path)
    with site_of(tmp_path) as site:
        assert site.version.duration_s.tolist() == [3, 2]
        assert [corners(site.thumbnail(video))[-1] for video in (river, city)] == ["red", "green"]
    assert titles(tmp_path) == {river: "River walk", city: "Città di notte"}
    assert (f"{city} is on a host that ignores Range" in report) != ranges


def test_an_address_with_no_video_is_left_out_until_it_has_one(tmp_path, qosrec, host):
    (host.folder / "page.mp4").write_text("<html>Please sign in</html>")
    write_video(host.folder / "web.webm", "libvpx-vp9", "webm")
    write_video(host.folder / "offset.mp4", offset_s=60)
    files = ("river_walk.mp4", "gone é.mp4", "page.mp4", "web.webm", "offset.mp4")
    write_table(tmp_path, "id,url", *(f"{file[:3]},{host.url}/{file}" for file in files))
    report = qosrec("catalog", "check", tmp_path)
    assert build(Study.open(tmp_path)).version.ids == ["riv", "web", "off"]
    assert "gone é.mp4 answers with error 404" in report
    assert "page.mp4 is damaged, or is not a video" in report
    assert "web.webm is not H.264 and AAC in MP4" in report
    assert "offset.mp4 starts at 60 s" in report
    write_video(host.folder / "gone é.mp4")
    assert "4 videos" in qosrec("catalog", "check", tmp_path)


def test_only_build_and_check_contact_a_host_and_an_outage_changes_nothing(tmp_path, qosrec, host):
    write_table(tmp_path, "id,url", f"a,{host.url}/river_walk.mp4", f"b,{host.url}/7f3a.mp4")
    up_to_date(Study.open(tmp_path), media=True)
    assert host.asked == []
    qosrec("catalog", "build", tmp_path)
    version = build(Study.open(tmp_path)).version
    host.asked.clear()
    qosrec("catalog", "build", tmp_path)
    assert sorted(host.asked) == ["/7f3a.mp4", "/river_walk.mp4"]

    host.status = 503
    assert "river_walk.mp4 answers with error 503" in qosrec("catalog", "check", tmp_path)
    host.asked.clear()
    shutil.rmtree(tmp_path / "built")
    assert (up_to_date(Study.open(tmp_path), media=True).version.id, host.asked) == (version.id, [])


def test_a_host_that_breaks_off_gives_no_verdict(tmp_path, qosrec, host, capfd):
    host.ranges, host.most_bytes = False, 600
    write_table(tmp_path, "id,url", f"a,{host.url}/7f3a.mp4")
    report = qosrec("catalog", "check", tmp_path)
    assert "Unplayable: 0" in report
    assert "7f3a.mp4 broke off its answer" in report
    assert "Traceback" not in report + capfd.readouterr().err


def test_a_playlist_at_an_address_leads_nowhere_else(tmp_path, qosrec, host):
    parts = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{host.url}/river_walk.mp4\n"
    (host.folder / "list.m3u8").write_text(parts + "#EXT-X-ENDLIST\n")
    write_table(tmp_path, "id,url", f"a,{host.url}/list.m3u8")
    assert "list.m3u8 is damaged, or is not a video" in qosrec("catalog", "check", tmp_path)
    assert set(host.asked) == {"/list.m3u8"}
