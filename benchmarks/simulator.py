"""The simulator on 100,000 videos with 50 related each, beside a plain Python loop."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure, report, run_qosrec
from benchmarks.plain_simulator import PlainSimulator
from recommender import Optimal, Recommender, generate_catalog, popular_cache
from testbed import Experiment, Study
from tests.studies import set_settings

CATALOG = {"generate": 100_000}
PLAIN_SESSIONS = 40_000


def _simulate(study: Path, sessions: int, *options: str):
    return run_qosrec("simulate", study, "--sessions", sessions, "--out", study / "out", *options)


def _against_plain(study: Path, label: str, sessions: int, target: int, **settings) -> list[Figure]:
    """The whole command, start-up included, against the loop alone. Both run the same arms."""
    set_settings(study, catalog=CATALOG, **settings)
    _simulate(study, 100, "--summary-only")
    cost = _simulate(study, sessions, "--summary-only")
    arms = json.loads((study / "out" / "summary.json").read_text())["arms"]
    rate = sum(arm["views"] for arm in arms.values()) / cost.seconds
    experiment, views, seconds = Experiment.of(Study.open(study)), 0, 0.0
    for name, arm in arms.items():
        plain = PlainSimulator(experiment, name)
        plain.run(10_000)
        start = time.perf_counter()
        total = plain.run(PLAIN_SESSIONS)
        views, seconds = views + total["views"], seconds + time.perf_counter() - start
        # The two must have done the same work.
        assert abs(total["hits"] / total["clicks"] - arm["hit_ratio"]) < 0.02
        assert abs(total["qoe"] / total["views"] - arm["mean_qoe"]) < 0.04
    return [
        Figure(f"{label}: plain loop", views / seconds, "views/s"),
        Figure(f"{label}: `--summary-only`, {sessions * len(arms):,} sessions", rate, "views/s"),
        Figure(f"{label}: ratio", rate / (views / seconds), "x", at_least=target),
        Figure(f"{label}: peak memory", cost.peak_mb, "MB", at_most=1000),
    ]


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        study, bfs = Path(scratch), {"bfs": {"policy": "bfs"}}
        figures = _against_plain(study, "BFS", 100_000_000, 300, arms=bfs)
        figures += _against_plain(
            study, "BFS with LRU", 10_000_000, 20, arms=bfs, cache={"rule": "lru"}
        )
        figures += _against_plain(study, "Both default arms", 50_000_000, 300)
        _simulate(study, 1000)
        figures.append(
            Figure("1,000 sessions an arm, with a dataset", _simulate(study, 1000).seconds, "s", 3)
        )
        written = _simulate(study, 500_000)
        figures.append(Figure("A CSV dataset of a million sessions", written.seconds, "s", 30))
        figures.append(Figure("Its peak memory", written.peak_mb, "MB"))
        shutil.rmtree(study / "out")
    for videos, target in ((10_000, 10), (100_000, None)):
        catalog = generate_catalog(videos)
        Recommender.build(Optimal(), generate_catalog(100).graph, [0])
        start = time.perf_counter()
        Recommender.build(Optimal(), catalog.graph, popular_cache(catalog.views, 500))
        figures.append(
            Figure(
                f"The optimal policy for {videos:,} videos",
                time.perf_counter() - start,
                "s",
                target,
            )
        )
    return figures


if __name__ == "__main__":
    report(measure())
