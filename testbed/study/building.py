"""Brings a study's catalog and version up to date with its inputs."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from analysis import notes
from recommender.compiled import source_digest
from recommender.policies.built_in import BUILT_IN
from recommender.quality.model import default_model
from testbed.errors import StudyError
from testbed.files import write_json
from testbed.sources.media import video_files
from testbed.sources.youtube.metadata import require_fresh
from testbed.study.catalogs import stored
from testbed.study.catalogs.addresses import addresses_file
from testbed.study.catalogs.gathering import gather_catalog
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.playable import Checks
from testbed.study.catalogs.stored import BuiltCatalog, content_stamp
from testbed.study.folder import Study
from testbed.study.own_code.watching import watching
from testbed.study.versions.assembly import make_version
from testbed.study.versions.file import load_version, save_version, version_path
from testbed.study.versions.ingredients import ingredient_files, read_ingredients
from testbed.study.versions.version import Version

# Raise this when the same inputs should give a different build, so that old ones are redone.
BUILD_FORMAT = 6
NAMED_AT_ONCE = 3
State = dict[str, Any]


@dataclass(frozen=True)
class Build:
    built: BuiltCatalog
    version: Version


def build(
    study: Study,
    *,
    force: bool = False,
    checks: Checks = Checks.QUICK,
    tell: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda done, total: None,
) -> Build:
    """Rebuild what is missing, damaged or stale. `tell` hears of what changed.

    No host is contacted unless `checks` asks for it.
    """
    if study.settings.youtube:
        require_fresh(study.root, study.settings)
    if study.settings.network and not study.settings.network.bitrate_kbps:
        # Each clip's ladder is about to be encoded, so a damaged one must be left out first.
        checks = max(checks, Checks.EVERY_FRAME)
    with stored.needing_room(study), study.lock():
        state_file = study.built / "state.json"
        old = {} if force else stored.read_remembered(state_file)
        if built := _fresh_catalog(study, old, checks):
            state = dict(old)
            notes.repeat(state["catalog_notes"])
        else:
            # An interruption must not leave the old state beside a new catalog.
            state_file.unlink(missing_ok=True)
            built, state = _new_catalog(study, progress, checks)
        if built.left_out:
            tell(_left_out(list(built.left_out.values())))

        key = _version_key(study, state.get("opened", []))
        version = _sound_version(study, state["version"]) if state.get("key") == key else None
        if version:
            notes.repeat(state["version_notes"])
        else:
            with notes.recorded() as said, watching() as opened:
                version = _new_version(study, built, tell, progress)
            state["version_notes"] = said
            state["opened"] = sorted(stored.short_name(study, path) for path in opened.lasting)
            key[-1] = _stamps(study, state["opened"])
        if (state := state | {"key": key, "version": version.id}) != old:
            write_json(state_file, state, indent=None)
        return Build(built, replace(version, settings=study.settings))


def files_opened_by_code(study: Study) -> list[Path]:
    """Those that a researcher's own code read at the last build."""
    state = stored.read_remembered(study.built / "state.json")
    return [study.root / name for name in state.get("opened", [])]


def catalog_settings(study: Study) -> dict[str, Any]:
    """The settings that a catalog depends on."""
    seed = {"seed"} if study.settings.catalog.generate else set()
    return study.settings.model_dump(include={"catalog", "regions", "youtube", *seed})


def _fresh_catalog(study: Study, state: State, checks: Checks) -> BuiltCatalog | None:
    if state.get("catalog") == _catalog_key(study, state.get("inputs", [])):
        with suppress(StudyError):
            return stored.load_catalog(study) if checks <= state["settled"] else None
    return None


def _new_catalog(study: Study, progress: Progress, checks: Checks) -> tuple[BuiltCatalog, State]:
    began_ns = time.time_ns()
    with notes.recorded() as said:
        gathered = gather_catalog(study, progress, checks)
    stored.save_catalog(study, gathered.built)
    # Open sessions may still show videos that have left the catalog.
    earlier = {} if study.settings.youtube else stored.load_listing(study)
    stored.save_listing(study, earlier | gathered.listing)
    inputs = [stored.short_name(study, path) for path in gathered.inputs]
    state = {"inputs": inputs, "settled": gathered.settled, "catalog_notes": said}
    # Checking videos can take minutes. An input that was saved meanwhile is read again next time.
    if not any(path.exists() and path.stat().st_ctime_ns > began_ns for path in gathered.inputs):
        state["catalog"] = _catalog_key(study, inputs)
    return gathered.built, state


def _left_out(reasons: list[str]) -> str:
    named = "; ".join(list(dict.fromkeys(reasons))[:NAMED_AT_ONCE])
    more = " `catalog check` lists them all." * (len(reasons) > NAMED_AT_ONCE)
    return f"{len(reasons):,} video{'s' * (len(reasons) > 1)} cannot be played: {named}.{more}"


def _sound_version(study: Study, version_id: str) -> Version | None:
    with suppress(StudyError):
        return load_version(study.versions, version_id)
    return None


def _new_version(
    study: Study, built: BuiltCatalog, tell: Callable[[str], None], progress: Progress
) -> Version:
    version = make_version(study.settings, read_ingredients(study, built, tell, progress))
    if not version_path(study.versions, version.id).exists():
        had_others = any(study.versions.glob("*.npz"))
        save_version(study.versions, version)
        kept = " Sessions that have started keep theirs." if had_others else ""
        tell(f"Made a new version of the study, {version.id}.{kept}")
    elif not _sound_version(study, version.id):
        save_version(study.versions, version)
        tell(f"The file of version {version.id} was damaged, and has been made again.")
    return version


def _catalog_key(study: Study, inputs: list[str]) -> list[Any]:
    settings = study.settings.catalog
    scanned = (
        video_files(study.media, study.built) if settings.media and not settings.videos else []
    )
    paths = [*(study.root / name for name in inputs), addresses_file(study)]
    stamps = [content_stamp(path) for path in paths]
    return [BUILD_FORMAT, catalog_settings(study), stamps, len(scanned), stored.stored_sizes(study)]


def _version_key(study: Study, opened: list[str]) -> list[Any]:
    """A change to qosrec's own policies makes their tables again too."""
    code = [source_digest(maker.__module__) for maker in (make_version, *BUILT_IN.values())]
    named = [content_stamp(path) for path in ingredient_files(study)]
    return [
        study.settings.snapshot(),
        list(default_model()),
        list(study.settings.arms),
        code,
        named,
        _stamps(study, opened),
    ]


def _stamps(study: Study, names: list[str]) -> list[Any]:
    return [content_stamp(study.root / name) for name in names]
