"""A dataset as a kind of result: how the guard knows an earlier one, and whose it is."""

from pathlib import Path

from analysis.dataset.manifest import MANIFEST, About, FileFormat, Source, read_manifest
from analysis.dataset.schema import TABLES
from analysis.errors import DataError, Occupied
from analysis.outputs import Earlier, Kind
from analysis.outputs.kinds import json_object

# A simulation's summary describes its dataset, so the two come and go together.
SUMMARY = "summary.json"
_NAMES = {"live": "an export", "simulated": "a simulation", "imported": "an imported dataset"}


def dataset_kind(source: Source, file_format: FileFormat, marks: set[str]) -> Kind:
    claims = [MANIFEST, *(f"{table}.{file_format}" for table in TABLES)]
    claims += [SUMMARY] * (source == "simulated")
    return Kind(_NAMES[source], earlier_dataset, marks, claims, receipt=False)


def study_marks(about: About) -> set[str]:
    """What two results of one study share: a version, or the seed that `init` drew for it."""
    if about.source == "imported":
        return {about.source}
    seeds = {settings.get("seed") or about.title for settings in about.versions.values()}
    return {f"{about.source} {mark}" for mark in (*about.versions, *(seeds or [about.title]))}


def earlier_dataset(folder: Path) -> Earlier | None:
    summary = json_object(folder / SUMMARY)
    files: dict[str, list[str]] = {}
    if summary.get("source") == "simulated" and {"version", "arms"} <= summary.keys():
        files[SUMMARY] = []
    try:
        manifest = read_manifest(folder)
    except DataError as error:
        raise Occupied(folder / MANIFEST, "is damaged, or is from a newer qosrec") from error
    if manifest:
        files[MANIFEST] = []
        files |= {item.file_name: [item.sha256] for item in manifest.resources.values()}
        return Earlier(files, study_marks(manifest.about), _NAMES.get(manifest.about.source))
    return (
        Earlier(files, {f"simulated {summary['version']}"}, _NAMES["simulated"]) if files else None
    )
