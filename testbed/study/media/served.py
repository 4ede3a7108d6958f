"""The files that the site serves for a version's videos, and those that it must not offer."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from testbed.sources.media.fragments import piece_offsets
from testbed.sources.media.probe import digest_of
from testbed.sources.source import Source, SourceKind
from testbed.sources.youtube.metadata import dead_file, read_dead
from testbed.study.catalogs.stored import content_stamp, read_remembered
from testbed.study.folder import Study
from testbed.study.media.tracks import Track, tracks_of
from testbed.study.versions.version import Version


def video_file(study: Study, version: Version, video: int, height_px: int | None) -> Path | None:
    """The file to play, which may be missing. It never holds another clip than the version's."""
    source = version.sources[video]
    if source.kind != SourceKind.FILE:
        return None
    prepared, clip = prepared_file(study, version, source, height_px), version.clips.get(source)
    if clip and clip.plays_as_is and not height_px and not prepared.is_file():
        original = original_file(study, version, source)
        return original if _holds(original, clip.digest) else prepared
    return prepared


def tracks_in(version: Version, arm: str, video: int, cached: bool) -> list[Track]:
    """Those that the arm switches among, or none if the video plays as one file."""
    delivery, clip = version.delivery(arm), version.clips.get(version.sources[video])
    ladder = delivery.ladder(video, cached) if clip and delivery.switches_quality else None
    return tracks_of(clip.digest, ladder) if clip and ladder else []


def offsets_in(study: Study, track: Track) -> list[int] | None:
    """As `piece_offsets` gives them."""
    return _while_unchanged(piece_offsets, track.file(study))


def is_at_hand(study: Study, version: Version, arm: str, video: int, cached: bool) -> bool:
    """Whether the server has all that this view of one of its files needs."""
    if tracks := tracks_in(version, arm, video, cached):
        return all(track.is_whole(offsets_in(study, track)) for track in tracks)
    file = video_file(study, version, video, version.delivery(arm).lowered_file_px(video, cached))
    return bool(file and file.is_file())


def thumbnail_file(study: Study, version: Version, video: int) -> Path | None:
    given = _while_unchanged(read_remembered, given_thumbnails_file(study))
    source = version.sources[video]
    if (name := given.get(version.ids[video])) and study.thumbnail(name).is_file():
        return study.thumbnail(name)
    path = study.thumbnail(content_name(version, source))
    return path if source.kind == SourceKind.FILE or path.is_file() else None


def missing_videos(study: Study, version: Version) -> list[str]:
    """The names of the version's files that the study has neither prepared nor can prepare."""

    def is_there(source: Source) -> bool:
        clip = version.clips.get(source)
        return prepared_file(study, version, source, None).is_file() or bool(
            clip and _holds(original_file(study, version, source), clip.digest)
        )

    files = (source for source in dict.fromkeys(version.sources) if source.kind == SourceKind.FILE)
    return [source.place for source in files if not is_there(source)]


def dead_videos(study: Study, version: Version) -> frozenset[int]:
    """The videos that YouTube no longer played at a refresh. They must not be offered."""
    dead = _while_unchanged(read_dead, dead_file(study.root)) if version.settings.youtube else ()
    return frozenset(version.videos.index[video] for video in dead if video in version.videos.index)


def original_file(study: Study, version: Version, source: Source) -> Path:
    return study.root / (version.settings.catalog.media or "") / source.place


def prepared_file(study: Study, version: Version, source: Source, height_px: int | None) -> Path:
    """A version of format 1 knows no content, and plays the original itself."""
    if height_px:
        return study.rendition(content_name(version, source), height_px)
    if clip := version.clips.get(source):
        return study.built / "videos" / f"{clip.digest}.mp4"
    return original_file(study, version, source)


def content_name(version: Version, source: Source) -> str:
    """What derived files are named by: the content, where the version knows it."""
    return clip.digest if (clip := version.clips.get(source)) else str(source)


def given_thumbnails_file(study: Study) -> Path:
    """For each id with a picture in the `thumbnail` column, what that picture is named by."""
    return study.built / "thumbnails.json"


def _holds(path: Path, digest: str) -> bool:
    with suppress(OSError):
        return _while_unchanged(digest_of, path) == digest
    return False


def _while_unchanged(read: Callable[[Path], Any], path: Path) -> Any:
    return _read_once(read, path, *content_stamp(path))


@lru_cache(maxsize=100_000)
def _read_once(read: Callable[[Path], Any], path: Path, *stamp: Any) -> Any:
    return read(path)
