"""Which of a catalog's videos can be played."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from enum import IntEnum
from pathlib import Path

import polars as pl

from testbed.files import write_json
from testbed.sources.media import Probe, probe
from testbed.study.folder import Study, stamp

Progress = Callable[[int, int], None]


class Checks(IntEnum):
    """How closely a build looks at the videos. Each level includes those before it."""

    QUICK = 0
    EVERY_FRAME = 1
    ADDRESSES = 2


def playable_videos(
    study: Study, videos: pl.DataFrame, progress: Progress, checks: Checks = Checks.QUICK
) -> tuple[pl.DataFrame, dict[str, str], list[Path]]:
    """The videos that stay, why each other is left out, and the files that were looked at."""
    files = videos["source"].filter(videos["source"].str.starts_with("file:")).unique().to_list()
    paths = [study.media / source.removeprefix("file:") for source in files]
    return *_playable(videos, _probe_files(study, files, progress)), paths


def _probe_files(study: Study, sources: list[str], progress: Progress) -> dict[str, Probe]:
    """Probe the files that have changed since the last build."""
    memory = study.built / "probes.json"
    known = json.loads(memory.read_bytes()) if memory.exists() else {}

    def refreshed(source: str) -> list:
        path = study.media / source.removeprefix("file:")
        if source in known and known[source][0] == stamp(path):
            return known[source]
        return [stamp(path), astuple(probe(path, study.thumbnail(source)))]

    entries = {}
    with ThreadPoolExecutor() as pool:
        for source, entry in zip(sources, pool.map(refreshed, sources), strict=True):
            entries[source] = entry
            progress(len(entries), len(sources))
    if entries:
        write_json(memory, entries, indent=None)
    return {source: Probe(*values) for source, (_, values) in entries.items()}


def _playable(
    videos: pl.DataFrame, probes: dict[str, Probe]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Leave out what cannot be played, so that no participant meets it.

    Where nothing can be played the catalog stays whole, for simulation and bots.
    """
    found = pl.DataFrame(
        [(source, probe.duration_s, probe.problem) for source, probe in probes.items()],
        schema={"source": pl.String, "measured_s": pl.Float64, "problem": pl.String},
        orient="row",
    )
    videos = videos.join(found, "source", "left", maintain_order="left").with_columns(
        duration_s=pl.coalesce("measured_s", "duration_s")
    )
    playable = videos["source"].is_not_null() & videos["problem"].is_null()
    if not playable.any():
        problems = dict(videos.drop_nulls("problem").select("id", "problem").iter_rows())
        return videos.with_columns(source=pl.lit(None, pl.String)), problems
    reason = pl.col("problem").fill_null("it has no file, url or youtube_id")
    return videos.filter(playable), dict(videos.filter(~playable).select("id", reason).iter_rows())
