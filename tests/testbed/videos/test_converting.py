"""Any video that can be decoded is served as one that every browser plays."""

import random
from fractions import Fraction

import pytest

from tests.studies import served
from tests.videos import corners, described, site_of, study_of_clips, write_video

KINDS = {
    "suits.mp4": {"sound": "aac"},
    "index last.mp4": {"sound": "aac", "index_first": False},
    "offset.mp4": {"sound": "aac", "offset_s": 60},
    "broadcast.mp4": {"container": "mpegts", "sound": "mp2"},
    "flash.mp4": {"container": "flv", "sound": "aac"},
    "old.mp4": {"codec": "mpeg4", "container": "avi", "sound": "libmp3lame"},
    "vorbis.mp4": {"sound": "vorbis"},
    "matroska.mkv": {"container": "matroska", "sound": "libopus", "offset_s": 5},
    "av1.mp4": {"codec": "libsvtav1", "sound": "aac"},
    "phone.mov": {"codec": "libx265", "container": "mov", "pixels": "yuv420p10le", "sound": "aac"},
    "web.webm": {"codec": "libvpx-vp9", "container": "webm", "sound": "libopus"},
    "full colour.mp4": {"pixels": "yuv444p", "size": (161, 97), "sound": "aac"},
    "long sound.mp4": {"seconds": 1, "sound": "aac", "sound_s": 2},
}
PLAY = """async source => {
    const video = Object.assign(document.createElement("video"), {src: source, muted: true});
    document.body.append(video);
    await new Promise((loaded, failed) => {
        video.onloadeddata = loaded;
        video.onerror = () => failed(Error(`${source}: ${video.error.message}`));
    });
    const start_s = video.currentTime;
    video.playbackRate = 4;
    await new Promise((ended, failed) => {
        Object.assign(video, {onended: ended, onerror: () => failed(Error(video.error.message))});
        video.play();
    });
    const context = new OffscreenCanvas(4, 10).getContext("2d");
    context.drawImage(video, 0, 0, 4, 10);
    const pixel = (x, y) => [...context.getImageData(x, y, 1, 1).data];
    const [corner, ground] = [pixel(0, 2), pixel(3, 7)];
    const heard = video.webkitAudioDecodedByteCount > 0;
    return {start_s, end_s: video.currentTime, height: video.videoHeight, corner, ground, heard};
}"""


def name_of(file):
    return file.rpartition(".")[0]


def state_of(folder):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns, file.stat().st_ctime_ns)
        for file in folder.iterdir()
    }


@pytest.fixture(scope="module")
def study(tmp_path_factory, qosrec):
    folder = study_of_clips(tmp_path_factory.mktemp("kinds"), delivery={"height_px": 48})
    for file, kind in KINDS.items():
        write_video(folder / "clips" / file, **kind)
    originals = state_of(folder / "clips")
    qosrec("catalog", "build", folder)
    assert state_of(folder / "clips") == originals
    return folder


@pytest.fixture(scope="module")
def site(study):
    with site_of(study) as site:
        yield site


@pytest.mark.parametrize("file", KINDS)
def test_a_video_is_served_as_h264_and_aac_in_mp4_from_time_zero(site, file):
    for height_px in (None, 48):
        video = site.video(name_of(file), height_px)
        assert (video.is_plain_mp4, video.pixels) == (True, "yuv420p")
        assert video.codecs == ["h264", "aac"]
        assert (video.times_s[0], video.times_s[-1]) == pytest.approx((0, 1.96), abs=0.09)
        assert video.loudness == pytest.approx(0.21, abs=0.03)
        assert corners(video.image) == ["white", "blue", "blue", "blue"]
        planned_s = site.version.duration_s[site.version.ids.index(name_of(file))]
        assert video.duration_s == pytest.approx(planned_s, abs=0.06)


def test_what_already_suits_is_not_encoded_again(study, site):
    assert site.get("suits") == (study / "clips" / "suits.mp4").read_bytes()
    for name in ("index last", "offset", "broadcast", "flash", "vorbis", "matroska"):
        [original] = study.glob(f"clips/{name}.*")
        assert site.video(name).samples == described(original.read_bytes()).samples, name


def test_chromium_plays_each_one_to_its_end(study, site, page):
    version = site.version
    with served(study) as (url, _):
        page.goto(url)
        page.check("[name=agree]")
        with page.expect_navigation():
            page.click("form button")
        for file in KINDS:
            source = f"/media/{version.id}/{version.ids.index(name_of(file))}"
            for query, height_px in (("", 96), ("?height=48", 48)):
                seen = page.evaluate(PLAY, source + query)
                assert (seen["start_s"], seen["end_s"]) == pytest.approx((0, 2), abs=0.1), file
                assert (seen["height"], seen["heard"]) == (height_px, True), file
                assert seen["corner"][:3] == pytest.approx([255, 255, 255], abs=20), file
                assert seen["ground"][:3] == pytest.approx([30, 30, 200], abs=25), file


def test_a_file_that_is_not_whole_is_left_out_by_name(tmp_path, qosrec):
    clips = study_of_clips(tmp_path) / "clips"
    whole = write_video(clips / "whole.mp4", seconds=4).read_bytes()
    middle = len(whole) // 2
    (clips / "holed.mp4").write_bytes(whole[:middle] + bytes(3000) + whole[middle + 3000 :])
    (clips / "empty.mp4").touch()
    (clips / "list.mp4").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nwhole.mp4\n")
    for file, kind in {
        "cut.mp4": {"offset_s": 60},
        "cut.avi": {"codec": "mjpeg", "container": "avi", "pixels": "yuvj420p"},
    }.items():
        data = write_video(clips / file, seconds=4, **kind).read_bytes()
        (clips / file).write_bytes(data[: len(data) // 2])
    report = qosrec("catalog", "check", tmp_path)
    assert "1 videos" in report
    for reason in (
        "holed.mp4 is damaged at ",
        "empty.mp4 is damaged",
        "list.mp4 is damaged",
        "cut.mp4 is cut short, at 2 of 4 s",
        "cut.avi is cut short, at 2 of 4 s",
    ):
        assert reason in report


def test_random_damage_gives_a_named_refusal_or_a_video_that_decodes(tmp_path, qosrec, study):
    clips, rng = study_of_clips(tmp_path) / "clips", random.Random(0)
    write_video(clips / "whole.mp4")
    names = [f"{number} {file}" for number in range(3) for file in KINDS]
    for name in names:
        data = bytearray((study / "clips" / name[2:]).read_bytes())
        for _ in range(rng.choice([1, 4, 30])):
            data[rng.randrange(rng.choice([1500, len(data)]))] = rng.randrange(256)
        (clips / name).write_bytes(data)
    qosrec("catalog", "build", tmp_path)
    report = qosrec("catalog", "check", tmp_path)
    with site_of(tmp_path) as site:
        kept = [name for name in names if name_of(name) in site.version.ids]
        assert 0 < len(kept) < len(names)
        assert all(f": {name} " in report for name in names if name not in kept)
        assert all(site.video(name_of(name)).is_plain_mp4 for name in kept)


def test_a_tag_in_an_old_encoding_does_no_harm(tmp_path, qosrec):
    clip = write_video(study_of_clips(tmp_path) / "clips" / "tagged.mov", container="mov")
    data = clip.read_bytes()
    assert b"VideoHandler" in data
    clip.write_bytes(data.replace(b"VideoHandler", "Видеодорожка".encode("cp1251")))
    assert "Unplayable: 0" in qosrec("catalog", "check", tmp_path)


def test_a_lowered_video_has_the_shape_that_is_shown_and_is_never_enlarged(tmp_path, qosrec):
    clips = study_of_clips(tmp_path, delivery={"height_px": 60}) / "clips"
    write_video(clips / "dvd.mp4", size=(180, 120), aspect=Fraction(32, 27))
    write_video(clips / "upright.mp4", size=(96, 160))
    for turn in (90, 180, 270):
        write_video(clips / f"turned {turn}.mp4", rotation=turn)
    qosrec("catalog", "build", tmp_path)
    with site_of(tmp_path) as site:
        lowered = {name: site.video(name, 60).image for name in site.version.ids}
        for name, image in lowered.items():
            assert corners(image) == corners(site.video(name).image), name
            assert corners(image) == corners(site.thumbnail(name)), name
    assert {name: image.size for name, image in lowered.items()} == {
        "dvd": (106, 60),
        "turned 180": (100, 60),
        **dict.fromkeys(["upright", "turned 90", "turned 270"], (36, 60)),
    }


def test_a_phones_mirrored_hdr_clip_is_the_right_way_round_and_as_bright(tmp_path, qosrec):
    clips = study_of_clips(tmp_path) / "clips"
    write_video(clips / "mirrored.mp4", mirrored=True)
    write_video(clips / "turned.mp4", mirrored=True, rotation=90)
    # HLG puts the white of paper at three quarters of its range.
    write_video(clips / "bright.mp4", hdr=True, colour=(191, 191, 191))
    qosrec("catalog", "build", tmp_path)
    with site_of(tmp_path) as site:
        assert corners(site.video("mirrored").image) == ["blue", "white", "blue", "blue"]
        assert corners(site.video("turned").image) == ["blue", "blue", "blue", "white"]
        assert min(site.video("bright").image.getpixel((120, 60))) > 235


def test_a_video_below_the_lower_height_is_shown_and_recorded_as_it_is(tmp_path, qosrec):
    write_video(study_of_clips(tmp_path, delivery={"height_px": 240}) / "clips" / "small.mp4")
    output = qosrec("catalog", "build", tmp_path)
    with site_of(tmp_path) as site:
        person = site.person.send()
        assert "height" not in person.send(video=person.offered[0]).player["source"]
    assert "own resolution: small" in output
