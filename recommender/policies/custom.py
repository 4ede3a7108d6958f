"""A researcher's own policy: a function that is tabulated, or a class that sees each session."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from recommender.catalog.regional import RegionalCatalog
from recommender.errors import RecommenderError, blame
from recommender.policies.context import PolicyContext, SessionContext, Videos
from recommender.policies.policy import Policy
from recommender.sessions import Sessions
from recommender.slates import ESTIMATES, UNSAID, Candidates, SlateRules, slate_seeds
from recommender.step import ABANDONED, Step
from recommender.views import View

if TYPE_CHECKING:
    from recommender.recommending import Recommender

# A generator that yields repeats for ever must still end.
MAX_RETURNED = 100_000


class Recommendation(NamedTuple):
    """A video with any number that ranks it, and the chance that the policy had of offering it."""

    video: str
    score: float | None = None
    probability: float | None = None


@dataclass(frozen=True)
class Custom(Policy):
    """`function(video, context)` returns ids, best first. It is called once for each video."""

    calls_python: ClassVar[bool] = True
    function: Callable[[str, PolicyContext], Iterable[str]]
    ids: Sequence[str] | Videos
    trending: np.ndarray | None = None

    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        context, name = self._context_in(regional), getattr(self.function, "__name__", "function")
        context.follow_the_cache()
        videos, length = context.videos, rules.size + rules.excluded
        table, longest = np.empty((len(after), length), np.int32), 0
        for row, video in enumerate(videos.ids[index] for index in after.tolist()):
            found = _ask(f"{name}()", self.function, video, context, videos.index, (), length)
            table[row, : len(found)], table[row, len(found) :] = list(found), -1
            longest = max(longest, len(found))
        return Candidates(np.ascontiguousarray(table[:, :longest]))

    def tabulated_after(self, regional: RegionalCatalog, rules: SlateRules) -> np.ndarray:
        """It may lead anywhere."""
        return np.arange(regional.graph.size, dtype=np.int32)

    @cached_property
    def _context_in(self) -> Callable[[RegionalCatalog], PolicyContext]:
        return _contexts(self.ids, self.trending)


@dataclass(frozen=True)
class CustomClass(Policy):
    """`make()` gives an object with `recommend(video, context)`, and perhaps `learn(view)`."""

    reads_qos: ClassVar[bool] = True
    calls_python: ClassVar[bool] = True
    make: Callable[[], Any]
    ids: Sequence[str] | Videos = field(repr=False)

    @cached_property
    def instance(self) -> Any:
        try:
            return self.make()
        except (Exception, SystemExit) as error:
            raise RecommenderError(f"The policy could not be made: {blame(error)}") from error

    def rank(
        self, recommender: "Recommender", sessions: Sessions, baselines: np.ndarray
    ) -> tuple[Candidates, np.ndarray]:
        rules, shared = recommender.rules, self._context_in(recommender.regional)
        shared.follow_the_cache()
        ids, index, history = shared.videos.ids, shared.videos.index, sessions.history
        # Under a cap, videos of the baseline further down the answer may still get a place.
        length = rules.size if rules.max_nudged >= rules.size else 4 * rules.size
        barred = frozenset(ids[video] for video in history.barred)
        name, recommend = f"{type(self.instance).__name__}.recommend()", self.instance.recommend
        videos = np.full((sessions.count, length), -1, np.int32)
        estimates = np.full(videos.shape, np.nan, ESTIMATES)
        each = zip(
            sessions.now[["row", "video", "network"]].tolist(),
            slate_seeds(sessions.now, history).tolist(),
            baselines["baseline"].tolist(),
            baselines["size"].tolist(),
            strict=True,
        )
        for place, ((row, video, network), seed, listed, size) in enumerate(each):
            person, baseline = sessions.participants[row], [ids[other] for other in listed[:size]]
            watched = [view.video for view in person.history if history.exclude_watched]
            excluded = barred.union([ids[video]], watched)
            context = SessionContext(
                shared, person, recommender.qos, network, seed, baseline, excluded
            )
            found = _ask(name, recommend, ids[video], context, index, excluded, length)
            videos[place, : len(found)] = list(found)
            if any(found.values()):
                estimates[place, : len(found)] = [said or UNSAID for said in found.values()]
        return Candidates(videos, estimates=estimates), np.arange(sessions.count, dtype=np.int32)

    def learn(self, step: Step) -> None:
        """A view that someone left is never finished on the site, and so is not heard here."""
        if self.learns:
            for view, outcome in zip(step.views, step.responses["outcome"].tolist(), strict=True):
                if outcome != ABANDONED:
                    self.hear(view)

    def hear(self, view: View) -> None:
        try:
            self.instance.learn(view)
        except (Exception, SystemExit) as error:
            raise RecommenderError(
                f"The policy {type(self.instance).__name__}.learn() failed on video "
                f"'{view.video}': {blame(error)}"
            ) from error

    @property
    def learns(self) -> bool:
        return hasattr(self.instance, "learn")

    def untrained(self) -> Self:
        return replace(self)

    @cached_property
    def _context_in(self) -> Callable[[RegionalCatalog], PolicyContext]:
        return _contexts(self.ids, None)


def _contexts(
    ids: Sequence[str] | Videos, trending: np.ndarray | None
) -> Callable[[RegionalCatalog], PolicyContext]:
    videos = ids if isinstance(ids, Videos) else Videos(ids)

    @cache
    def context_in(regional: RegionalCatalog) -> PolicyContext:
        return PolicyContext(videos, regional, regional.trending if trending is None else trending)

    return context_in


class _BadAnswer(Exception):
    pass


def _ask(
    name: str,
    recommend: Callable[[str, Any], Any],
    video: str,
    context: Any,
    index: Mapping[str, int],
    excluded: Container[str],
    length: int,
) -> dict[int, tuple[float, ...] | None]:
    """The first `length` videos of the answer that may be offered, each with its ESTIMATES."""
    found: dict[int, tuple[float, ...] | None] = {}
    try:
        answer = recommend(video, context)
        if isinstance(answer, str) or not hasattr(answer, "__iter__"):
            raise _BadAnswer(answer, "but should return a list of ids")
        for entry in islice(answer, MAX_RETURNED):
            other, said = (entry, None) if isinstance(entry, str) else _with_estimates(entry)
            if other not in index:
                raise _BadAnswer(other, "which is not an id in the catalog")
            if other != video and other not in excluded:
                found.setdefault(index[other], said)
                if len(found) == length:
                    break
    except _BadAnswer as error:
        returned, why = error.args
        raise RecommenderError(
            f"The policy {name} returned {returned!r:.200} for video '{video}', {why}."
        ) from None
    except (Exception, SystemExit) as error:
        raise RecommenderError(
            f"The policy {name} failed on video '{video}': {blame(error)}"
        ) from error
    return found


def _with_estimates(entry: Any) -> tuple[str, tuple[float, ...]]:
    if not (isinstance(entry, tuple | list) and 1 <= len(entry) <= 3 and isinstance(entry[0], str)):
        raise _BadAnswer(entry, "which is not an id in the catalog, nor (id, score, probability)")
    video, score, probability = (*entry, None, None)[:3]
    if score is not None and not (isinstance(score, float | Real) and math.isfinite(score)):
        raise _BadAnswer(entry, "whose score is not a finite number")
    if probability is not None and not (
        isinstance(probability, float | Real) and 0 <= float(probability) <= 1
    ):
        raise _BadAnswer(entry, "whose probability does not lie between 0 and 1")
    numbers = (math.nan if number is None else float(number) for number in (score, probability))
    return str(video), (math.nan, math.nan, *numbers)
