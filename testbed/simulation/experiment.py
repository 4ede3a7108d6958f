"""Simulates every arm of a study, and sums up the results."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from analysis.dataset.manifest import About, FileFormat
from analysis.dataset.writer import DatasetWriter
from analysis.inference.clustered import Estimate
from recommender.policies.own.context import Videos
from testbed.errors import StudyError
from testbed.settings.study import shareable
from testbed.simulation.assumptions import AS_STATED, Scenario, scenarios, stated_assumptions
from testbed.simulation.collectors.dataset import DatasetRows, write_caches
from testbed.simulation.measures import difference, exact_hit_ratio, measure
from testbed.simulation.runs import ArmRun, Played
from testbed.simulation.viewers.own import own_viewers_of
from testbed.sources.viewer_model import ViewerModel, load_viewers
from testbed.study.building import Build, build
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.own_code.bundle import Bundle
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
    built: BuiltCatalog
    viewers: ViewerModel
    own_viewers: Bundle | None = None
    seed: int = 0
    workers: int | None = None

    @classmethod
    def of(
        cls,
        study: Study,
        seed: int = 0,
        workers: int | None = None,
        build: Callable[[Study], Build] = build,
    ) -> Self:
        """Build the study if it is stale, and get ready to simulate it."""
        viewers, own_viewers, made = viewers_of(study), own_viewers_of(study), build(study)
        return cls(made.version, made.built, viewers, own_viewers, seed, workers)

    @property
    def reference(self) -> str:
        """The first arm that does not nudge, or else the first."""
        arms = self.version.settings.arms
        return next((name for name in arms if arms[name].policy == "related"), next(iter(arms)))

    def arm(self, name: str) -> ArmRun:
        study = self.version, self.built.catalog, self.viewers, self.version.settings.simulation
        own_viewers = (self.own_viewers, self._videos) if self.own_viewers else None
        return ArmRun(*study, name, self.seed, self.workers, own_viewers)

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
        runs = {name: self.arm(name) for name in settings.arms}
        assumptions = stated_assumptions(list(runs.values()), sessions)
        sample = min(run.schedule.sample_size(sessions) for run in runs.values())
        others = _other_scenarios(runs, sample, sessions)
        advance = _counting(progress, (sessions + sample * len(others)) * len(runs))
        played: dict[str, Played] = {}
        with ExitStack() as stack:
            writer = None
            if dataset:
                about = self._about(assumptions)
                writer = stack.enter_context(DatasetWriter(dataset, about, file_format))
                write_caches(writer, version)
            for name, run in runs.items():
                rows = DatasetRows(writer, version, name) if writer else None
                played[name] = run.play(sessions, sample=True, rows=rows, progress=advance)
                if rows:
                    rows.write()
        arms = {
            name: ArmResult(
                sessions,
                int(played[name].totals["views"].sum()),
                measure(run, played[name]),
                exact_hit_ratio(run),
            )
            for name, run in runs.items()
        }
        comparisons = self._compare(AS_STATED, played)
        for scenario in others:
            varied = {name: run.assuming(scenario.changes) for name, run in runs.items()}
            played = {name: run.play(sample, progress=advance) for name, run in varied.items()}
            comparisons += self._compare(scenario, played)
        stated = settings.simulation.model_dump()
        return Summary(
            version.id, self.seed, self.reference, arms, comparisons, assumptions, stated
        )

    def _compare(self, scenario: Scenario, played: dict[str, Played]) -> list[Comparison]:
        reference = played[self.reference].totals
        return [
            Comparison(
                name,
                scenario.name,
                int(reference["sessions"].sum()),
                {result: difference(arm.totals, reference, result) for result in COMPARED},
            )
            for name, arm in played.items()
            if name != self.reference
        ]

    @cached_property
    def _videos(self) -> Videos:
        return Videos(self.version.ids, self.built.details())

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


def _other_scenarios(runs: dict[str, ArmRun], sample: int, sessions: int) -> list[Scenario]:
    """They run on a sample, with the same random draws. A policy has learnt less by the end of
    that, so the stated scenario runs on it too."""
    first, *others = runs.values()
    stated, *varied = scenarios(first.settings)
    if sample < sessions and any(run.policy.learns for run in runs.values()):
        varied.insert(0, Scenario(f"{stated.name}, with {sample:,} sessions", {}))
    return varied if others else []


def _counting(progress: Progress, total: int) -> Callable[[int], None]:
    done = 0

    def advance(sessions: int) -> None:
        nonlocal done
        done += sessions
        progress(done, total)

    return advance
