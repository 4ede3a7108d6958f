"""QoS prediction on the WS-DREAM sample: training, scoring every pair, and a served ranking."""

import http.client
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.figures import DATA, Figure, report, run_qosrec
from predictor import load_model, read_wsdream, save_model, split, train
from tests.processes import QOSREC, free_port, running, wait_for_page

RANKINGS = 300


def measure() -> list[Figure]:
    data = read_wsdream(DATA / "wsdream")
    pairs = data.users.select(user="id").join(data.services.select(service="id"), how="cross")
    cells = split(data, 0.05).train
    with tempfile.TemporaryDirectory() as scratch:
        default, neural, listed, out = (Path(scratch, name) for name in ("a", "b", "pairs", "out"))
        training = run_qosrec("qos", "train", DATA / "wsdream", "--density", 0.05, "--out", default)
        # Scoring takes as long after one epoch as after all of them.
        save_model(train(cells, "nfmf", {"epochs": 1}), neural)
        figures = [
            Figure("`qos train`, default model at 5%", training.seconds, "s", at_most=90),
            Figure("`qos train`, peak memory", training.peak_mb, "MB", at_most=2000),
        ]
        for name, path, limit in (("NFMF", neural, 5), ("default model", default, 30)):
            model = load_model(path)
            start = time.perf_counter()
            model.predict(pairs["user"], pairs["service"])
            seconds = time.perf_counter() - start
            figures.append(Figure(f"All 1.97 million pairs, {name}", seconds, "s", at_most=limit))
        pairs.sample(1000, seed=0).write_csv(listed)
        command = run_qosrec("qos", "predict", default, listed, "--out", out)
        median, slow = np.quantile(_ranking_ms(default), [0.5, 0.99])
    return [
        *figures,
        Figure("`qos predict`, 1,000 pairs, start-up included", command.seconds, "s"),
        Figure("Served ranking of 100 candidates, median", median, "ms", at_most=20),
        Figure("Served ranking of 100 candidates, 99th percentile", slow, "ms", at_most=20),
    ]


def _ranking_ms(model: Path) -> list[float]:
    port, rng, times = free_port(), np.random.default_rng(0), []
    with running([*QOSREC, "qos", "serve", model, "--port", port]) as process:
        wait_for_page(f"http://127.0.0.1:{port}/healthz", process)
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for user in rng.integers(339, size=RANKINGS).tolist():
            candidates = rng.choice(5825, 100, replace=False).tolist()
            start = time.perf_counter()
            connection.request(
                "POST", "/rank", json.dumps({"user": user, "candidates": candidates})
            )
            assert len(json.load(connection.getresponse())["ranking"]) == 100
            times.append(1000 * (time.perf_counter() - start))
    return times


if __name__ == "__main__":
    report(measure())
