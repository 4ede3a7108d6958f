"""How evenly videos are shown, and how far nudging moves demand."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from analysis.inference.clustered import Estimate
from recommender.batch.sessions import SLATE
from recommender.batch.step import Step


class _Occurrences(NamedTuple):
    """Videos, each with the session in which it occurred."""

    session: np.ndarray
    video: np.ndarray


class Exposure:
    """The videos shown in slates, and those clicked."""

    def __init__(self) -> None:
        self.sessions: list[np.ndarray] = []
        self.shown: list[_Occurrences] = []
        self.clicked: list[_Occurrences] = []

    def collect(self, step: Step) -> None:
        now, slates = step.sessions.now, step.slates
        if step.sessions.step == 1:
            self.sessions.append(now["number"].copy())
        shown, is_click = slates.records["video"][slates.is_shown()], now["origin"] == SLATE
        self.shown.append(_Occurrences(now["number"].repeat(slates.records["size"]), shown))
        self.clicked.append(_Occurrences(now["number"][is_click], now["video"][is_click]))


def exposure_gini(parts: Sequence[Exposure], videos: int) -> Estimate:
    return _bracketed([_joined(parts, lambda part: part.shown)], videos, _gini_weights)


def demand_shift(parts: Sequence[Exposure], unnudged: Sequence[Exposure], videos: int) -> Estimate:
    """Both hold the same sessions."""
    clicks = [_joined(side, lambda part: part.clicked) for side in (parts, unnudged)]
    return _bracketed(clicks, videos, _shift_weights)


def _joined(
    parts: Sequence[Exposure], of: Callable[[Exposure], list[_Occurrences]]
) -> _Occurrences:
    """With the sessions numbered from 0, without gaps."""
    numbers = np.sort(np.concatenate([own for part in parts for own in part.sessions]))
    session, video = map(np.concatenate, zip(*(own for p in parts for own in of(p)), strict=True))
    has_gaps = numbers[-1] >= len(numbers)
    return _Occurrences(np.searchsorted(numbers, session) if has_gaps else session, video)


def _gini_weights(shares: list[np.ndarray]) -> list[np.ndarray]:
    size = len(shares[0])
    weights = np.empty(size)
    weights[np.argsort(shares[0], kind="stable")] = (2 * np.arange(size) + 1 - size) / size
    return [weights]


def _shift_weights(shares: list[np.ndarray]) -> list[np.ndarray]:
    """Total variation is the gain in share of the videos that gain."""
    gains = (shares[0] > shares[1]) * 1.0
    return [gains, -gains]


def _bracketed(
    samples: list[_Occurrences],
    videos: int,
    weigh: Callable[[list[np.ndarray]], list[np.ndarray]],
) -> Estimate:
    """A measure that is the largest weighted sum of videos' shares, as Gini's index is.

    Weights chosen on the same sessions overstate it, and weights chosen on the other half
    understate it. The interval runs from the low end of the one to the high end of the other.
    """
    if not all(len(sample.video) for sample in samples):
        return Estimate(None)
    size = max(int(sample.session.max()) for sample in samples) + 1
    counts = [np.bincount(sample.session, minlength=size) for sample in samples]
    # The video's index within a table that has one half of the sessions after the other.
    places = [sample.video + videos * (2 * sample.session >= size) for sample in samples]
    halves = [np.bincount(place, minlength=2 * videos).reshape(2, videos) for place in places]

    def weights(half: slice) -> list[np.ndarray]:
        return weigh([table[half].sum(axis=0) / max(table[half].sum(), 1) for table in halves])

    def value_and_error(first: list[np.ndarray], second: list[np.ndarray]) -> tuple[float, float]:
        value, influence = 0.0, np.zeros(size)
        for sample, place, count, *pair in zip(samples, places, counts, first, second, strict=True):
            sums = np.bincount(sample.session, np.concatenate(pair)[place], size)
            mean = sums.sum() / len(place)
            value, influence = value + mean, influence + (sums - count * mean) / len(place)
        return float(value), 1.96 * float(np.linalg.norm(influence))

    whole = weights(slice(0, 2))
    value, above = value_and_error(whole, whole)
    crossed, under = value_and_error(weights(slice(1, 2)), weights(slice(0, 1)))
    return Estimate(value, max(min(crossed, value) - under, 0.0), min(value + above, 1.0))
