"""Simulates every arm of a study, and sums up the results."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from analysis.dataset.manifest import About, FileFormat
from analysis.dataset.writer import DatasetWriter
from analysis.inference.clustered import Estimate
from recommender.catalog.catalog import Catalog
from testbed.errors import StudyError
from testbed.settings.study import shareable
from testbed.simulation.assumptions import scenarios, stated_assumptions
from testbed.simulation.dataset import SimulatedTables
from testbed.simulation.engine.runs import ArmRun
from testbed.simulation.measures import difference, exact_hit_ratio, measure, sample_size
from testbed.simulation.viewers.model import ViewerModel, load_viewers
from testbed.study.building import build
from testbed.study.folder import Study
from testbed.study.versions.version import Version

FORMAT_VERSION = 1
MAX_SESSIONS = 10**11
COMPARED = ("hit_ratio", "mean_qoe", "retention")
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class ArmResult:
    sessions: int
    views: int
    results: dict[str, Estimate]
    exact_hit_ratio: float | None


@dataclass(frozen=True)
class Comparison:
    """An arm minus the reference arm, under one setting of the assumed effects."""

    arm: str
    scenario: str
    sessions: int
    differences: dict[str, Estimate]


@dataclass(frozen=True)
class Summary:
    version: str
    seed: int
    reference: str
    arms: dict[str, ArmResult]
    comparisons: list[Comparison]
    assumptions: list[str]
    settings: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        def plain(estimates: dict[str, Estimate]) -> dict[str, Any]:
            intervals = {name: interval(estimate) for name, estimate in estimates.items()}
            return {name: e.value for name, e in estimates.items()} | {"intervals": intervals}

        return {
            "format": FORMAT_VERSION,
            "source": "simulated",
            **vars(self),
            "arms": {
                name: {"sessions": arm.sessions, "views": arm.views, **plain(arm.results)}
                | {"exact": {"hit_ratio": arm.exact_hit_ratio}}
                for name, arm in self.arms.items()
            },
            "comparisons": [
                {
                    "arm": c.arm,
                    "scenario": c.scenario,
                    "sessions": c.sessions,
                    **plain(c.differences),
                }
                for c in self.comparisons
            ],
        }


def interval(estimate: Estimate) -> list[float] | None:
    return None if estimate.low is None or estimate.high is None else [estimate.low, estimate.high]


def viewers_of(study: Study) -> ViewerModel:
    name = study.settings.simulation.viewers
    return load_viewers(study.input(name, "simulation.viewers")) if name else load_viewers()


@dataclass(frozen=True)
class Experiment:
    version: Version
    catalog: Catalog
    viewers: ViewerModel
    seed: int = 0
    workers: int | None = None

    @classmethod
    def of(cls, study: Study, seed: int = 0, workers: int | None = None) -> Self:
        """Build the study if it is stale, and get ready to simulate it."""
        viewers, made = viewers_of(study), build(study)
        return cls(made.version, made.built.catalog, viewers, seed, workers)

    @property
    def reference(self) -> str:
        """The first arm that does not nudge, or else the first."""
        arms = self.version.settings.arms
        return next((name for name in arms if arms[name].policy == "related"), next(iter(arms)))

    def arm(self, name: str) -> ArmRun:
        settings = self.version.settings.simulation
        return ArmRun(
            self.version, self.catalog, self.viewers, settings, name, self.seed, self.workers
        )

    def run(
        self,
        sessions: int,
        dataset: str | Path | None = None,
        file_format: FileFormat = "csv",
        progress: Progress = lambda done, total: None,
    ) -> Summary:
        """Simulate `sessions` in each arm, and write their dataset if a folder is given."""
        if not 1 <= sessions <= MAX_SESSIONS:
            raise StudyError(f"The number of sessions must be from 1 to {MAX_SESSIONS:,}.")
        version, settings = self.version, self.version.settings
        runs, done = {name: self.arm(name) for name in settings.arms}, 0
        assumptions = stated_assumptions(version, settings.simulation)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            progress(done, sessions * len(runs))

        with ExitStack() as stack:
            tables = None
            if dataset:
                writer = DatasetWriter(dataset, self._about(assumptions), file_format)
                tables = SimulatedTables(stack.enter_context(writer), version)
            totals = {
                name: run.totals(
                    sessions,
                    sink=partial(tables.append, name) if tables else None,
                    progress=advance,
                )
                for name, run in runs.items()
            }
        arms = {
            name: ArmResult(
                sessions,
                int(totals[name]["views"].sum()),
                measure(run, totals[name]),
                exact_hit_ratio(run),
            )
            for name, run in runs.items()
        }
        comparisons = self._compare(runs, totals, sessions)
        stated = settings.simulation.model_dump()
        return Summary(
            version.id, self.seed, self.reference, arms, comparisons, assumptions, stated
        )

    def _compare(
        self, runs: dict[str, ArmRun], stated: dict[str, np.ndarray], sessions: int
    ) -> list[Comparison]:
        """Scenarios other than the stated one run on a sample, and with the same random draws."""
        comparisons = []
        sample = min(sample_size(run, sessions) for run in runs.values())
        for scenario in scenarios(self.version.settings.simulation) if len(runs) > 1 else ():
            totals, count = stated, sessions
            if scenario.changes:
                count = sample
                totals = {
                    n: run.assuming(scenario.changes).totals(count) for n, run in runs.items()
                }
            for name in (name for name in runs if name != self.reference):
                found = {m: difference(totals[name], totals[self.reference], m) for m in COMPARED}
                comparisons.append(Comparison(name, scenario.name, count, found))
        return comparisons

    def _about(self, assumptions: list[str]) -> About:
        settings = self.version.settings
        notes = {
            "versions": {self.version.id: self.version.notes},
            "simulation": settings.simulation.model_dump(),
            "viewers": self.viewers.model_dump(),
        }
        versions = {self.version.id: shareable(settings.snapshot())}
        return About(
            settings.text(settings.title), "simulated", self.seed, versions, notes, assumptions
        )
