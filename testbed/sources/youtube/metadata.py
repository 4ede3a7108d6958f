"""YouTube's data on disk: apart from the study's own, dated, and easy to purge.

pool.json says which videos were chosen. metadata.json holds their titles and counts, which can be
refreshed without changing the study.
"""

import json
import time
from pathlib import Path
from typing import Any

import polars as pl

from recommender.catalog.catalog import PAPER_TRENDING
from testbed.errors import StudyError
from testbed.files import write_json
from testbed.settings.study import DEFAULT_REGIONS, StudySettings
from testbed.sources.videos import video_frame

FORMAT_VERSION = 1
KEEP_DAYS = 30
WARNING_DAYS = 7
_POOL, _METADATA, _DEAD, _JOURNAL = "pool.json", "metadata.json", "dead.json", "journal.jsonl"


def pool_file(root: Path) -> Path:
    return root / "youtube" / _POOL


def journal_file(root: Path) -> Path:
    return root / "youtube" / _JOURNAL


def request_of(settings: StudySettings) -> dict[str, Any]:
    """What the study asks of YouTube."""
    asked = settings.youtube.model_dump() if settings.youtube else {}
    return {"regions": settings.regions or DEFAULT_REGIONS, **asked}


def has_pool(root: Path, settings: StudySettings) -> bool:
    return pool_file(root).exists() and _read(root, _POOL)["request"] == request_of(settings)


def write_pool(root: Path, settings: StudySettings, charts: dict[str, list[str]]) -> None:
    content = {"format": FORMAT_VERSION, "request": request_of(settings), "charts": charts}
    write_json(pool_file(root), content)


def write_metadata(root: Path, videos: dict[str, dict[str, Any]], fetched_at: float) -> None:
    content = {"format": FORMAT_VERSION, "fetched_at": fetched_at, "videos": videos}
    write_json(root / "youtube" / _METADATA, content, indent=None)
    journal_file(root).unlink(missing_ok=True)


def stored_videos(root: Path) -> dict[str, dict[str, Any]]:
    return _read(root, _METADATA)["videos"]


def age_days(root: Path) -> float:
    return (time.time() - _read(root, _METADATA)["fetched_at"]) / 86_400


def expiry_warning(root: Path) -> str | None:
    """What to tell the researcher, from a week before the data may no longer be kept."""
    if not (root / "youtube" / _METADATA).exists():
        return None
    age = age_days(root)
    if age < KEEP_DAYS - WARNING_DAYS:
        return None
    return (
        f"YouTube's data is {age:.0f} days old, and may be kept for {KEEP_DAYS}. "
        f"Run `qosrec youtube refresh {root}`, or `qosrec youtube purge {root}`."
    )


def dead_ids(root: Path) -> frozenset:
    return frozenset(_read(root, _DEAD)["ids"] if (root / "youtube" / _DEAD).exists() else ())


def require_fresh(root: Path, settings: StudySettings) -> None:
    if not has_pool(root, settings):
        raise StudyError(f"The videos are not fetched yet. Run: qosrec catalog build {root}")
    if age_days(root) > KEEP_DAYS:
        raise StudyError(expiry_warning(root))


def read_metadata(root: Path, settings: StudySettings) -> pl.DataFrame:
    videos = stored_videos(root)
    rows = [{"id": video, "source": f"youtube:{video}", **row} for video, row in videos.items()]
    for region, chart in _read(root, _POOL)["charts"].items():
        top = [video for video in chart if video in videos]
        count = settings.catalog.trending or PAPER_TRENDING
        rows += [{"id": video, "region": region, "trending": True} for video in top[:count]]
    return video_frame(rows)


def delete_metadata(root: Path) -> None:
    for name in (_POOL, _METADATA, _JOURNAL):
        (root / "youtube" / name).unlink(missing_ok=True)


def _read(root: Path, name: str) -> dict[str, Any]:
    path = root / "youtube" / name
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise StudyError(
            f"{path} is missing or damaged. Run: qosrec catalog build --refetch"
        ) from error
    if content["format"] > FORMAT_VERSION:
        raise StudyError(f"{path} was written by a newer qosrec. Please upgrade.")
    return content
