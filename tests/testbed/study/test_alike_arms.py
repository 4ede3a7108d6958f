"""Commands say when two arms would give participants the same sessions."""

import shutil
import subprocess

import pytest

from tests.measured_networks import write_network_study
from tests.studies import served, write_study

BFS = {"policy": "bfs"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"arms": {"a": BFS, "b": BFS}}, "they have the same settings"),
        ({"arms": {"a": {}, "b": BFS}, "cache": {"size": 0}}, "no video is cached"),
        ({"arms": {"a": {}, "b": BFS}, "cache": {"rule": "lru", "size": 0}}, "no video is cached"),
        ({"arms": {"a": BFS, "b": BFS}, "cache": {"rule": "lru"}}, "they have the same settings"),
        (
            {"arms": {"a": {}, "b": {"stall_ms": 9}}, "cache": {"rule": "popular", "size": 40}},
            "every video is cached",
        ),
        ({"arms": {"a": {}, "b": {"stall_ms": 1000}}}, "they gave the same slate and playback"),
        ({"arms": {"a": BFS, "b": BFS | {"width": 20}}}, "they gave the same slate and playback"),
    ],
)
def test_check_names_alike_arms_and_the_cause(tmp_path, qosrec, settings, cause):
    said = qosrec("catalog", "check", write_study(tmp_path, **settings))
    assert f"Arms a and b cannot differ: {cause}" in said


@pytest.mark.parametrize(
    "settings",
    [
        {"arms": {"a": {}, "b": BFS}},
        {"arms": {"a": {}, "b": BFS}, "cache": {"rule": "lfu"}},
        {"arms": {"a": {}, "b": BFS | {"max_nudged": 0}}},
        {"arms": {"a": {}, "b": {"shuffle": True}}},
        {"arms": {"a": {}, "b": {"startup_ms": 500}}},
    ],
)
def test_arms_that_differ_in_slate_order_or_playback_are_not_named(tmp_path, qosrec, settings):
    assert "cannot differ" not in qosrec("catalog", "check", write_study(tmp_path, **settings))


def test_an_arm_that_follows_the_network_differs_with_nothing_cached(tmp_path, qosrec):
    arms = {"a": {}, "b": {"policy": "qoe", "qos_model": "qos.model"}, "c": BFS}
    said = qosrec("catalog", "check", write_network_study(tmp_path, arms=arms))
    assert "Arms a and c cannot differ" in said
    assert said.count("cannot differ") == 1


def test_init_simulate_and_serve_name_them_too(tmp_path, qosrec, clip):
    (tmp_path / "media").mkdir()
    for name in ("fox", "whale"):
        shutil.copy(clip, tmp_path / "media" / f"{name}.mp4")
    sentence = "Arms related and bfs cannot differ"
    assert sentence in qosrec("init", tmp_path, "--media", tmp_path / "media")
    assert sentence in qosrec("simulate", tmp_path, "--sessions", 5, "--out", tmp_path / "out")
    log = tmp_path / "serve.log"
    with log.open("w") as file, served(tmp_path, stdout=file, stderr=subprocess.STDOUT):
        assert sentence in log.read_text()
