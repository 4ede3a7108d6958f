"""A researcher's own policy: a function that is tabulated, or a class that sees each session."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.batch.slates import Candidates, SlateRules, slate_seeds
from recommender.batch.step import ABANDONED, Step
from recommender.batch.views import View
from recommender.catalog.regional import RegionalCatalog
from recommender.errors import RecommenderError, blame
from recommender.policies.own.answers import Answers
from recommender.policies.own.context import PolicyContext, SessionContext, Videos
from recommender.policies.policy import Policy

if TYPE_CHECKING:
    from recommender.recommending import Recommender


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
        answers = Answers(
            f"{name}()", self.function, context.videos.index, rules.size + rules.excluded
        )
        for video in context.videos.id_array[after].tolist():
            answers.ask(video, context, (video,))
        return Candidates(answers.as_candidates().video)

    @cached_property
    def _context_in(self) -> Callable[[RegionalCatalog], PolicyContext]:
        return _contexts(self.ids, self.trending)


@dataclass(frozen=True)
class CustomClass(Policy):
    """`make()` gives an object with `recommend(video, context)`, and perhaps `learn(view)`."""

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
        ids, history, now = shared.videos.id_array, sessions.history, sessions.now
        # Under a cap, videos of the baseline further down the answer may still get a place.
        length = rules.size if rules.max_nudged >= rules.size else 4 * rules.size
        barred, estimates = frozenset(ids[history.barred].tolist()), recommender.qos
        name, recommend = f"{type(self.instance).__name__}.recommend()", self.instance.recommend
        answers = Answers(name, recommend, shared.videos.index, length)
        for row, video, network, seed, listed, size in zip(
            now["row"].tolist(),
            ids[now["video"]].tolist(),
            now["network"].tolist(),
            slate_seeds(now, history).tolist(),
            ids[baselines["baseline"]].tolist(),
            baselines["size"].tolist(),
            strict=True,
        ):
            person = sessions.participants[row]
            watched = [view.video for view in person.history] if history.exclude_watched else ()
            excluded = barred.union((video,), watched)
            context = SessionContext(
                shared, person, estimates, network, seed, listed[:size], excluded
            )
            answers.ask(video, context, excluded)
        return answers.as_candidates(), np.arange(sessions.count, dtype=np.int32)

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
