"""How much sooner NFMF and llmQoS reach the best validation error of their papers' settings.

Each is timed once, on response time at 5%. A preset stops after 30 epochs without gain. Text
features are made beforehand, and their cost is in neither time.
"""

import math

from benchmarks.figures import DATA, Figure, report
from benchmarks.prediction_results import ROBERTA_PRECISION
from predictor import read_wsdream, split, train


def measure() -> list[Figure]:
    cells = split(read_wsdream(DATA / "wsdream"), 0.05).train.only("rt")
    figures = []
    for title, name, settings in (("NFMF", "nfmf", {}), ("llmQoS", "llmqos", ROBERTA_PRECISION)):
        # One epoch of each fills the cache of text features and pays torch's start-up costs.
        train(cells, name, {"epochs": 1})
        train(cells, f"{name}-paper", {**settings, "epochs": 1})
        preset = train(cells, f"{name}-paper", {**settings, "patience": 30})
        best = min(preset.curve, key=lambda epoch: epoch.validation_mae)
        ours = train(cells, name).curve
        reached = next(
            (e.seconds for e in ours if e.validation_mae <= best.validation_mae), math.inf
        )
        figures += [
            Figure(f"{title} preset, best validation MAE", best.validation_mae, "s"),
            Figure(f"{title} preset, time to reach it (epoch {best.epoch})", best.seconds, "s"),
            Figure(f"{title} default, time to reach it", reached, "s"),
            Figure(f"{title} default, sooner by", best.seconds / reached, "times", at_least=5),
        ]
    return figures


if __name__ == "__main__":
    report(measure())
