import json

import pytest

from tests.browser import acting
from tests.measured_networks import write_network_study
from tests.studies import exported, served, write_study


def test_the_stalls_delivered_follow_a_real_traces_plan(page, tmp_path, clip, shared_data):
    trace = shared_data / "traces" / "3g" / "report.2010-09-13_1003CEST.json"
    network = {"traces": str(trace), "segment_s": 1.0, "bitrate_kbps": 2600.0}
    with served(write_study(tmp_path, clip=clip, network=network)) as (url, _):
        acting.reach_first_video(page, url, "Video 1")
        plan = json.loads(page.locator("form.watch").get_attribute("data-player"))["plan"]
        acting.play_to_end(page)
        acting.go_on(page, 1)
    dataset = exported(tmp_path)
    stalls = dataset.events.filter(type="stall")
    positions, lengths = zip(*plan["stalls"], strict=True)
    assert len(set(lengths)) == 3
    assert stalls["position_s"].to_list() == pytest.approx(positions, abs=0.4)
    assert stalls["planned_ms"].to_list() == list(lengths)
    # A busy machine can only lengthen a stall. benchmarks/stalls.py measures how exact they are.
    assert (stalls["duration_ms"] > stalls["planned_ms"] - 150).all()
    assert dataset.views["startup_ms"][0] > plan["startup_ms"] - 100 > 1000
    assert dataset.sessions["network"].to_list() == [trace.name]


def test_the_slate_changes_with_the_participants_network(page, tmp_path, clip):
    slates, network = {}, {"table": "qos.csv", "bitrate_kbps": 4000, "segment_s": 1}
    study = write_network_study(tmp_path, clip, session={"slate": 3}, network=network)
    with served(study) as (url, _):
        for region in ("Greece", "Brazil"):
            page.context.clear_cookies()
            acting.reach_first_video(page, url, "Video 0", region)
            slates[region] = page.locator(".slate .name").all_inner_texts()
    parities = {region: [int(title[-1]) % 2 for title in slate] for region, slate in slates.items()}
    assert parities == {"Greece": [0, 0, 0], "Brazil": [1, 1, 1]}
