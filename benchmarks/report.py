"""The full report, as a user runs it: on the paper's logs, on a pilot and on a million views."""

import tempfile
from pathlib import Path

from benchmarks.figures import DATA, Figure, report, run_qosrec
from tests.analysis.generated import generate, save

SESSIONS_FOR_A_MILLION_VIEWS = 255_000


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        large = generate(SESSIONS_FOR_A_MILLION_VIEWS)
        views = large.views.height
        inputs = (save(generate(3), folder / "pilot"), save(large, folder / "large"))
        pilot, million, logs = (
            run_qosrec("analyze", data, "--out", folder / f"report on {data.name}")
            for data in (*inputs, DATA / "cabaret" / "logs")
        )
    return [
        Figure("Report on a pilot of three", pilot.seconds, "s"),
        Figure("Report on the paper's logs", logs.seconds, "s", at_most=15),
        Figure(f"Report on {views:,} views, from CSV", million.seconds, "s", at_most=60),
        Figure(f"Report on {views:,} views, peak memory", million.peak_mb, "MB", at_most=2000),
    ]


if __name__ == "__main__":
    report(measure())
