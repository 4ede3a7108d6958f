"""Simulates a study at every combination of some settings, and resumes where it was stopped."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

import testbed
from analysis.dataset.manifest import without_local_paths
from analysis.outputs import Earlier, Kind, place_marks, result_folder
from analysis.outputs.kinds import head_of
from analysis.tables import write_csv
from recommender.quality.model import DEFAULT_FILE as QUALITY_MODEL_FILE
from testbed.errors import StudyError
from testbed.files import write_json
from testbed.jobs import run_jobs
from testbed.settings.study import StudySettings
from testbed.simulation.experiment import Experiment, Progress, viewers_of
from testbed.simulation.measures import NEED_NETWORK
from testbed.simulation.result_names import RESULT_NAMES
from testbed.simulation.viewers.own import own_viewers_of
from testbed.sources.viewer_model import ViewerModel
from testbed.study.building import build, catalog_settings, files_opened_by_code
from testbed.study.catalogs.gathering import gather_catalog
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study, stamp
from testbed.study.inputs import named_inputs
from testbed.study.own_code.bundle import Bundle
from testbed.study.versions.assembly import make_version
from testbed.study.versions.ingredients import Ingredients, ingredient_files, read_ingredients

MAX_POINTS = 10_000
_PACKAGES = ("recommender", "predictor", "analysis", "testbed")
_TABLE = "sweep.csv"
_FILES = (_TABLE, "trade-off.png", "trade-off.pdf", "results.png", "results.pdf")
_USUAL_RESULTS = ("hit_ratio", "relevance_kept", "mean_qoe")
_NETWORK_RESULTS = ("origin_gb", "mean_kbps", "stall_ratio")
_OWN_COLUMNS = b",arm,sessions,views,"
_POINT_NAMES = "[0-9a-f]" * 16 + ".json"


@dataclass(frozen=True)
class _Point:
    """One combination. `ingredients` is its place in the list that all workers share."""

    settings: StudySettings
    viewers: ViewerModel
    own_viewers: Bundle | None
    ingredients: int
    sessions: int
    seed: int
    file_name: str


def sweep(
    folder: str | Path,
    vary: Mapping[str, Sequence[Any]],
    sessions: int,
    out: str | Path,
    *,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    plot: bool | Sequence[str] = False,
    against: str | None = None,
    progress: Progress = lambda done, total: None,
) -> pl.DataFrame:
    """A row for each combination and arm. `vary` maps dotted settings to their values.

    Each finished point is kept in out/points, under a hash of all that it depends on, and the rows
    in out/sweep.csv; `plot` adds figures, of the results that it names or else of the usual ones.
    They are drawn `against` a varied setting or a result, by default the first setting. Every point
    uses the same random draws, so that the differences between them are not noise.
    """
    if not 0 < math.prod(map(len, vary.values())) <= MAX_POINTS:
        raise StudyError(f"A sweep has 1 to {MAX_POINTS:,} combinations.")
    combinations = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    studies = [Study.open(folder, changes) for changes in combinations]
    out, against = Path(out), against or next(iter(vary), "")
    shown = results_shown(studies[0], () if isinstance(plot, bool) else plot)
    if plot and against not in vary:
        results_shown(studies[0], [against], f"a varied setting ({', '.join(vary)}) or ")
    marks = place_marks(Path(folder), out)
    kind = Kind("a sweep", _without_receipt, marks, _FILES)
    with result_folder(out, kind, named_inputs(studies[0])) as staging:
        shared, points = _prepare(Study.open(folder), studies, sessions, seed)
        files = _finish(out / "points", shared, points, workers, scheduler, progress)
        results = _table(combinations, files)
        write_csv(results, staging / _TABLE)
        if plot and vary:
            from testbed.simulation.planning.figures import plot_results

            plot_results(results, list(vary), shown, against, staging / "results")
            plot_results(
                results, list(vary), ["hit_ratio"], "relevance_kept", staging / "trade-off"
            )
    for stale in set((out / "points").glob(_POINT_NAMES)) - set(files):
        stale.unlink()
    return results


def results_shown(study: Study, asked: Sequence[str], also: str = "") -> list[str]:
    """Those asked for, if the study has them, or else the usual ones."""
    asked, network = [asked] if isinstance(asked, str) else asked, study.settings.network
    for name in asked:
        if name not in RESULT_NAMES:
            raise StudyError(f"'{name}' should be {also}a result: {', '.join(RESULT_NAMES)}.")
        if name in NEED_NETWORK and not network:
            raise StudyError(f"{name} needs a study with [network].")
    return list(dict.fromkeys(asked or (*_USUAL_RESULTS, *_NETWORK_RESULTS * bool(network))))


def assumed_anywhere(out: Path) -> list[str]:
    """The assumptions of a finished sweep's points. Of those that differ only in a number, one."""
    files = sorted((out / "points").glob(_POINT_NAMES))
    each = [json.loads(file.read_bytes())["assumptions"] for file in files]
    kinds = {re.sub(r"\d[\d,.]*", "", line): line for own in each for line in own}
    return [
        line if all(line in own for own in each) else f"At some points: {line}"
        for line in kinds.values()
    ]


def _without_receipt(folder: Path) -> Earlier | None:
    is_own = _OWN_COLUMNS in head_of(folder / _TABLE) and any(folder.glob(f"points/{_POINT_NAMES}"))
    return Earlier(dict.fromkeys(_FILES[:3], ())) if is_own else None


def _finish(
    kept: Path,
    shared: list[Ingredients],
    points: list[_Point],
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> list[Path]:
    """Simulate the points that are not kept yet, and return every point's file."""
    files = [kept / point.file_name for point in points]
    missing = {
        file.name: point for file, point in zip(files, points, strict=True) if not file.exists()
    }
    done = len(points) - len(missing)
    progress(done, len(points))
    jobs = run_jobs(_simulate, shared, list(missing.values()), workers=workers, scheduler=scheduler)
    for point, summary in jobs:
        write_json(kept / point.file_name, without_local_paths(summary))
        progress(done := done + 1, len(points))
    return files


def _table(combinations: list[dict[str, Any]], files: list[Path]) -> pl.DataFrame:
    rows = []
    as_text = {name for changes in combinations for name, v in changes.items() if not _is_number(v)}
    for changes, file in zip(combinations, files, strict=True):
        varied = {name: _spelled(v) if name in as_text else v for name, v in changes.items()}
        for arm, results in json.loads(file.read_bytes())["arms"].items():
            row = {**varied, "arm": arm, "sessions": results["sessions"], "views": results["views"]}
            for name, bounds in results["intervals"].items():
                low, high = bounds or (None, None)
                row |= {name: results[name], f"{name}_low": low, f"{name}_high": high}
            rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _prepare(
    base: Study, studies: list[Study], sessions: int, seed: int
) -> tuple[list[Ingredients], list[_Point]]:
    """Read each distinct catalog and set of ingredients once."""
    catalogs: dict[str, tuple[BuiltCatalog, str]] = {}
    places: dict[str, int] = {}
    shared: list[Ingredients] = []
    own_viewers: dict[tuple[str | None, ...], Bundle | None] = {}
    points, release = [], _release()
    if any(arm.own_code for arm in base.settings.arms.values()):
        build(base)
    opened = files_opened_by_code(base)
    for study in studies:
        source = json.dumps(catalog_settings(study))
        if source not in catalogs:
            own = catalog_settings(study) == catalog_settings(base)
            built = build(base).built if own else gather_catalog(study).built
            catalogs[source] = built, _digest(built)
        built, digest = catalogs[source]
        files = [(file.name, stamp(file)) for file in (*ingredient_files(study), *opened)]
        key = json.dumps([digest, files, _ingredient_settings(study.settings)])
        if key not in places:
            places[key] = len(shared)
            shared.append(read_ingredients(study, built))
        simulation = study.settings.simulation
        if (named := (simulation.own_code, *simulation.files)) not in own_viewers:
            own_viewers[named] = own_viewers_of(study)
        viewers = viewers_of(study), own_viewers[named]
        bundles = [b.digest() for b in (*shared[places[key]].bundles.values(), viewers[1]) if b]
        inputs = [
            key,
            bundles,
            study.settings.model_dump(),
            viewers[0].model_dump(),
            sessions,
            seed,
        ]
        name = hashlib.sha256(json.dumps([release, inputs]).encode()).hexdigest()[:16]
        points.append(_Point(study.settings, *viewers, places[key], sessions, seed, f"{name}.json"))
    return shared, points


def _release() -> str:
    """A digest of qosrec's own source, which changes more often than its version number."""
    top = Path(testbed.__file__).parents[1]
    files = sorted(file for package in _PACKAGES for file in (top / package).rglob("*.py"))
    files.append(QUALITY_MODEL_FILE)
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _ingredient_settings(settings: StudySettings) -> dict[str, Any]:
    arm = {"policy", "function", "class", "files", "qos_model", "true_qos", "abr"}
    wanted = {
        "cache": {"file"},
        "delivery": {"stars_from", "quality_model", "device"},
        "network": True,
        "arms": {"__all__": arm},
    }
    files = [arm.built_in().files() for arm in settings.arms.values() if not arm.own_code]
    return settings.model_dump(include=wanted) | {"files": files}  # type: ignore[arg-type]


def _digest(built: BuiltCatalog) -> str:
    catalog = built.catalog
    digest = hashlib.sha256(json.dumps([catalog.ids, built.hosts, list(built.trending)]).encode())
    digest.update(built.texts + repr(built.clips).encode())
    regional = (*built.trending.values(), *built.members.values(), built.channels, built.categories)
    for array in (*catalog.graph, catalog.views, catalog.duration_s, *regional):
        digest.update(array.tobytes())
    return digest.hexdigest()


def _simulate(shared: list[Ingredients], point: _Point) -> dict[str, Any]:
    ingredients = shared[point.ingredients]
    version = make_version(point.settings, ingredients)
    viewers = point.viewers, point.own_viewers
    experiment = Experiment(version, ingredients.built, *viewers, point.seed, workers=1)
    return experiment.run(point.sessions).as_json()
