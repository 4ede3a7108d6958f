"""The simulator on 100,000 videos with 50 related each, beside a plain Python loop."""

import gc
import json
import shutil
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.figures import Cost, Figure, report, run_qosrec
from benchmarks.plain_simulator import PlainSimulator
from recommender import Optimal, Recommender, generate_catalog, popular_cache
from testbed import Experiment, Study
from testbed.sessions.classes.process import ClassProcess
from tests.own_code import BANDIT, HISTORY, add_examples, custom
from tests.studies import STARS, Participant, app_of, exported, key_for, set_settings

CATALOG = {"generate": 100_000}
PLAIN_SESSIONS, CLASS_SESSIONS, LIVE_SESSIONS = 40_000, 100_000, 100
ONE_LINE = """
class CachedFirst:
    def recommend(self, video, context):
        return sorted(context.related(video), key=context.cached.__contains__, reverse=True)
"""
CASES = [
    *((policy, 100_000_000) for policy in ("related", "bfs", "myopic", "optimal")),
    ("qoe", 30_000_000),
    ("bfs", 10_000_000, "lru"),
]


def _simulate(study: Path, sessions: int, *options: str):
    return run_qosrec("simulate", study, "--sessions", sessions, "--out", study / "out", *options)


def timed(study: Path, sessions: int, **settings) -> tuple[float, Cost, dict]:
    """Views a second of the whole command, start-up included; its cost; and the arm's results."""
    set_settings(study, catalog=CATALOG, **settings)
    _simulate(study, min(sessions // 10, 250_000), "--summary-only")
    cost = _simulate(study, sessions, "--summary-only")
    [arm] = json.loads((study / "out" / "summary.json").read_text())["arms"].values()
    return arm["views"] / cost.seconds, cost, arm


def plain_rate(study: Path, name: str, simulated: dict, sessions: int = PLAIN_SESSIONS) -> float:
    plain = PlainSimulator(Experiment.of(Study.open(study)), name)
    plain.run(sessions // 4)
    gc.collect()
    gc.freeze()
    start = time.perf_counter()
    total = plain.run(sessions)
    seconds = time.perf_counter() - start
    gc.unfreeze()
    # The two must have done the same work.
    slack = (PLAIN_SESSIONS / sessions) ** 0.5
    assert abs(total["hits"] / total["clicks"] - simulated["hit_ratio"]) < 0.02 * slack
    assert abs(total["qoe"] / total["rated"] - simulated["mean_qoe"]) < 0.04 * slack
    assert abs(total["watched_s"] / total["views"] / simulated["mean_watched_s"] - 1) < 0.02 * slack
    if total["kbits"]:
        assert abs(total["kbits"] / total["content_s"] / simulated["mean_kbps"] - 1) < 0.02 * slack
    return total["views"] / seconds


def _against_plain(study: Path, policy: str, sessions: int, rule: str = "paper") -> list[Figure]:
    rate, cost, arm = timed(
        study, sessions, arms={policy: {"policy": policy}}, cache={"rule": rule}
    )
    label = f"`{policy}`{' with LRU' * (rule == 'lru')}"
    ratio = rate / plain_rate(study, policy, arm)
    return [
        Figure(f"{label}, {sessions // 10**6} million sessions", rate, "views/s"),
        Figure(
            f"{label}, against the plain loop", ratio, "x", at_least=60 if rule == "lru" else 400
        ),
        *[Figure(f"{label}, peak memory", cost.peak_mb, "MB", at_most=1000)] * (sessions >= 10**8),
    ]


def _classes(study: Path) -> list[Figure]:
    (study / "short.py").write_text(ONE_LINE)
    cases = {
        "A one-line class": {"arms": {"a": custom("short.py:CachedFirst")}},
        "The history example": {"arms": {"a": HISTORY}},
        "The bandit example": {"arms": {"a": BANDIT}},
        "The cascade example": {"arms": {"a": {}}, "simulation": {"class": "cascade.py:Cascade"}},
    }
    return [
        Figure(
            f"{name}, {CLASS_SESSIONS:,} sessions",
            timed(add_examples(study), CLASS_SESSIONS, **settings)[0],
            "views/s",
            at_least=30_000,
        )
        for name, settings in cases.items()
    ]


def _live_classes(study: Path) -> list[Figure]:
    """A submit, which makes the next slate, in arms that take turns."""
    arms = {"related": {}, "history": HISTORY, "bandit": BANDIT}
    set_settings(add_examples(study), catalog=CATALOG, regions=["US"], arms=arms)
    submit_ms, slate_ms, ask = defaultdict(list), defaultdict(list), ClassProcess.ask

    def timed_ask(process, request):
        start = time.perf_counter()
        reply = ask(process, request)
        slate_ms[arm].append(1000 * (time.perf_counter() - start))
        return reply

    with app_of(study) as app, patch.object(ClassProcess, "ask", timed_ask):
        for _, arm in product(range(LIVE_SESSIONS), arms):
            person = Participant(app, f"/?preview={key_for(study, 'preview')}&arm={arm}").start()
            for step in range(4):
                form = {"csrf_token": person.token, "video": person.offered[step], **STARS}
                action, start = person.action, time.perf_counter()
                response = person.client.post(action, data=form)
                submit_ms[arm].append(1000 * (time.perf_counter() - start))
                person.open(response.location)
    assert exported(study, include_test=True).views["fallback"].count() == 0
    figures = []
    for name in ("history", "bandit"):
        added = median(submit_ms[name]) - median(submit_ms["related"])
        figures += [
            Figure(f"Live, the {name} example: its slate", median(slate_ms[name]), "ms", 2),
            Figure(f"Live, the {name} example: added to a submit in all", added, "ms", 2),
        ]
    return figures


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch)
        figures = [
            *(figure for case in CASES for figure in _against_plain(study, *case)),
            *_classes(study),
            *_live_classes(study),
        ]
        set_settings(study, catalog=CATALOG)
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
