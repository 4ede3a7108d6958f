"""How well viewers calibrated on half of the paper's sessions forecast the other half.

The logs hold no related graph, so the forecast replays the held-out half's own slates and cache
states, and the model supplies the ratings, the clicks and the quitting.
"""

import numpy as np
import polars as pl

from analysis import Dataset, load_data
from analysis.dataset.schema import RATINGS
from benchmarks.figures import DATA, Figure, report
from recommender.delivery.delivery import Viewing
from recommender.delivery.fixed import papers_delivery
from recommender.quality.model import default_model
from testbed import calibrate
from testbed.settings.fieldwork import SessionSettings
from testbed.settings.simulation import SimulationSettings
from testbed.simulation.viewers.behaviour import behaviour_of
from testbed.simulation.viewers.fitted import rate

SPLITS, REPLAYS = 100, 60
VIEW = ["session_id", "step"]


def _half(logs: Dataset, ids: pl.Series) -> Dataset:
    names = ("sessions", "views", "recommendations")
    kept = {
        name: getattr(logs, name).filter(pl.col("session_id").is_in(ids.to_list()))
        for name in names
    }
    return Dataset.from_frames(logs.about, **kept)


def _means(views: pl.DataFrame) -> np.ndarray:
    return (
        views.group_by("cached")
        .agg(pl.col(RATINGS).mean())
        .sort("cached")[RATINGS]
        .to_numpy()
        .ravel()
    )


def _observed(half: Dataset) -> tuple[np.ndarray, ...]:
    positions = np.bincount(half.views["position"].drop_nulls(), minlength=6)[1:6]
    lengths = np.bincount(half.sessions["views"], minlength=6)[1:]
    return _means(half.views), positions / positions.sum(), lengths / lengths.sum()


def _forecast(
    fitted: Dataset, held_out: Dataset, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    model, best = calibrate(fitted), default_model().best
    viewer = behaviour_of(model, SimulationSettings(), SessionSettings(), best)
    stalled = model.star_map().impairment(best - papers_delivery(1).plan(Viewing(0, 210.0)).stars)
    slates = held_out.recommendations.filter(pl.len().over(VIEW) == 5)
    nudging = slates.group_by(VIEW).agg(share=pl.col("nudged").mean())
    views = (
        held_out.views.join(nudging, VIEW, "left")
        .select("cached", "step", "nudged", "share")
        .fill_null(strategy="zero")
    )
    rows = [
        (
            cached,
            step,
            *rate(
                viewer,
                person,
                noise,
                viewer.interest_loss * nudged,
                stalled * (not cached),
                share,
            ),
        )
        for cached, step, nudged, share in views.rows()
        for person, noise in rng.integers(2**62, size=(REPLAYS, 2)).tolist()
    ]
    rated = pl.DataFrame(rows, ["cached", "step", *RATINGS], orient="row")

    first_seen = held_out.views.group_by("session_id", "video_id").agg(seen=pl.col("step").min())
    slates = slates.filter(pl.col("clicked").any().over(VIEW)).join(
        first_seen, ["session_id", "video_id"], "left"
    )
    flags = (
        slates.sort(*VIEW, "position")
        .select("nudged", watched=pl.col("seen") <= pl.col("step"))
        .fill_null(False)
    )
    odds = (np.array([viewer.nudged_odds, viewer.watched_odds]) ** flags.to_numpy()).prod(axis=1)
    weights = odds.reshape(-1, 5) * viewer.position_weights
    positions = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)

    later = (
        viewer.quit_by_qoe[rated.filter(step=step)["qoe"].to_numpy()].mean() for step in (2, 3, 4)
    )
    quits = np.array([viewer.quit_first, *later, 1])
    return _means(rated), positions, np.cumprod(np.r_[1, 1 - quits[:-1]]) * quits


def measure() -> list[Figure]:
    logs, rng, errors = load_data(DATA / "cabaret" / "logs"), np.random.default_rng(0), []
    for split in range(SPLITS):
        ids = logs.sessions["session_id"].shuffle(split)
        first, second = _half(logs, ids[: len(ids) // 2]), _half(logs, ids[len(ids) // 2 :])
        for guess in (_forecast(first, second, rng), _observed(first)):
            means, positions, lengths = (
                np.abs(a - b) for a, b in zip(guess, _observed(second), strict=True)
            )
            errors.append([means.mean(), means.max(), 100 * positions.max(), 100 * lengths.max()])
    medians = np.median(np.reshape(errors, (SPLITS, 2, -1)), axis=0)
    names = {
        "Mean ratings by QoS, average of the 8 cells": "stars",
        "Mean ratings by QoS, worst cell": "stars",
        "Click positions, worst share": "points",
        "Session lengths, worst share": "points",
    }
    return [
        Figure(f"{name}: {source}", medians[row, column], unit)
        for column, (name, unit) in enumerate(names.items())
        for row, source in enumerate(("the forecast's error", "the two real halves differ by"))
    ]


if __name__ == "__main__":
    report(measure())
