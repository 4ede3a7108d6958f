"""Ladders, size tables and scripts: what is read, and what is refused."""

import json

import pytest

from recommender.delivery.delivery import Viewing
from testbed import Study
from testbed.study.building import build
from tests.studies import write_study

NETWORK = {"access": "trace.csv"}
DROP = {"from_s": 1, "to_s": 2, "height_px": 120}
STALL = {"at_s": 5, "stall_ms": 500}
SIZES = "segment,kbps,bytes\n1,400,150000\n1,900,500000\n2,400,250000\n2,900,400000\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "trace.csv").write_text("time_s,kbps\n0,1500\n9,1500")
    return tmp_path


def networks_with(folder, name, text, **network):
    (folder / name).write_text(text)
    write_study(folder, duration_s=6, network=NETWORK | {"sizes": name} | network)
    return build(Study.open(folder)).version.networks


def test_a_size_table_gives_the_ladder_and_may_have_rows_for_one_video(folder):
    own = "".join(
        f"{row},v3\n" for row in ("0,900,450000", "1,900,90000", "0,400,50000", "1,400,9000")
    )
    networks = networks_with(
        folder, "sizes.csv", SIZES.replace("\n", ",\n").replace("bytes,", "bytes,video") + own
    )
    sizes = networks.sizes
    assert networks.ladder == [[240, 400], [360, 900]]
    assert sizes.kbps.tolist() == [[300, 1000], [500, 800], [100, 900], [36, 360]]
    assert (sizes.first_row[2:5].tolist(), set(sizes.rows)) == ([0, 2, 0], {2})


def test_sabres_sizes_are_read(folder, shared_data):
    text = (shared_data / "abr" / "bbb.json").read_text()
    networks = networks_with(folder, "bbb.json", text, segment_s=3)
    assert [kbps for _, kbps in networks.ladder] == json.loads(text)["bitrates_kbps"]
    assert networks.sizes.kbps[0, 0] == pytest.approx(886_360 / 3000)


@pytest.mark.parametrize(
    ("text", "network", "message"),
    [
        (SIZES + "2,900,1\n", {}, "is listed twice"),
        (SIZES + "3,900,400000\n", {}, "lacks one of the 2 bitrates"),
        (SIZES.replace("\n2,", "\n3,"), {}, "after a segment that is missing"),
        (SIZES.replace("000\n", "\n"), {}, "Are they in bytes"),
        (SIZES, {"segment_s": 2}, "suit segments of 4 s"),
        (SIZES, {"ladder": [[240, 400], [480, 1000]]}, "no sizes at 1000 kbps"),
        ("video,segment,kbps,bytes\nnone,1,400,200000", {}, "'none' is not an id"),
        (
            "segment,kbps,bytes\n" + "".join(f"{n},{400 + n},200000\n" for n in range(20)),
            {},
            "20 bitrates",
        ),
        (
            "segment,kbps,bytes,height\n1,400,200000,720\n1,900,450000,240",
            {},
            "sizes.csv: .*must not fall",
        ),
        (SIZES.replace("bytes", "Größe"), {}, "sizes_columns = { bytes"),
        ("segment,kbps,bytes\n", {}, "sizes.csv"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_size_table_that_would_mislead_is_refused(folder, text, network, message):
    with pytest.raises(ValueError, match=message):
        networks_with(folder, "sizes.csv", text, **network)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": {"abr": "bola"}}, "give access, or the path to the origin"),
        ({"network": NETWORK | {"abr": "BOLA"}}, "network.abr: 'BOLA' should be buffer, rate"),
        ({"network": NETWORK | {"abr": "mpc", "bitrate_kbps": 900}}, "leave out abr"),
        ({"network": NETWORK | {"ladder": [[300, 240], [200, 480]]}}, "heights must not fall"),
        ({"network": NETWORK | {"ladder": [300, 750]}}, "network.ladder"),
        ({"network": NETWORK | {"scale": 2}}, "for access it is access_scale"),
        ({"network": NETWORK | {"abr": "none.py:rule"}}, "network.abr names none.py"),
        ({"network": NETWORK, "delivery": {"quality": [DROP]}}, "[network] decides the quality"),
        ({"arms": {"a": {"abr": "mpc"}}}, "abr needs [network]"),
        ({"delivery": {"stalls": [STALL], "stall_ms": 300}}, "replaces the beat"),
        ({"delivery": {"stalls": [STALL, STALL]}}, "5 s and 5 s must be 0.25 s apart"),
        ({"delivery": {"stalls": [STALL | {"at_s": 0}]}}, "is startup_ms"),
        ({"delivery": {"stalls": [{"at_s": 5}]}}, "delivery.stalls.1.stall_ms is missing"),
        ({"delivery": {"quality": [DROP | {"kpbs": 1}]}}, "Did you mean kbps?"),
        ({"delivery": {"quality": [DROP, DROP | {"from_s": 1.5}]}}, "overlap at 1.5 s"),
        ({"delivery": {"quality": [DROP | {"to_s": 1}]}}, "to_s must come after from_s"),
        *(
            ({"cache": {"size": size}}, "a whole number of videos")
            for size in ("101%", "5 Gbit", 0.05, -1, True)
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_setting_that_cannot_work_is_named(folder, qosrec, settings, message):
    assert message in qosrec("catalog", "check", write_study(folder, **settings), fails=True)


def test_an_arm_may_have_a_script_beside_a_beat_or_a_beat_beside_a_script(folder):
    def stalls(delivery, arm):
        write_study(folder, duration_s=10, delivery=delivery, arms={"usual": {}, "own": arm})
        version = build(Study.open(folder)).version
        return [version.delivery(name).plan(Viewing(1, 10.0)).stalls for name in ("usual", "own")]

    assert stalls({"stall_ms": 300}, {"stalls": [STALL]}) == [((8, 300),), ((5, 500),)]
    assert stalls({"stalls": [STALL]}, {"stall_ms": 0}) == [((5, 500),), ()]


@pytest.mark.parametrize("settings", [{"network": NETWORK}, {"delivery": {"quality": [DROP]}}])
@pytest.mark.parametrize(
    ("youtube", "name"), [(True, "A YouTube embed"), (False, "A video by url")]
)
def test_a_video_that_cannot_switch_is_simulated_but_not_served(
    folder, qosrec, settings, youtube, name
):
    write_study(folder, youtube=youtube, **settings)
    assert f"{name} cannot be told which quality" in qosrec("serve", folder, fails=True)
    assert "can be simulated but not served" in qosrec("catalog", "check", folder)
    assert "Watch time a view" in qosrec(
        "simulate", folder, "--sessions", 20, "--out", folder / "out"
    )


def test_a_script_that_outlasts_the_videos_is_pointed_out(folder, qosrec):
    write_study(folder, duration_s=4, delivery={"stalls": [STALL]})
    assert "Too short for all of the script" in qosrec("catalog", "check", folder)
