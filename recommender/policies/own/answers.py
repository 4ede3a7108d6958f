"""Asks a researcher's function or class for videos, and checks what it returns."""

from array import array
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from itertools import islice, zip_longest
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
        self._asked: list[str] = []
        # The entries that came with numbers, by their place in _videos.
        self._numbered: dict[int, Sequence[Any]] = {}

    def ask(self, video: str, context: Any, excluded: Container[str]) -> None:
        found: dict[str, int] = {}
        index, length, numbered = self._index, self._length, self._numbered
        first = len(self._videos)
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
                    numbered[first + len(found)] = entry
                found[other] = index[other]
                if len(found) == length:
                    break
        except _BadAnswer as error:
            raise self._refusal(video, *error.args) from None
        except (Exception, SystemExit) as error:
            raise RecommenderError(
                f"The policy {self._name} failed on video '{video}': {blame(error)}"
            ) from error
        self._videos.fromlist([*found.values()])
        self._counts.append(len(found))
        self._asked.append(video)

    def as_candidates(self) -> Candidates:
        counts = np.array(self._counts)
        is_given = np.arange(counts.max(initial=0)) < counts[:, None]
        videos = np.full(is_given.shape, -1, np.int32)
        videos[is_given] = self._videos
        if not self._numbered:
            return Candidates(videos)
        cells = np.flatnonzero(is_given)[list(self._numbered)]
        if (numbers := _numbers_of(self._numbered.values())) is None:
            for cell, entry in zip(cells, self._numbered.values(), strict=True):
                if _numbers_of([entry]) is None:
                    why = "but should return (id, a finite score, a probability from 0 to 1)"
                    raise self._refusal(self._asked[cell // len(videos[0])], entry, why)
        assert numbers is not None
        estimates = no_estimates(videos.shape)
        estimates["score"].flat[cells], estimates["probability"].flat[cells] = numbers
        return Candidates(videos, estimates=estimates)

    def _refusal(self, video: str, returned: Any, why: str) -> RecommenderError:
        return RecommenderError(
            f"The policy {self._name} returned {returned!r:.200} for video '{video}', {why}."
        )


def _numbers_of(entries: Collection[Sequence[Any]]) -> tuple[np.ndarray, np.ndarray] | None:
    """Their scores and probabilities, unless one is unusable. NaN, like None, is no number."""
    columns: list[Any] = list(islice(zip_longest(*entries), 4))
    columns += [(None,) * len(entries)] * (3 - len(columns))
    try:
        scores, chances = np.array(columns[1:], float).reshape(2, len(entries))
    except (TypeError, ValueError, OverflowError):
        return None
    if np.isinf(scores).any() or (chances < 0).any() or (chances > 1).any():
        return None
    return scores, chances
