"""What every policy is. It overrides `candidates`, `rank` or both."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.batch.slates import Candidates, SlateRules
from recommender.batch.step import Step
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import Search

if TYPE_CHECKING:
    from recommender.recommending import Recommender


def option(default: Any, help: str, **limits: Any) -> Any:
    """Declare a policy's field as a setting of the study file. `limits` are pydantic's."""
    return field(default=default, metadata={"help": help, **limits})


def depth_option(default: int) -> Any:
    return option(default, "Hops through related lists.", ge=1, le=20)


def width_option() -> Any:
    return option(50, "Entries used from each related list.", ge=1, le=1000)


@dataclass(frozen=True)
class Policy:
    # Whether one video's candidates can be found without the others', as a changing cache needs.
    is_local: ClassVar[bool] = True
    # Whether a built-in's `rank` reads `recommender.qos`, and so may be given a QoS model.
    reads_qos: ClassVar[bool] = False
    # Whether it calls a researcher's code, which runs on one thread and is far slower.
    calls_python: ClassVar[bool] = False

    def candidates(
        self, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray
    ) -> Candidates:
        """What depends on the video alone: a row for each of `after`. A study tabulates it.

        A row holds no video twice, nor the one that it follows.
        """
        return Candidates(np.zeros((len(after), 0), np.int32))

    def rank(
        self, recommender: "Recommender", sessions: Sessions, baselines: np.ndarray
    ) -> tuple[Candidates, np.ndarray]:
        """What depends on the session: candidates, and each session's row of them.

        `baselines` has a `slate_type` for each session, with only its baseline set.
        """
        return recommender.candidates_for(sessions)

    def learn(self, step: Step) -> None:
        """Hear what came of the slates. On the live site only a researcher's class can learn."""

    @property
    def nudges(self) -> bool:
        return not isinstance(self, Related)

    @property
    def is_personal(self) -> bool:
        return type(self).rank is not Policy.rank

    @property
    def learns(self) -> bool:
        return type(self).learn is not Policy.learn

    def untrained(self) -> Self:
        """The policy as it was before it learnt anything, which it keeps outside its fields."""
        return replace(self) if self.learns else self

    def tabulated_after(self, regional: RegionalCatalog, rules: SlateRules) -> np.ndarray:
        """The videos that get a row. A policy with a `depth` stays on the related lists, and so
        needs none for a video that they never lead to."""
        if hasattr(self, "depth") or not self.table_width(regional, rules):
            return regional.watchable(rules.excluded)
        return np.arange(regional.graph.size, dtype=np.int32)

    def table_width(self, regional: RegionalCatalog, rules: SlateRules) -> int:
        """The most candidates that it holds for one video, by which a study's size is judged."""
        return 0 if type(self).candidates is Policy.candidates else rules.size + rules.excluded

    def search(self, regional: RegionalCatalog) -> Search:
        """As far as its `depth` and `width`, if it has them. Beyond that, relevance is 0."""
        width = getattr(self, "width", regional.graph.size)
        return regional.search(getattr(self, "depth", 2), width)

    def files(self) -> list[str]:
        """The study's files that its settings name. A version keeps them."""
        return []

    def with_files(self, files: Mapping[str, bytes]) -> Self:
        """The policy with those files read. One that does not exist is absent."""
        return self


@dataclass(frozen=True)
class Related(Policy):
    """No nudging: the slate is the baseline, the top of the related list."""
