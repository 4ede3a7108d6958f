"""A researcher's function or class as a policy that runs in its bundle."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.batch.slates import Candidates, SlateRules
from recommender.batch.step import Step
from recommender.batch.views import View
from recommender.catalog.regional import RegionalCatalog
from recommender.policies.own.context import Videos
from recommender.policies.own.custom import Custom, CustomClass
from recommender.policies.policy import Policy
from recommender.recommending import Recommender
from testbed.study.own_code.bundle import Bundle
from testbed.study.own_code.loading import LoadedCode

METHODS = ("recommend", "learn")


@dataclass(frozen=True)
class _Bundled(Policy):
    """Nothing is loaded until it is asked: a server's workers never run the code."""

    calls_python: ClassVar[bool] = True
    bundle: Bundle
    videos: Videos = field(repr=False)

    @cached_property
    def code(self) -> LoadedCode:
        return self.bundle.load()

    def untrained(self) -> Self:
        """With modules of its own too, since those may keep state."""
        return type(self)(self.bundle, self.videos)


@dataclass(frozen=True)
class BundledFunction(_Bundled):
    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        with self.code.running():
            return self._policy.candidates(regional, rules, after)

    @cached_property
    def _policy(self) -> Custom:
        return Custom(self.code.target, self.videos)


@dataclass(frozen=True)
class BundledClass(_Bundled):
    def rank(
        self, recommender: Recommender, sessions: Sessions, baselines: np.ndarray
    ) -> tuple[Candidates, np.ndarray]:
        with self.code.running():
            return self._policy.rank(recommender, sessions, baselines)

    def learn(self, step: Step) -> None:
        if self.learns:
            with self.code.running():
                self._policy.learn(step)

    def hear(self, view: View) -> None:
        with self.code.running():
            self._policy.hear(view)

    @property
    def learns(self) -> bool:
        return "learn" in self.bundle.methods

    @cached_property
    def instance(self) -> Any:
        return self.code.instance()

    @cached_property
    def _policy(self) -> CustomClass:
        instance = self.instance
        return CustomClass(lambda: instance, self.videos)
