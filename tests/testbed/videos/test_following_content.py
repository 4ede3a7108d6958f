"""Versions and the files in built/ follow the content of the clips, and mend themselves."""

import gc
import os
import resource
import shutil
import subprocess

import av
import pytest

from testbed.cli.studies import up_to_date
from testbed.files import read_arrays, write_arrays
from testbed.study.building import build
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from tests.processes import QOSREC
from tests.videos import GREEN, RED, corners, site_of, study_of_clips, write_video

LOWER = {"height_px": 48}


def start_serving(folder):
    """What `serve` does before it listens."""
    return up_to_date(Study.open(folder), media=True).version


def colours(site, video, version=None):
    images = [site.video(video, height_px, version).image for height_px in (None, 48)]
    return [corners(image)[-1] for image in images]


@pytest.fixture
def study(tmp_path):
    write_video(tmp_path / "clips" / "a.mp4", colour=RED)
    write_video(tmp_path / "clips" / "b.mp4", colour=RED, index_first=False)
    return study_of_clips(tmp_path, delivery=LOWER)


def test_another_folder_with_the_same_names_gives_its_own_clips(study, qosrec):
    write_video(study / "others" / "a.mp4", colour=GREEN)
    qosrec("catalog", "build", study)
    study_of_clips(study, delivery=LOWER, catalog={"media": "others"})
    qosrec("catalog", "build", study)
    with site_of(study) as site:
        assert [*colours(site, "a"), corners(site.thumbnail("a"))[-1]] == ["green"] * 3


def test_a_replaced_clip_makes_a_version_and_a_session_keeps_the_one_it_began_with(study):
    clip = study / "clips" / "a.mp4"
    red, green = clip.read_bytes(), write_video(study / "green", colour=GREEN).read_bytes()

    def save_with_one_size_and_date(data):
        padding = 100_000 - len(data)
        clip.write_bytes(data + padding.to_bytes(4) + b"free" + bytes(padding - 8))
        os.utime(clip, (10**9, 10**9))

    save_with_one_size_and_date(red)
    first = start_serving(study)
    with site_of(study) as running:
        save_with_one_size_and_date(green)
        assert colours(running, "a") == ["red", "red"]
    assert start_serving(study).id != first.id
    with site_of(study) as site:
        assert (colours(site, "a", first), colours(site, "a")) == (["red"] * 2, ["green"] * 2)

    # Once the first clip is nowhere, the new one still never passes for it.
    shutil.rmtree(study / "built")
    start_serving(study)
    with site_of(study) as site:
        assert colours(site, "b", first) == ["red", "red"]
        with pytest.raises(AssertionError, match="503"):
            site.get("a", version=first)


def test_unchanged_clips_are_neither_read_nor_converted_again(study, qosrec, monkeypatch):
    first = start_serving(study)
    made = {file: file.stat().st_mtime_ns for file in study.glob("built/*/*")}
    monkeypatch.setattr(av, "open", None)
    # A copy has new dates, so it is hashed; but its content is known.
    (study / "clips").rename(study / "kept")
    shutil.copytree(study / "kept", study / "clips", copy_function=shutil.copy)
    assert start_serving(study).id == first.id
    monkeypatch.setattr("hashlib.file_digest", None)
    qosrec("catalog", "build", study)
    assert {file: file.stat().st_mtime_ns for file in study.glob("built/*/*")} == made


@pytest.mark.parametrize("share_left", [None, 0, 0.6])
def test_each_built_file_is_made_again_if_it_is_deleted_or_cut_short(study, share_left):
    version = start_serving(study)
    files = [file for file in study.glob("built/**/*.*") if file.suffix != ".lock"]
    assert {file.suffix for file in files} == {".json", ".npz", ".mp4", ".jpg"}
    for file in [*files, *study.glob("versions/*")]:
        if share_left is None:
            file.unlink()
        else:
            os.truncate(file, int(file.stat().st_size * share_left))
        assert start_serving(study).id == version.id
        with site_of(study) as site:
            for video in "ab":
                assert [*colours(site, video), corners(site.thumbnail(video))[-1]] == ["red"] * 3
            assert ">A<" in site.person.send().page, file.name


@pytest.mark.parametrize("knows_its_clips", [False, True])
def test_the_files_of_a_session_on_an_earlier_version_are_made_again(study, knows_its_clips):
    first = start_serving(study)
    with site_of(study):
        pass
    if not knows_its_clips:
        # As a version of format 1.
        file = study / "versions" / f"{first.id}.npz"
        header, arrays = read_arrays(file)
        write_arrays(file, header | {"clips": {}}, arrays)
    shutil.rmtree(study / "built")
    start_serving(study_of_clips(study, delivery={"height_px": 64}))
    with site_of(study) as site:
        earlier = load_version(study / "versions", first.id)
        assert colours(site, "a", earlier) == ["red", "red"]
        assert site.get("a", ".jpg", earlier)


def test_nothing_that_owns_threads_is_left_for_a_forked_worker_to_free(study):
    def filters():
        return [held for held in gc.get_objects() if type(held) is av.filter.Graph]

    gc.collect()
    gc.disable()
    try:
        start_serving(study)
        assert filters() == []
    finally:
        gc.enable()


def test_a_study_inside_the_media_folder_adds_no_videos_to_another(study):
    start_serving(study)
    other = study / "other"
    other.mkdir()
    assert start_serving(study_of_clips(other, catalog={"media": ".."})).ids == [
        "clips/a",
        "clips/b",
    ]


def test_a_table_saved_during_a_long_build_is_read_by_the_next(study):
    table = study / "videos.csv"
    table.write_text("id,file\na,clips/a.mp4")
    opened = Study.open(study_of_clips(study, catalog={}))
    build(opened, progress=lambda *_: table.write_text("id,file\nrenamed,clips/a.mp4"))
    assert build(opened).version.ids == ["renamed"]


def test_a_full_disk_gives_one_message_and_blames_no_video(study, qosrec):
    write_video(study / "clips" / "long.mp4", "mpeg4", size=(320, 96), seconds=8)
    qosrec("catalog", "check", study)

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    run = subprocess.run(
        [*QOSREC, "catalog", "build", study],
        capture_output=True,
        text=True,
        preexec_fn=leave_little_room,
    )
    assert (run.returncode, "Traceback" in run.stderr) == (1, False)
    assert f"no room to build in {study}" in run.stderr
    assert not list(study.glob("built/*/.partial*"))
    assert "3 videos" in qosrec("catalog", "build", study)
