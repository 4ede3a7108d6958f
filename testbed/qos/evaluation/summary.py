"""An evaluation's results as tables, and its protocol in words."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from predictor.data.measurements import Measurements
from predictor.evaluation import Result, Run

TITLES = {"rt": "Response time", "tp": "Throughput"}
MEASURES = ("mae", "rmse", "mre", "npre")


def label(run: Run) -> str:
    return " ".join([run.model, *(f"{name}={value}" for name, value in run.settings.items())])


def _run_columns(run: Run) -> dict[str, object]:
    return {"model": label(run), "density": run.density, "seed": run.seed}


def runs_table(results: Sequence[Result]) -> pl.DataFrame:
    """A row for each run and metric."""
    rows = [
        {
            **_run_columns(result.run),
            "metric": score.metric,
            **asdict(score.test),
            "validation_mae": score.validation_mae,
            "coverage": score.coverage,
            "train_s": result.train_s,
            "predict_s": result.predict_s,
        }
        for result in results
        for score in result.scores
    ]
    return pl.DataFrame(rows, schema_overrides={"coverage": pl.Float64}).rename(
        {"cells": "test_cells"}
    )


def curves_table(results: Sequence[Result]) -> pl.DataFrame:
    """A row for each run, metric and epoch."""
    return pl.DataFrame(
        [_run_columns(result.run) | asdict(epoch) for result in results for epoch in result.curve]
    )


def means_table(runs: pl.DataFrame) -> pl.DataFrame:
    """Means over the seeds, with the standard deviation of the MAE."""
    return runs.group_by("metric", "density", "model", maintain_order=True).agg(
        pl.len().alias("seeds"),
        pl.col(MEASURES).mean(),
        pl.col("mae").std().alias("mae_sd"),
        pl.col("validation_mae", "coverage", "train_s", "predict_s").mean(),
    )


def extent(data: Measurements) -> str:
    users, services = data.users.height, data.services.height
    return f"{len(data):,} measured cells of {users:,} users x {services:,} services"


def protocol(data: Measurements, runs: Sequence[Run]) -> str:
    seeds = ", ".join(map(str, dict.fromkeys(run.seed for run in runs)))
    return (
        f"Protocol: {extent(data)}. "
        "Density is the share of all users x services drawn for training; every other measured "
        "cell is tested, outliers and cold starts included. Every model meets the same split, and "
        "a cell lies on one side with both its metrics. Epochs and all other choices use a "
        "validation part of the training cells (5%, or up to 20% of a small table). Estimates are "
        "clipped to the range of the training values. MRE and NPRE are the median and the 90th "
        f"percentile of the relative error. Figures are means over the seeds {seeds}. "
        "Choose between settings by the validation MAE, not the test errors."
    )
