"""The real API client against a local fake."""

import json
import logging
import re
from collections import Counter

import pytest

from testbed.sources.youtube import api
from testbed.study.building import build
from testbed.study.catalogs.stored import load_listing
from testbed.study.folder import Study
from tests.fake_youtube import FAULTS, KEY, error, fake_youtube
from tests.studies import Participant, app_of, exported, set_settings


@pytest.fixture
def youtube(shared_data, monkeypatch):
    with fake_youtube(shared_data / "youtube-api") as fake:
        monkeypatch.setenv(api.ENDPOINT_VARIABLE, fake.url)
        monkeypatch.setenv(api.KEY_VARIABLE, KEY)
        monkeypatch.setattr(api, "RETRY_PAUSES_S", (0, 0, 0))
        yield fake


@pytest.fixture
def study(tmp_path):
    set_settings(
        tmp_path,
        regions=["US", "BR"],
        youtube={"pool": 400, "search_budget": 2, "playlists": ["PLAY"]},
    )
    return tmp_path


def test_charts_are_paged_filtered_and_widened_within_the_stated_quota(youtube, study, qosrec):
    youtube.mishaps += [error(503, "backendError"), error(429, "rateLimitExceeded")]
    output = qosrec("catalog", "build", study)
    version = build(Study.open(study)).version
    trending = [version.ids[video] for video in version.regional_of["BR"].trending]
    assert trending == [f"BR00{n:07}" for n in range(len(FAULTS), 50 + len(FAULTS))]
    assert {id[:4] for id in version.ids} >= {"US10", "BR20", "PLAY", "UC0_", "SRCH"}
    assert min(int(id[4:]) for id in version.ids) == len(FAULTS)
    assert Counter(resource for resource, _ in youtube.calls)["search"] == 2
    assert len(youtube.calls) <= int(re.search(r"at most (\d+)", output)[1])
    assert "made for kids" in output
    own = {
        id[:4]
        for id, is_own in zip(version.ids, version.regional_of["BR"].own, strict=True)
        if is_own
    }
    assert own - {"SRCH"} == {"BR00", "BR10", "BR20", "PLAY", "UC0_", "UC1_", "UC2_"}
    spent = len(youtube.calls)
    qosrec("catalog", "build", study)
    assert len(youtube.calls) == spent


def test_a_pool_that_the_charts_fill_costs_nothing_more(youtube, tmp_path, qosrec):
    set_settings(tmp_path, youtube={"pool": 10, "search_budget": 5})
    qosrec("catalog", "build", tmp_path)
    assert Counter(resource for resource, _ in youtube.calls) == {"videos": 7 * 2}


def test_a_build_resumes_after_the_quota_runs_out_and_never_shows_the_key(
    youtube, study, qosrec, caplog
):
    caplog.set_level(logging.DEBUG)
    youtube.quota = 9
    output = qosrec("catalog", "build", study, fails=True)
    assert "quota is spent" in output
    stored = b"".join(file.read_bytes() for file in study.rglob("*") if file.is_file())
    youtube.quota = 10_000
    output += qosrec("catalog", "build", study)
    assert len({json.dumps(call, sort_keys=True) for call in youtube.calls}) == len(youtube.calls)
    stored += b"".join(file.read_bytes() for file in study.rglob("*") if file.is_file())
    assert KEY not in output + caplog.text
    assert KEY.encode() not in stored


def test_a_spent_day_of_searches_is_not_retried(youtube, study, qosrec):
    youtube.mishaps += [error(429, "rateLimitExceeded", "Search Queries per day")] * 2
    assert "quota is spent" in qosrec("catalog", "build", study, fails=True)
    assert len(youtube.mishaps) == 1


def test_one_command_checks_the_key_and_the_charts(youtube, study, qosrec, monkeypatch):
    assert re.search(r"BR\s+64", qosrec("youtube", "check", study))
    set_settings(study, regions=["XX"])
    assert "fetched nothing" in qosrec("youtube", "purge", study, fails=True)
    assert "for region XX" in qosrec("youtube", "check", study, fails=True)
    monkeypatch.setenv(api.KEY_VARIABLE, "mistyped")
    refusal = qosrec("youtube", "check", study, fails=True)
    assert "does not accept the key" in refusal
    assert "mistyped" not in refusal
    monkeypatch.delenv(api.KEY_VARIABLE)
    assert api.KEY_VARIABLE in qosrec("youtube", "check", study, fails=True)


def test_old_data_must_be_refreshed_or_purged_and_the_study_survives_both(youtube, study, qosrec):
    qosrec("catalog", "build", study)
    with app_of(study) as app:
        person = Participant(app)
        assert "YouTube Terms of Service" in person.page
        assert "youtube" not in person.response.headers["Content-Security-Policy"]
        person.send(agree="yes").send(region="US").send()
        person.send(video=person.offered[0]).finish()
    file = study / "youtube" / "metadata.json"
    content = json.loads(file.read_text())
    file.write_text(json.dumps(content | {"fetched_at": content["fetched_at"] - 31 * 86_400}))
    assert "31 days old" in qosrec("serve", study, fails=True)

    youtube.edition, youtube.removed = 1, {"US000000010"}
    assert "1 videos no longer play" in qosrec("youtube", "refresh", study)
    assert build(Study.open(study)).version.id == exported(study).sessions["version"][0]
    assert load_listing(Study.open(study))["US000000011"].title == "Topic4 take 1"

    qosrec("youtube", "purge", study)
    assert not [
        file for file in study.rglob("*") if file.is_file() and b"Topic" in file.read_bytes()
    ]
    assert exported(study).views.height == 5


@pytest.mark.parametrize("body", [b"", b'{"items": [{"id": "US0', b"<html>Sign in \xff</html>"])
def test_an_empty_or_cut_answer_is_asked_for_again_and_never_remembered(
    youtube, study, qosrec, body
):
    youtube.mishaps += [(200, body)] * 5
    assert "its answer was empty or cut short" in qosrec("catalog", "build", study, fails=True)
    assert "Kept" in qosrec("catalog", "build", study)


def test_a_private_playlist_is_named_and_found_once_it_is_public(youtube, study, qosrec):
    youtube.private = {"PLAY"}
    assert "PLAY is empty, private or unknown" in qosrec("catalog", "build", study, fails=True)
    youtube.private = set()
    qosrec("catalog", "build", study)
    assert "PLAY0000100" in build(Study.open(study)).version.ids


def test_a_video_over_a_day_long_is_left_out(youtube, study, qosrec):
    youtube.lengths["US000000010"] = "P1DT2H"
    output = qosrec("catalog", "build", study)
    assert "US000000010" not in build(Study.open(study)).version.ids
    assert "1 over 24 hours long" in output


def test_a_refresh_changes_no_cache_or_list_whatever_is_built_after_it(youtube, tmp_path, qosrec):
    def shape():
        version = build(Study.open(tmp_path)).version
        recommender = version.recommender("bfs", "US")
        slates = [recommender.slate(video) for video in range(len(version.ids))]
        return version.ids, version.regionals[0].cached.tolist(), slates

    settings = {"regions": ["US"], "youtube": {"pool": 100}, "cache": {"size": 60}}
    set_settings(tmp_path, **settings)
    qosrec("catalog", "build", tmp_path)
    before = shape()
    youtube.edition, youtube.removed = 1, {"US000000011"}
    qosrec("youtube", "refresh", tmp_path)
    set_settings(tmp_path, title="Renamed", **settings)
    assert shape() == before
    assert "new version" not in qosrec("catalog", "build", tmp_path)
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"take 0" in f.read_bytes()]


def test_a_running_site_stops_offering_what_a_refresh_finds_dead(youtube, tmp_path, qosrec):
    def offered():
        person = Participant(app).send(agree="yes").send()
        first = person.offered
        return {ids[video] for video in first + person.send(video=first[0]).offered}

    set_settings(tmp_path, regions=["US"], youtube={"pool": 10}, session={"first_choices": 50})
    qosrec("catalog", "build", tmp_path)
    ids = build(Study.open(tmp_path)).version.ids
    with app_of(tmp_path) as app:
        youtube.removed = set(ids[:50:2])
        qosrec("youtube", "refresh", tmp_path)
        assert not offered() & youtube.removed
        youtube.removed = set(ids)
        assert "nothing was changed" in qosrec("youtube", "refresh", tmp_path, fails=True)
        youtube.removed = set()
        qosrec("youtube", "refresh", tmp_path)
        assert offered() >= set(ids[10:50])
