"""The stars that people give to one playback."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from recommender.errors import RecommenderError
from recommender.quality.model import (
    DEVICES,
    QualityModel,
    default_model,
    picture_factors,
    stars_of,
    waits_factors,
)

# Logs put the last stall a little past the stated length at times.
_LENGTH_SLACK = 1.1


class Played(NamedTuple):
    """A playback that has been checked. `stalls` and `segments` are rows of numbers."""

    duration_s: float
    startup_s: float
    stalls: np.ndarray
    segments: np.ndarray
    device: str


def playback_stars(
    duration_s: float,
    stalls: Iterable[Sequence[float]] | None = None,
    segments: Iterable[Sequence[float]] | None = None,
    device: str = "desktop",
    *,
    model: QualityModel | None = None,
) -> float:
    """The mean rating of a playback, from 1 to 5.

    `stalls` holds (position_s, length_s), where position 0 is the start-up delay. `segments` holds
    (length_s, height_px, kbps) in order; without them the picture is unimpaired. `device` is
    desktop, tv, tablet or phone.
    """
    played = checked(duration_s, stalls, segments, device)
    return float(stars_of_many([played])(model or default_model())[0])


def stars_of_many(played: Sequence[Played]) -> Callable[[QualityModel], np.ndarray]:
    """A function that rates them all, and is quick enough to fit a model with."""
    durations_s, startups_s, stalls, segments, devices = zip(*played, strict=True)
    waits = np.array(startups_s), np.concatenate(stalls), _spans(stalls), np.array(durations_s)
    _, height_px, kbps = np.concatenate(segments).T
    leniency = np.repeat([DEVICES[device] for device in devices], list(map(len, segments)))
    start_s = np.concatenate([own[:, 0].cumsum() - own[:, 0] for own in segments])
    shown = _spans(segments), np.array([own[:, 0].sum() or 1.0 for own in segments])

    def stars(model: QualityModel) -> np.ndarray:
        scores = model.picture_score(height_px, kbps, leniency)
        picture = picture_factors(model, start_s, scores, *shown)
        return stars_of.py_func(model, picture, waits_factors(model, *waits))

    return stars


def _spans(parts: Sequence[np.ndarray]) -> np.ndarray:
    bounds = np.cumsum([0, *map(len, parts)])
    return np.column_stack([bounds[:-1], bounds[1:]])


def checked(
    duration_s: float,
    stalls: Iterable[Sequence[float]] | None,
    segments: Iterable[Sequence[float]] | None,
    device: str,
) -> Played:
    if not isinstance(device, str) or device.lower() not in DEVICES:
        raise RecommenderError(f"device is {', '.join(DEVICES)}, not {device!r}.")
    [[duration_s]] = _rows([[duration_s]], 1, "duration_s must be a number of seconds")
    if not 0 < duration_s < math.inf:
        raise RecommenderError(f"duration_s must be above 0, not {duration_s:g}.")
    waits = _rows(stalls, 2, "Each stall must be two numbers: position_s and length_s")
    if not np.all(np.isfinite(waits) & (waits >= 0)):
        raise RecommenderError("A stall's position and length must be 0 or more, and finite.")
    if np.any(waits[:, 0] > _LENGTH_SLACK * duration_s):
        raise RecommenderError(
            f"A stall at {waits[:, 0].max():g} s lies past the video's end, {duration_s:g} s. "
            "Positions are in seconds of content."
        )
    shown = _rows(segments, 3, "Each segment must be three numbers: length_s, height_px and kbps")
    if not (np.all(shown[:, 1:] > 0) and np.all(np.isfinite(shown[:, 0]) & (shown[:, 0] >= 0))):
        raise RecommenderError("A segment's length, height and bitrate must be above 0.")
    at_start = waits[:, 0] == 0
    startup_s, shown = float(waits[at_start, 1].sum()), shown[shown[:, 0] > 0]
    return Played(float(duration_s), startup_s, waits[~at_start], shown, device.lower())


def _rows(given: Iterable[Sequence[float]] | None, width: int, rule: str) -> np.ndarray:
    try:
        rows = [] if given is None else list(given)
        return np.array(rows, float).reshape(len(rows), width)
    except (TypeError, ValueError) as error:
        raise RecommenderError(f"{rule}.") from error
