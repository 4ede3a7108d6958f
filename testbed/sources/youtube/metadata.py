"""YouTube's data on disk: apart from the study's own, dated, and easy to purge.

pool.json says which videos were chosen. metadata.json holds their titles and counts, which can be
refreshed without changing the study: chosen.npz then keeps what the first ones decided, and
dead.json the videos that no longer play.
"""

import json
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recommender.catalog.catalog import PAPER_TRENDING, Catalog, most_viewed
from recommender.catalog.graph import RelatedGraph
from testbed.errors import StudyError
from testbed.files import read_arrays, write_arrays, write_json
from testbed.settings.study import DEFAULT_REGIONS, StudySettings
from testbed.sources.source import Source, SourceKind
from testbed.sources.videos import video_frame

FORMAT_VERSION = 1
KEEP_DAYS = 30
WARNING_DAYS = 7
_POOL, _METADATA, _DEAD, _JOURNAL = "pool.json", "metadata.json", "dead.json", "journal.jsonl"
_CHOSEN = "chosen.npz"


def pool_file(root: Path) -> Path:
    return root / "youtube" / _POOL


def pool_files(root: Path) -> list[Path]:
    """The files that a catalog is made from."""
    return [root / "youtube" / name for name in (_POOL, _METADATA, _CHOSEN)]


def dead_file(root: Path) -> Path:
    return root / "youtube" / _DEAD


def journal_file(root: Path) -> Path:
    return root / "youtube" / _JOURNAL


def request_of(settings: StudySettings) -> dict[str, Any]:
    """What the study asks of YouTube."""
    asked = settings.youtube.model_dump() if settings.youtube else {}
    return {"regions": settings.regions or DEFAULT_REGIONS, **asked}


def has_pool(root: Path, settings: StudySettings) -> bool:
    return pool_file(root).exists() and _read(root, _POOL)["request"] == request_of(settings)


def write_pool(
    root: Path, settings: StudySettings, charts: dict[str, list[str]], members: dict[str, list[str]]
) -> None:
    content = {"format": FORMAT_VERSION, "request": request_of(settings), "charts": charts}
    (root / "youtube" / _CHOSEN).unlink(missing_ok=True)
    write_json(pool_file(root), content | {"members": members})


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


def read_dead(path: Path) -> frozenset[str]:
    """Without the list, a dead video is still replaced when it fails to play."""
    with suppress(FileNotFoundError, ValueError):
        return frozenset(json.loads(path.read_bytes())["ids"])
    return frozenset()


def update_dead(root: Path, alive: Collection[str], dead: Collection[str] = ()) -> None:
    ids = read_dead(dead_file(root)).union(dead).difference(alive)
    write_json(dead_file(root), {"format": FORMAT_VERSION, "ids": sorted(ids)})


def has_choices(root: Path) -> bool:
    return (root / "youtube" / _CHOSEN).exists()


def keep_choices(
    root: Path, catalog: Catalog, channels: np.ndarray, settings: StudySettings
) -> None:
    """Keep what titles and counts have decided, before they are replaced: no title, no count."""
    header = {"format": FORMAT_VERSION, "ids": catalog.ids, "lists": _lists_asked(settings)}
    arrays = {
        "order": most_viewed(catalog.views),
        "duration_s": catalog.duration_s,
        "channels": channels,
    }
    write_arrays(root / "youtube" / _CHOSEN, header, arrays | catalog.graph._asdict())


def chosen_channels(root: Path, fresh: np.ndarray) -> np.ndarray:
    """Which videos share a channel. Short lists are filled by it, so a refresh must not move it."""
    if not has_choices(root):
        return fresh
    return read_arrays(root / "youtube" / _CHOSEN, only=("channels",))[1]["channels"]


def pool_ids(root: Path) -> list[str]:
    """Those that are dead by now too."""
    if has_choices(root):
        return read_arrays(root / "youtube" / _CHOSEN, only=())[0]["ids"]
    return list(stored_videos(root))


def require_fresh(root: Path, settings: StudySettings) -> None:
    if not has_pool(root, settings):
        raise StudyError(f"The videos are not fetched yet. Run: qosrec catalog build {root}")
    if age_days(root) > KEEP_DAYS:
        raise StudyError(expiry_warning(root))


def read_pool(root: Path, settings: StudySettings) -> tuple[pl.DataFrame, RelatedGraph | None]:
    """The rows of the videos and, after a refresh, the related lists that they had before it."""
    videos, graph = stored_videos(root), None
    if has_choices(root):
        videos, graph = _as_chosen(root, videos, settings)
    pool = _read(root, _POOL)
    # A pool of qosrec 0.1.0 knows the regions of its charts alone. No region means all of them.
    regions: dict[str, list[str | None]] = {}
    for region, members in pool.get("members", pool["charts"]).items():
        for video in members:
            regions.setdefault(video, []).append(region)
    rows = [
        {"id": video, "source": str(Source(SourceKind.YOUTUBE, video)), "region": region, **row}
        for video, row in videos.items()
        for region in regions.get(video, [None])
    ]
    for region, chart in pool["charts"].items():
        top = [video for video in chart if video in videos]
        count = settings.catalog.trending or PAPER_TRENDING
        rows += [{"id": video, "region": region, "trending": True} for video in top[:count]]
    return video_frame(rows), graph


def _as_chosen(
    root: Path, fresh: dict[str, dict[str, Any]], settings: StudySettings
) -> tuple[dict[str, dict[str, Any]], RelatedGraph | None]:
    """The fresh counts are dealt out in the first order of popularity, so the cache stays."""
    header, arrays = read_arrays(root / "youtube" / _CHOSEN)
    ids, order, duration_s = header["ids"], arrays["order"], arrays["duration_s"]
    counts = np.sort([fresh.get(video, {}).get("views") or 0 for video in ids])
    views = np.empty(len(ids))
    # The fractions keep equal counts in that order too.
    views[order[::-1]] = counts + np.arange(len(ids)) / len(ids)
    videos = {
        video: fresh.get(video, {}) | {"views": count, "duration_s": length_s}
        for video, count, length_s in zip(ids, views.tolist(), duration_s.tolist(), strict=True)
    }
    graph = RelatedGraph(**{name: arrays[name] for name in RelatedGraph._fields})
    return videos, graph if header["lists"] == _lists_asked(settings) else None


def _lists_asked(settings: StudySettings) -> list[Any]:
    return [settings.catalog.related, settings.catalog.related_length]


def delete_metadata(root: Path) -> None:
    for name in (_POOL, _METADATA, _CHOSEN, _JOURNAL):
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
