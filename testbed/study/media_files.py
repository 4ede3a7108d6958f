"""The files that the site serves for the researcher's own videos."""

from pathlib import Path

from testbed.sources.youtube.metadata import dead_ids
from testbed.study.folder import Study
from testbed.study.versions.version import Version


def lowered_height(version: Version, video: int, arm: str) -> int | None:
    """The resolution to which the arm lowers this video when it is not cached, if it does."""
    is_own = version.sources[video].startswith("file:")
    return version.settings.delivery_in(arm).height_px if is_own else None


def video_file(study: Study, version: Version, video: int, height_px: int | None) -> Path | None:
    source = version.sources[video]
    if not source.startswith("file:"):
        return None
    if height_px:
        return study.rendition(source, height_px)
    return study.root / (version.settings.catalog.media or "") / source.removeprefix("file:")


def thumbnail_file(study: Study, version: Version, video: int) -> Path | None:
    source = version.sources[video]
    return study.thumbnail(source) if source.startswith("file:") else None


def missing_videos(study: Study, version: Version) -> list[str]:
    """The names of the files that the version plays and the study no longer has."""
    files = {
        source.removeprefix("file:"): video_file(study, version, video, None)
        for video, source in enumerate(version.sources)
    }
    return [name for name, path in files.items() if path and not path.is_file()]


def dead_videos(study: Study, version: Version) -> frozenset[int]:
    """The videos that YouTube no longer played at a refresh. They must not be offered."""
    dead = dead_ids(study.root) if version.settings.youtube else frozenset()
    return frozenset(n for n, video in enumerate(version.ids) if video in dead) if dead else dead
