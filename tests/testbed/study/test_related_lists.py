"""What participants are offered where related lists are short, weak or span regions."""

import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from testbed.study.building import build
from testbed.study.folder import Study
from testbed.study.versions.file import load_version
from tests.processes import ROOT
from tests.studies import set_settings


def version_of(folder, rows=None, **settings):
    if rows:
        (folder / "videos.csv").write_text("\n".join(rows), encoding="utf-8")
    if settings or rows:
        set_settings(folder, **settings)
    return build(Study.open(folder)).version


def slate(version, video, arm="related", region=None):
    return version.recommender(arm, region or version.regions[0]).slate(int(video))


def reached(version, region=None, clicks=4):
    met = set(version.regional_of[region or version.regions[0]].trending.tolist())
    for _ in range(clicks):
        met |= {slot.video for video in met for slot in slate(version, video, region=region)}
    return met


def init_with(qosrec, folder, clip, names):
    (folder / "media").mkdir()
    for name in names:
        shutil.copy(clip, folder / "media" / f"{name}.mp4")
    return qosrec("init", folder, "--media", folder / "media")


def test_clips_whose_names_share_no_word_can_all_be_reached_and_nudged(tmp_path, qosrec, clip):
    said = init_with(qosrec, tmp_path, clip, [f"word{n}" for n in range(24)])
    version = version_of(tmp_path)
    assert len(reached(version)) == 24
    assert np.mean([any(s.nudged for s in slate(version, v, "bfs")) for v in range(24)]) > 0.9
    assert "cannot differ" not in said
    assert "reach" not in said


@pytest.mark.parametrize("title", ["word{n}", "Clip {n}", "A cat at home {n}", "Same"])
@pytest.mark.parametrize("videos", [7, 24, 100])
def test_titles_that_tell_nothing_apart_favour_no_video(tmp_path, title, videos):
    rows = ["id,title", *(f"v{n},{title.format(n=n)}" for n in range(videos))]
    version = version_of(tmp_path, rows)
    shown = Counter(slot.video for video in range(videos) for slot in slate(version, video))
    assert len(reached(version)) == videos
    assert set(shown.values()) <= {4, 5, 6}


def test_sessions_start_on_every_topic_where_no_views_are_known(tmp_path):
    rows = ["id,title", *(f"{kind}{n},{kind}" for kind in ("cats", "dogs") for n in range(12))]
    assert len(reached(version_of(tmp_path, rows))) == 24


def test_init_and_check_name_the_clips_that_no_session_can_reach(tmp_path, qosrec, clip):
    # The six foxes fill each other's slates, so no slot is left for the kite.
    names = [*(f"a red fox in snow {n}" for n in range(6)), "a red kite"]
    said = init_with(qosrec, tmp_path, clip, names)
    assert "Out of a session's reach without nudging: 1: a red kite" in said
    assert "raise session.views" in said
    assert "reach without nudging: 1: a red kite" in qosrec("catalog", "check", tmp_path)


def test_a_weak_match_counts_as_unrelated_but_still_fills_first(tmp_path):
    words = [" ".join(f"w{n}x{k}" for k in range(9)) for n in range(30)]
    rows = ["id,title", *(f"v{n},{words[n]} {'live' * (n < 2)}" for n in range(30))]
    first = slate(version_of(tmp_path, rows), 0)[0]
    assert (first.video, first.relevance) == (1, 0)
    first = slate(version_of(tmp_path, rows, catalog={"min_similarity": 0.05}), 0)[0]
    assert (first.video, first.relevance) == (1, pytest.approx(0.081, abs=0.001))


def test_filling_keeps_to_the_channel_and_then_the_category(tmp_path):
    rows = ["id,channel,category", *(f"v{n},c{n % 20},k{n % 4}" for n in range(60))]
    (tmp_path / "related.csv").write_text("video,related\nv1,v2")
    rows = [f"{rows[0]},trending", *(f"{row},1" for row in rows[1:])]
    videos = [
        s.video for s in slate(version_of(tmp_path, rows, catalog={"related": "related.csv"}), 0)
    ]
    assert set(videos[:2]) == {20, 40}
    assert [video % 4 for video in videos] == [0] * 5


@pytest.mark.parametrize("rule", ["paper", "popular", "greedy"])
def test_each_real_chart_keeps_to_its_own_videos(tmp_path, shared_data, rule):
    charts = {region: shared_data / "trending" / f"{region}.csv" for region in ("US", "BR")}
    tables = list(map(str, charts.values()))
    version = version_of(tmp_path, catalog={"videos": tables}, cache={"rule": rule})
    for region, chart in charts.items():
        text = chart.read_text(encoding="utf-8")
        own = {index for index, video in enumerate(version.ids) if f'"{video}"' in text}
        assert 50 <= len(version.regional_of[region].cached) <= len(own) / 2
        assert set(version.regional_of[region].cached) <= own
        assert reached(version, region, clicks=12) == own
        slots = [slot for video in own for slot in slate(version, video, "bfs", region)]
        assert {slot.video for slot in slots} <= own
        assert 0.3 < np.mean([slot.relevance == 0 for slot in slots]) < 0.8


def test_a_small_region_borrows_only_after_its_own_videos(tmp_path):
    rows = ["id,title,region", *(f"v{n},Cats,{'GR' if n >= 27 else 'US'}" for n in range(30))]
    videos = [slot.video for slot in slate(version_of(tmp_path, rows), 29, region="GR")]
    assert (set(videos[:2]), len(videos)) == ({27, 28}, 5)


def test_given_lists_may_leave_the_region_and_filling_leads_back(tmp_path):
    rows = ["id,region", *(f"v{n},{'GR' if n < 20 else 'US'}" for n in range(40))]
    (tmp_path / "related.csv").write_text("video,related\nv0,v39")
    version = version_of(tmp_path, rows, catalog={"related": "related.csv"})
    assert slate(version, 0, region="GR")[0].video == 39
    assert [slot.video < 20 for slot in slate(version, 39, region="GR")] == [True] * 5


def test_simulated_sessions_start_in_their_own_region(tmp_path, qosrec):
    rows = ["id,region,views", *(f"{r}{n},{r},{n + 1}" for r in ("GR", "US") for n in range(20))]
    version_of(tmp_path, rows, regions=["GR"], simulation={"start": "popular"})
    qosrec("simulate", tmp_path, "--sessions", 50, "--out", tmp_path / "out")
    assert not re.search(r",US\d", (tmp_path / "out" / "views.csv").read_text())


def test_a_sparse_crawl_gains_no_hits_from_its_filling(tmp_path, shared_data, qosrec):
    crawl = {"crawl": str(shared_data / "youtube-graph")}
    version = version_of(tmp_path, catalog=crawl, cache={"size": 10}, arms={"related": {}})
    said = qosrec("simulate", tmp_path, "--sessions", 5000, "--out", tmp_path / "out")
    arm = json.loads((tmp_path / "out" / "summary.json").read_text())["arms"]["related"]
    assert arm["hit_ratio"] < 0.02
    assert "Hit ratio, related clicks" in said

    slots = [slot for video in range(len(version.ids)) for slot in slate(version, video)]
    fillers = [slot.video for slot in slots if slot.relevance == 0]
    assert np.isin(fillers, version.regionals[0].cached).mean() < 2 * 10 / len(version.ids)
    assert max(Counter(fillers).values()) < 50


def test_a_version_of_the_first_release_keeps_its_slates(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "stored" / "0.1.0.zip", tmp_path)
    shutil.unpack_archive(tmp_path / "backup.zip", tmp_path)
    version = load_version(tmp_path / "versions", "9f0e0ff87842")
    # Video 20 lists 21 to 28, and that release topped a list up with the trending 0 to 5.
    slots = version.recommender("bfs", "GR").slate(20, excluded=[1, *range(21, 27)])
    assert [slot.baseline for slot in slots] == [27, 28, 0, 2, 3]
    assert [slot.baseline_relevance == 0 for slot in slots] == [False, False, True, True, True]
