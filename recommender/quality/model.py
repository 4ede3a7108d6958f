"""The quality model: stars = 1 + (best - 1) x picture x waits, with both factors from 0 to 1.

Each step is monotone, so a further stall or a worse picture can never raise the result.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recommender.compiled import inlined, kernel
from recommender.errors import RecommenderError

FORMAT, FORMAT_VERSION = "qosrec-quality-model", 1
DEFAULT_FILE = Path(__file__).with_name("parameters.json")
MAX_BYTES = 100_000
# How much of a phone's leniency each screen has. The public ratings have no tablet.
DEVICES = {"desktop": 0.0, "tv": 0.0, "uhd-tv": 0.0, "tablet": 0.5, "phone": 1.0}
# A shorter stall counts as part of one.
WHOLE_STALL_S = 0.25


class QualityModel(NamedTuple):
    """On a large screen, a picture of `half_height_px` scores one half, as does one of `half_kbps`.

    `phone` multiplies a picture's faults there. The last moment of a video weighs 1 +
    `late_picture` times its first, and a stall there 1 + `late_stall` times one at the start.
    """

    best: float
    half_height_px: float
    height_power: float
    half_kbps: float
    kbps_power: float
    phone: float
    recovery_s: float
    late_picture: float
    per_stall: float
    per_root_s: float
    late_stall: float
    per_root_startup_s: float

    def picture_score(self, height_px: Any, kbps: Any, leniency: Any) -> np.ndarray:
        """From 0 to 1. An infinite height or bitrate does no harm. `leniency` is from DEVICES."""
        with np.errstate(over="ignore"):
            faults = (self.half_height_px / np.asarray(height_px, float)) ** self.height_power
            faults = faults + (self.half_kbps / np.asarray(kbps, float)) ** self.kbps_power
        return 1 / (1 + self.phone**leniency * faults)


@cache
def default_model() -> QualityModel:
    return load_quality_model(DEFAULT_FILE)


def load_quality_model(path: str | Path) -> QualityModel:
    """Read a file from `qosrec fit-quality`."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise RecommenderError(f"{path} is too large to be a quality model.")
    try:
        content = json.loads(Path(path).read_bytes())
        if content.get("format") != FORMAT:
            raise ValueError("it is another kind of file")
        if content["version"] > FORMAT_VERSION:
            raise ValueError("it was written by a newer qosrec")
        model = QualityModel(**{name: float(v) for name, v in content["parameters"].items()})
        is_usable = 1 < model.best <= 5 and model.recovery_s > 0
        if not (is_usable and all(0 <= value < math.inf for value in model)):
            raise ValueError("a parameter is out of range")
    except (ValueError, AttributeError, KeyError, TypeError, RecursionError) as error:
        raise RecommenderError(f"{path} is no usable quality model: {error}.") from error
    return model


@inlined
def fading(model: QualityModel, length_s: float) -> tuple[float, float]:
    """The share of a bad impression that is left after so long, and its mean until then."""
    faded = -math.expm1(-length_s / model.recovery_s)
    return 1 - faded, faded * model.recovery_s / length_s


@inlined
def impression(felt: float, score: float, fades: tuple[float, float]) -> tuple[float, float]:
    """What is felt at the end of a segment, and on average during it.

    A drop is felt at once and a rise only by degrees, which is what a switch costs.
    """
    behind = max(score - felt, 0.0)
    return score - behind * fades[0], score - behind * fades[1]


@inlined
def lateness(late: float, share: float) -> float:
    """The weight of the moment that is `share` through a video. Its mean is 1."""
    return (1 + late * share) / (1 + late / 2)


@inlined
def stall_cost(model: QualityModel, share: float, length_s: float) -> float:
    cost = model.per_stall * min(length_s / WHOLE_STALL_S, 1.0)
    return (cost + model.per_root_s * math.sqrt(length_s)) * lateness(model.late_stall, share)


@inlined
def waits_factor(model: QualityModel, duration_s: float, startup_s: float, costs: float) -> float:
    """A stall costs most in a short video. The costs are those of a minute's."""
    startup = model.per_root_startup_s * math.sqrt(startup_s)
    return math.exp(-costs * math.sqrt(60 / duration_s) - startup)


@inlined
def stars_of(model: QualityModel, picture: Any, waits: Any) -> Any:
    """Its `py_func` takes arrays."""
    return 1 + (model.best - 1) * picture * waits


@kernel
def picture_factors(
    model: QualityModel,
    start_s: np.ndarray,
    scores: np.ndarray,
    spans: np.ndarray,
    durations_s: np.ndarray,
) -> np.ndarray:
    """Video v has the spells from spans[v, 0] up to spans[v, 1], each of which lasts until the
    next starts. One that has none is unimpaired."""
    factors = np.empty(len(durations_s))
    for video, duration_s in enumerate(durations_s):
        (first, end), felt, lost = spans[video], 1.0, 0.0
        for n in range(first, end):
            end_s = start_s[n + 1] if n + 1 < end else duration_s
            length_s = end_s - start_s[n]
            if length_s > 0:
                felt, mean = impression(felt, scores[n], fading(model, length_s))
                weight = lateness(model.late_picture, (end_s - length_s / 2) / duration_s)
                lost += (1 - mean) * weight * length_s
        factors[video] = max(1 - lost / duration_s, 0.0)
    return factors


@kernel
def waits_factors(
    model: QualityModel,
    startups_s: np.ndarray,
    stalls: np.ndarray,
    spans: np.ndarray,
    durations_s: np.ndarray,
) -> np.ndarray:
    """Video v has the rows of position and length from spans[v, 0] up to spans[v, 1]."""
    factors = np.empty(len(durations_s))
    for video, duration_s in enumerate(durations_s):
        costs = 0.0
        for n in range(spans[video, 0], spans[video, 1]):
            costs += stall_cost(model, stalls[n, 0] / duration_s, stalls[n, 1])
        factors[video] = waits_factor(model, duration_s, startups_s[video], costs)
    return factors
