"""Fits the quality model to rated clips, and scores it on tests that it has not seen."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import optimize

from analysis.dataset.playback_ratings import RatedClips
from analysis.errors import DataError
from recommender.quality.model import FORMAT, FORMAT_VERSION, QualityModel
from recommender.quality.rating import stars_of_many

# Round values from which every fit starts, and towards which it is pulled very weakly.
START = QualityModel(4.8, 400, 3, 300, 1.5, 0.7, 5, 1, 0.1, 0.1, 0.5, 0.02)
LOWEST = QualityModel(3, 50, 0.5, 0, 0, 0.1, 0.1, 0, 0, 0, 0, 0)
HIGHEST = QualityModel(5, 2000, 6, 0, 0, 1, 100, 20, 2, 2, 20, 1)
# Public tests raise the bitrate with the height, so they cannot tell the two apart.
ASSUMED = ("half_kbps", "kbps_power")
PULL = 0.003
# Tests that were rated from 0 to 100. People use less of that scale than of five stars.
OTHER_SCALES = ("sqoe4", "live-stall-2")
# The weight of such a test's error in level and slope, against 1 for its other errors.
SCALE_WEIGHT = 0.05
FEWEST_CLIPS = 30
METHOD = (
    "Least squares, with each test weighted alike. In a test on another scale ({scales}), the part "
    f"of the error that a level and slope would remove has a weight of {SCALE_WEIGHT:g}. "
    f"{' and '.join(ASSUMED)} are assumed."
)


@dataclass(frozen=True)
class Agreement:
    plcc: float | None
    rmse: float


@dataclass(frozen=True)
class Scores:
    """No estimate is mapped to the test. `held_out` is that of a fit to the other tests."""

    clips: int
    held_out: Agreement | None
    fitted: Agreement
    p1203_mode0: Agreement | None
    stall_ratio_curve: Agreement


@dataclass(frozen=True)
class QualityFit:
    model: QualityModel
    method: str
    scores: dict[str, Scores]

    def as_json(self, sources: str) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "parameters": self.model._asdict(),
            "method": self.method,
            "sources": sources,
            "scores": {name: asdict(scores) for name, scores in self.scores.items()},
        }


def fit_quality(
    clips: RatedClips,
    other_scales: Collection[str] = OTHER_SCALES,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> QualityFit:
    if len(clips.stars) < FEWEST_CLIPS:
        raise DataError(
            f"A fit needs {FEWEST_CLIPS} rated clips, and there are {len(clips.stars)}."
        )
    tests = {name: clips.test == name for name in dict.fromkeys(clips.test)}
    scaled = [name for name in tests if name in other_scales]
    predict = stars_of_many(clips.played)

    def fit_to(names: list[str]) -> QualityModel:
        return _fit(predict, clips.stars, [(tests[name], name in scaled) for name in names])

    held_out = np.full(len(clips.stars), np.nan)
    for done, (name, rows) in enumerate(tests.items()):
        progress(done, len(tests) + 1)
        if (~rows).sum() >= FEWEST_CLIPS:
            held_out[rows] = predict(fit_to([other for other in tests if other != name]))[rows]
    model = QualityModel(*(float(f"{value:.4g}") for value in fit_to(list(tests))))
    fitted, curve = predict(model), _stall_ratio_curve(clips)

    def scores(rows: np.ndarray) -> Scores:
        def of(estimates: np.ndarray) -> Any:
            return _agreement(estimates[rows], clips.stars[rows])

        return Scores(int(rows.sum()), of(held_out), of(fitted), of(clips.p1203), of(curve))

    five_star = [name for name in tests if name not in scaled]
    if len(five_star) > 1:
        tests = {" + ".join(five_star): np.isin(clips.test, five_star), **tests}
    method = METHOD.format(scales=", ".join(scaled) or "none")
    return QualityFit(model, method, {name: scores(rows) for name, rows in tests.items()})


def _fit(
    predict: Callable[[QualityModel], np.ndarray],
    stars: np.ndarray,
    tests: list[tuple[np.ndarray, bool]],
) -> QualityModel:
    free = np.array([name not in ASSUMED for name in QualityModel._fields])
    start = np.array(START, float)

    def model_of(multiples: np.ndarray) -> QualityModel:
        values = start.copy()
        values[free] *= multiples
        return QualityModel(*values.tolist())

    def errors(multiples: np.ndarray) -> np.ndarray:
        estimates, parts = predict(model_of(multiples)), [PULL * (multiples - 1)]
        for rows, is_scaled in tests:
            error = estimates[rows] - stars[rows]
            if is_scaled:
                line = np.c_[np.ones(len(error)), estimates[rows]]
                error -= (1 - SCALE_WEIGHT**0.5) * line @ np.linalg.lstsq(line, error)[0]
            parts.append(error / np.sqrt(len(error)))
        return np.concatenate(parts)

    bounds = [(np.array(limit) / start)[free] for limit in (LOWEST, HIGHEST)]
    return model_of(optimize.least_squares(errors, np.ones(free.sum()), bounds=bounds).x)


def _stall_ratio_curve(clips: RatedClips) -> np.ndarray:
    """For comparison: the curve through the paper's two points, which sees only waiting time."""
    waited = [(p.stalls[:, 1].sum() + p.startup_s / 4) / p.duration_s for p in clips.played]
    return 1 + 3.31 * np.exp(-10.7 * np.array(waited))


def _agreement(estimates: np.ndarray, stars: np.ndarray) -> Agreement | None:
    if np.isnan(estimates).any():
        return None
    both_vary = np.ptp(estimates) > 0 and np.ptp(stars) > 0
    plcc = round(float(np.corrcoef(estimates, stars)[0, 1]), 3) if both_vary else None
    return Agreement(plcc, round(float(np.sqrt(np.mean((estimates - stars) ** 2))), 3))
