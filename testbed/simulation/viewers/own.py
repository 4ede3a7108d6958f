"""A researcher's own viewers. Each method that their class has replaces that of the fitted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from random import Random
from typing import Any, NamedTuple

import numpy as np

from analysis.dataset.schema import RATINGS
from recommender.batch.sessions import Sessions
from recommender.batch.slates import Slates
from recommender.batch.step import COMPLETED, Step
from recommender.batch.views import Participant, View
from recommender.compiled import draw
from recommender.errors import RecommenderError, blame
from recommender.policies.own.context import Videos
from testbed.errors import StudyError
from testbed.simulation.viewers.fitted import OWN, Viewers
from testbed.study.folder import Study
from testbed.study.own_code.bundle import Bundle, bundle_of
from testbed.study.own_code.loading import LoadedCode

METHODS = ("rate", "quits", "click")


def own_viewers_of(study: Study) -> Bundle | None:
    settings = study.settings.simulation
    if not settings.own_code:
        return None
    bundle = bundle_of(study, settings.own_code, settings.files, "simulation.class", METHODS)
    if not bundle.methods:
        raise StudyError(f"{settings.own_code} has none of the methods {', '.join(METHODS)}.")
    return bundle


class Offered(NamedTuple):
    """One position of the slate beside a view."""

    video: str
    relevance: float
    nudged: bool
    cached: bool


class ViewerContext:
    """What a viewer knows at one view. `traits` is theirs to keep through the session."""

    def __init__(
        self, videos: Videos, person: Participant, slots: list[tuple], seed: int, is_last: bool
    ) -> None:
        self.videos, self.history, self.traits = videos, person.history, person.traits
        self.slate = [Offered(videos.ids[video], *rest) for video, *rest in slots]
        self.is_last, self._seed = is_last or not slots, seed
        self._random: Random | None = None

    @property
    def random(self) -> Random:
        self._random = self._random or Random(draw(self._seed, OWN + len(self.history)) % 2**63)
        return self._random


@dataclass(frozen=True)
class OwnViewers(Viewers):
    code: LoadedCode
    instance: Any
    videos: Videos

    def respond(self, sessions: Sessions, slates: Slates, playback: np.ndarray) -> np.ndarray:
        responses = self.rate_and_click(sessions, slates, playback)
        # Nobody has clicked yet.
        responses["outcome"] = COMPLETED
        rate, quits, click = (getattr(self.instance, name, None) for name in METHODS)
        ratings, leaving, positions = [], [], []
        each = zip(
            Step(sessions, slates, playback, responses).views,
            sessions.now[["row", "seed"]].tolist(),
            *(slates.field(name).tolist() for name in Offered._fields),
            strict=True,
        )
        with self.code.running():
            for view, (row, seed), *columns in each:
                person, is_last = sessions.participants[row], sessions.is_last_step
                context = ViewerContext(
                    self.videos,
                    person,
                    list(zip(*columns, strict=True))[: len(view.slate)],
                    seed,
                    is_last,
                )
                if rate:
                    view = view._replace(**self._ask(rate, view, context, _as_ratings))
                    ratings.append((view.interest, view.qos, view.qor, view.qoe))
                if quits:
                    leaving.append(self._ask(quits, view, context, _as_decision))
                if click:
                    is_asked = not (context.is_last or (quits and leaving[-1]))
                    positions.append(is_asked and self._ask(click, view, context, _as_position))
        for name, stars in zip(RATINGS, zip(*ratings, strict=True), strict=False):
            responses[name] = stars
        if click:
            responses["position"] = positions
        self.go_on_or_leave(sessions, slates, responses, np.array(leaving, bool))
        return responses

    def _ask(
        self, method: Any, view: View, context: ViewerContext, checked: Callable[[Any, View], Any]
    ) -> Any:
        name = f"The viewers' {self.code.name}.{method.__name__}()"
        try:
            answer = method(view, context)
        except (Exception, SystemExit) as error:
            problem = (
                f"{name} failed on video '{view.video}': {blame(error, self.code.file.parent)}"
            )
            raise RecommenderError(problem) from error
        try:
            return checked(answer, view)
        except ValueError as error:
            raise RecommenderError(
                f"{name} returned {answer!r:.200} for video '{view.video}', "
                f"but should return {error}."
            ) from None


def _as_ratings(answer: Any, view: View) -> Mapping[str, int]:
    if not isinstance(answer, Mapping) or not all(
        name in RATINGS and isinstance(stars, Integral) and 1 <= int(stars) <= 5
        for name, stars in answer.items()
    ):
        raise ValueError(f"a dict of any of {', '.join(RATINGS)}, each a whole number from 1 to 5")
    return answer


def _as_decision(answer: Any, view: View) -> bool:
    if not isinstance(answer, bool | np.bool_):
        raise ValueError("True or False")
    return bool(answer)


def _as_position(answer: Any, view: View) -> int:
    if answer is None:
        return 0
    if not isinstance(answer, str) or answer not in view.slate:
        raise ValueError("the id of a video in the slate, or None")
    return view.slate.index(answer) + 1
