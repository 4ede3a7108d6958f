"""The runs of an evaluation, and their results, which are kept on disk as each one ends."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pydantic

from analysis.outputs import replacing
from predictor import registry
from predictor.data.measurements import Measurements
from predictor.errors import PredictorError
from predictor.evaluation import Result, Run, checked_split, evaluate
from predictor.method import Progress
from testbed.jobs import run_jobs

MOST_RUNS = 10_000
_RESULT = pydantic.TypeAdapter(Result)


def usual_density(data: Measurements) -> float:
    half = len(data) / (2 * data.users.height * data.services.height)
    return min(0.05, float(f"{half:.2g}"))


def plan_runs(
    data: Measurements,
    models: Sequence[str],
    densities: Sequence[float],
    seeds: Sequence[int],
    settings: Mapping[str, Sequence[str]],
) -> list[Run]:
    """Every combination, checked before any is run. A setting varies the models that have it."""
    for name in settings:
        if not any(name in registry.setting_names(model) for model in models):
            known = sorted({key for model in models for key in registry.setting_names(model)})
            raise PredictorError(
                f"None of the chosen models has a setting '{name}'. They have: {', '.join(known)}."
            )
    runs: list[Run] = []
    for model in dict.fromkeys(models):
        own = [name for name in settings if name in registry.setting_names(model)]
        axes: list[Sequence[Any]] = [densities, seeds, *(settings[name] for name in own)]
        for density, seed, *values in itertools.product(*map(dict.fromkeys, axes)):
            runs.append(Run(model, density, seed, dict(zip(own, values, strict=True))))
            registry.settings_for(model, runs[-1].settings)
            if len(runs) > MOST_RUNS:
                raise PredictorError(f"An evaluation can have at most {MOST_RUNS:,} runs.")
    for density, seed in {(run.density, run.seed) for run in runs}:
        checked_split(data, density, seed)
    return runs


def run_grid(
    data: Measurements,
    runs: Sequence[Run],
    folder: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> list[Result]:
    """Results in the order of `runs`. One that `folder` already holds is not run again."""
    folder.mkdir(parents=True, exist_ok=True)
    path_of = partial(_path, folder, fingerprint(data))
    missing = [run for run in runs if not _saved(path_of(run))]
    if not scheduler:
        for model in {run.model for run in missing}:
            registry.require(model)
    progress(len(runs) - len(missing), len(runs))
    finished: Iterator[tuple[Run, Result]] = run_jobs(
        evaluate, data, missing, workers=workers, scheduler=scheduler
    )
    for done, (run, result) in enumerate(finished, len(runs) - len(missing) + 1):
        with replacing(path_of(run)) as file:
            file.write_text(json.dumps(_RESULT.dump_python(result)))
        progress(done, len(runs))
    return [saved for run in runs if (saved := _saved(path_of(run)))]


def _saved(path: Path) -> Result | None:
    try:
        return _RESULT.validate_python(json.loads(path.read_text()))
    except (FileNotFoundError, ValueError):
        return None


def _path(folder: Path, data_key: str, run: Run) -> Path:
    settings = registry.settings_for(run.model, run.settings).model_dump()
    key = json.dumps([data_key, version("qosrec"), vars(run), settings], sort_keys=True)
    return folder / f"{run.model}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"


def fingerprint(data: Measurements) -> str:
    digest = hashlib.sha256((data.users.write_csv() + data.services.write_csv()).encode())
    for array in (data.user, data.service, data.rt, data.tp):
        digest.update(array.tobytes())
    return digest.hexdigest()
