"""The qoe policy on 100,000 videos, with WS-DREAM's networks and the default predictor."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.figures import DATA, Figure, report, run_qosrec
from testbed import Experiment, Study
from tests.studies import set_settings

SLATES, SESSIONS = 20_000, 5_000_000


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch)
        run_qosrec(
            "qos", "train", DATA / "wsdream", "--density", 0.025, "--out", study / "qos.model"
        )
        set_settings(
            study,
            catalog={"generate": 100_000},
            network={"table": str(DATA / "wsdream"), "scale": 150},
            arms={"qoe": {"policy": "qoe", "qos_model": "qos.model"}},
        )
        built = run_qosrec("catalog", "build", study)
        simulate = ("simulate", study, "--summary-only", "--out", study, "--sessions")
        run_qosrec(*simulate, 100)
        seconds = run_qosrec(*simulate, SESSIONS).seconds
        views = json.loads((study / "summary.json").read_text())["arms"]["qoe"]["views"]
        version = Experiment.of(Study.open(study)).version

    recommender, rng, took_s = version.recommender("qoe", "US"), np.random.default_rng(0), []
    for _ in range(SLATES + 1):
        video, *watched = rng.integers(100_000, size=5).tolist()
        network = int(rng.integers(len(version.networks.names)))
        start = time.perf_counter()
        recommender.slate(video, watched, network=network, rated=[(0.5, 4)] * 4)
        took_s.append(time.perf_counter() - start)
    return [
        Figure("`catalog build`, with the table of estimates", built.seconds, "s"),
        Figure("A live slate, 99th percentile", 1000 * np.percentile(took_s[1:], 99), "ms", 5),
        Figure("`simulate --summary-only`", views / seconds, "views/s", at_least=1e6),
    ]


if __name__ == "__main__":
    report(measure())
