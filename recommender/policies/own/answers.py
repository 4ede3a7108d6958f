"""Asks a researcher's function or class for videos, and checks what it returns."""

from array import array
from collections.abc import Callable, Container, Mapping
from itertools import islice
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np

from recommender.batch.slates import Candidates, no_estimates
from recommender.errors import RecommenderError, blame

# A generator that yields repeats for ever must still end.
MAX_RETURNED = 100_000
_WITH_NUMBERS = (tuple, list)


class Recommendation(NamedTuple):
    """A video with any number that ranks it, and the chance that the policy had of offering it."""

    video: str
    score: float | None = None
    probability: float | None = None


class _BadAnswer(Exception):
    pass


class Answers:
    """Of each answer it keeps the first `length` videos that may be offered."""

    def __init__(
        self, name: str, recommend: Callable[[str, Any], Any], index: Mapping[str, int], length: int
    ) -> None:
        self._name, self._recommend, self._index, self._length = name, recommend, index, length
        self._videos, self._counts = array("i"), array("i")
        # For each video that came with numbers: its place in _videos, its score and probability.
        self._numbers = array("d")

    def ask(self, video: str, context: Any, excluded: Container[str]) -> None:
        found: dict[str, int] = {}
        index, length, first = self._index, self._length, len(self._videos)
        try:
            answer = self._recommend(video, context)
            if isinstance(answer, str) or not hasattr(answer, "__iter__"):
                raise _BadAnswer(answer, "but should return a list of ids")
            for entry in islice(answer, MAX_RETURNED):
                other = entry[0] if isinstance(entry, _WITH_NUMBERS) and entry else entry
                if not isinstance(other, str) or other not in index:
                    raise _BadAnswer(other, "which is not an id in the catalog")
                if other in excluded or other in found:
                    continue
                if other is not entry:
                    self._keep_numbers(first + len(found), entry)
                found[other] = index[other]
                if len(found) == length:
                    break
        except _BadAnswer as error:
            returned, why = error.args
            raise RecommenderError(
                f"The policy {self._name} returned {returned!r:.200} for video '{video}', {why}."
            ) from None
        except (Exception, SystemExit) as error:
            raise RecommenderError(
                f"The policy {self._name} failed on video '{video}': {blame(error)}"
            ) from error
        self._videos.fromlist([*found.values()])
        self._counts.append(len(found))

    def as_candidates(self) -> Candidates:
        counts = np.array(self._counts)
        is_given = np.arange(counts.max(initial=0)) < counts[:, None]
        videos = np.full(is_given.shape, -1, np.int32)
        videos[is_given] = self._videos
        if not self._numbers:
            return Candidates(videos)
        place, score, probability = np.array(self._numbers).reshape(-1, 3).T
        cell, estimates = np.flatnonzero(is_given)[place.astype(int)], no_estimates(videos.shape)
        estimates["score"].flat[cell], estimates["probability"].flat[cell] = score, probability
        return Candidates(videos, estimates=estimates)

    def _keep_numbers(self, place: int, entry: Any) -> None:
        """NaN, like None, is no number."""
        try:
            _, score, probability = entry if len(entry) > 2 else (*entry, None, None)[:3]
            score = nan if score is None else score
            probability = nan if probability is None else probability
            if score in (inf, -inf) or probability < 0 or probability > 1:
                raise ValueError
            self._numbers.fromlist([place, score, probability])
        except (TypeError, ValueError):
            raise _BadAnswer(
                entry, "but should return (id, a finite score, a probability from 0 to 1)"
            ) from None
