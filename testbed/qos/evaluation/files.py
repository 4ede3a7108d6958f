"""The tables and plots in an evaluation's folder."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from analysis.outputs import Earlier, Kind
from analysis.outputs.kinds import head_of
from analysis.tables import write_csv
from predictor.data.measurements import Measurements
from predictor.evaluation import Result
from testbed.qos.evaluation import plots, summary
from testbed.qos.evaluation.grid import fingerprint

_FILES = ("protocol.txt", "runs.csv", "results.csv", "errors.png", "curves.csv", "curves.png")


def evaluation_kind(data: Measurements) -> Kind:
    def without_receipt(folder: Path) -> Earlier | None:
        protocol = head_of(folder / "protocol.txt")
        if protocol.startswith(f"Protocol: {summary.extent(data)}".encode()):
            return Earlier(dict.fromkeys(_FILES, ()))
        return None

    return Kind("an evaluation", without_receipt, [fingerprint(data)], _FILES)


def write_evaluation(results: Sequence[Result], protocol: str, folder: Path) -> pl.DataFrame:
    """Returns the means over the seeds."""
    each, curves = summary.runs_table(results), summary.curves_table(results)
    means = summary.means_table(each)
    write_csv(each, folder / "runs.csv")
    write_csv(means, folder / "results.csv")
    (folder / "protocol.txt").write_text(protocol + "\n")
    plots.plot_errors(means, protocol, folder / "errors.png")
    if curves.height:
        write_csv(curves, folder / "curves.csv")
        plots.plot_curves(curves, means, protocol, folder / "curves.png")
    return means
