"""The build encodes each clip's ladder, and the site serves the pieces of each plan."""

import io
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from testbed import Study
from testbed.study.building import build
from tests.studies import Participant, app_of, exported, write_study
from tests.videos import RATE, write_video

LADDER = [[48, 60], [72, 200], [144, 500], [240, 900]]
NETWORK = {
    "access": "trace.csv",
    "ladder": LADDER,
    "segment_s": 0.7,
    "abr": "rate",
    "first_kbps": 60,
}


def adaptive_study(folder, **clip):
    write_video(folder / "clip.mp4", **{"seconds": 3, "sound": "aac"} | clip)
    (folder / "trace.csv").write_text("time_s,kbps\n0,5000\n9,5000")
    return write_study(folder, clip="clip.mp4", network=NETWORK)


def pieces_of(person, kind):
    """Each piece's start, and its frames as they decode with nothing but their file's header."""
    track = person.player["tracks"][kind]
    for piece in track["pieces"]:
        file = track["files"][piece["file"]]
        content = person.client.get(file["url"]).data
        own = content[slice(*piece["bytes"])]
        with av.open(io.BytesIO(content[: file["header"]] + own)) as joined:
            shape = kind == "video" and joined.streams.video[0].display_aspect_ratio
            yield piece["start_s"], list(joined.decode()), len(own), shape


@pytest.mark.parametrize(
    "clip",
    [{}, {"rotation": 90, "offset_s": 60}, {"sound_s": 1}, {"aspect": Fraction(4, 3)}],
    ids=str,
)
def test_the_pieces_join_with_no_frame_lost_and_in_one_shape(tmp_path, qosrec, clip):
    qosrec("catalog", "build", adaptive_study(tmp_path, **clip))
    with app_of(tmp_path) as app:
        person = Participant(app).start()
        starts_s, pieces, sizes, shapes = zip(*pieces_of(person, "video"), strict=True)
        sound = [(start_s, frames) for start_s, frames, *_ in pieces_of(person, "audio")]
        version = app.extensions["live_study"].current
    assert [frame.time for piece in pieces for frame in piece] == pytest.approx(
        np.arange(3 * RATE) / RATE
    )
    assert all(
        0 <= piece[0].time - at_s + 1e-6 < 1 / RATE
        for at_s, piece in zip(starts_s, pieces, strict=True)
    )
    top_px = 160 if clip.get("rotation") else 96
    assert [piece[0].height for piece in pieces] == [48, *[top_px] * 3]
    assert len(set(shapes)) == 1
    assert sum(frame.samples for _, frames in sound for frame in frames) >= 3 * 48_000
    own = version.networks.sizes
    assert own.kbps[own.first_row[0], 0] * 0.7 * 125 == pytest.approx(sizes[0])


def test_a_silent_clip_has_no_sound_to_fetch(tmp_path, qosrec):
    qosrec("catalog", "build", adaptive_study(tmp_path, sound=None))
    with app_of(tmp_path) as app:
        assert list(Participant(app).start().player["tracks"]) == ["video"]


def test_lost_or_damaged_rungs_are_waited_for_and_made_again_as_the_same_version(tmp_path, qosrec):
    qosrec("catalog", "build", adaptive_study(tmp_path))
    version, rungs = (
        build(Study.open(tmp_path)).version.id,
        sorted((tmp_path / "built" / "ladders").iterdir()),
    )
    contents = [file.read_bytes() for file in rungs]
    with app_of(tmp_path) as app:
        person = Participant(app).start()
        for file, content in zip(rungs, contents, strict=True):
            file.write_bytes(content[:-9])
        assert person.open().player["tracks"]["video"]["pieces"] == []
        assert "videos are unavailable just now" in person.fail().page
        shutil.rmtree(tmp_path / "built")
        assert version in qosrec("catalog", "build", tmp_path)
        assert [file.read_bytes() for file in rungs] == contents
        assert person.open().send(video=person.offered[0]).finish().code
    assert exported(tmp_path).sessions["status"].to_list() == ["completed"]
