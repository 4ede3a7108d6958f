"""Makes the files that the site serves: each clip, its lower resolutions and its thumbnail.

They are named by the content that they come from, so one that is whole is never stale.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from analysis import notes
from testbed.errors import StudyError
from testbed.files import replacing, write_bytes, write_json
from testbed.sources.media.probe import Clip, Probe, Unplayable, is_whole_jpeg, is_whole_mp4
from testbed.sources.source import Source, SourceKind
from testbed.study import media_files
from testbed.study.catalogs.clips import examine_files
from testbed.study.catalogs.parallel import Progress, Share, for_each
from testbed.study.catalogs.playable import WEB
from testbed.study.catalogs.stored import content_stamp, needing_room, read_remembered
from testbed.study.folder import Study
from testbed.study.versions.version import Version

Tell = Callable[[str], None]


@dataclass(frozen=True)
class _Job:
    original: Path
    clip: Clip | None
    out: Path
    height_px: int | None = None

    @property
    def is_thumbnail(self) -> bool:
        return self.out.suffix == ".jpg"


def prepare_videos(
    study: Study, versions: Sequence[Version], tell: Tell, progress: Progress
) -> None:
    """Make what these versions play and built/ lacks, wherever the original is still the same."""
    with needing_room(study), FileLock(study.built / "videos.lock"):
        # A conversion that was killed has left its large file behind.
        for folder in ("videos", "renditions"):
            for partial in (study.built / folder).glob(".partial-*"):
                partial.unlink()
        jobs = _missing(study, versions)
        stamps = {job.original: content_stamp(job.original) for job in jobs}
        findings = examine_files(study, stamps, True, progress)
        probes: dict[Path, tuple[_Job, Probe]] = {}
        for job in jobs:
            found = findings[job.original]
            if found.probe and (not job.clip or job.clip.digest == found.digest):
                probes.setdefault(job.out, (job, found.probe))
            elif job.out.exists():
                job.out.unlink()  # damaged, and better missed than played
        if slow := sum(_is_encoded(*both) for both in probes.values()):
            tell(f"Converting videos: {slow:,} to make. This happens once.")

        def make(out: Path, share: Share) -> None:
            job, probe = probes[out]
            _make(job, probe, share)
            if content_stamp(job.original) != stamps[job.original]:
                out.unlink()
                raise StudyError(f"{job.original} changed while it was read. Try again.")

        for_each({out: _effort(*both) for out, both in probes.items()}, make, progress)


def prepare_given_thumbnails(study: Study, places: dict[str, str], tell: Tell) -> None:
    """`places` holds each id's cell of the `thumbnail` column. Addresses are fetched elsewhere."""
    names, faults = {}, []
    with needing_room(study):
        for video, place in places.items():
            if place.startswith(WEB):
                names[video] = str(Source(SourceKind.URL, place))
                continue
            image = study.media / place.replace("\\", "/")
            name = f"image:{place} {content_stamp(image)}"
            try:
                if not is_whole_jpeg(study.thumbnail(name)):
                    from testbed.sources.media.thumbnails import image_thumbnail

                    write_bytes(study.thumbnail(name), image_thumbnail(image))
                names[video] = name
            except Unplayable as problem:
                faults.append(f"{place} {problem if image.exists() else 'is missing'}")
        if names != read_remembered(media_files.given_thumbnails_file(study)):
            write_json(media_files.given_thumbnails_file(study), names, indent=None)
    if faults:
        tell(f"A frame of the video stands in for these thumbnails: {notes.listed(faults)}")


def _missing(study: Study, versions: Sequence[Version]) -> list[_Job]:
    jobs = dict.fromkeys(job for version in versions for job in _jobs(study, version))
    return [
        job for job in jobs if not (is_whole_jpeg if job.is_thumbnail else is_whole_mp4)(job.out)
    ]


def _jobs(study: Study, version: Version) -> Iterator[_Job]:
    if SourceKind.FILE not in version.source_kinds:
        return
    always_cached = version.always_cached
    for video, source in enumerate(version.sources):
        if source.kind != SourceKind.FILE:
            continue
        original = media_files.original_file(study, version, source)
        clip = version.clips.get(source)
        yield _Job(original, clip, study.thumbnail(media_files.content_name(version, source)))
        if clip:
            yield _Job(original, clip, media_files.prepared_file(study, version, source, None))
        for arm in () if video in always_cached else version.settings.arms:
            if height_px := version.lowered_height(arm, video):
                out = media_files.prepared_file(study, version, source, height_px)
                yield _Job(original, clip, out, height_px)


def _is_encoded(job: _Job, probe: Probe) -> bool:
    return not job.is_thumbnail and bool(job.height_px or not probe.plays_as_is)


def _effort(job: _Job, probe: Probe) -> float:
    """Roughly, for the progress bar."""
    is_slow = not job.is_thumbnail and (job.height_px or not probe.keeps_picture)
    return probe.width_px * probe.height_px * (probe.duration_s if is_slow else 1)


def _make(job: _Job, probe: Probe, share: Share) -> None:
    from testbed.sources.media.encoding import write_video
    from testbed.sources.media.reading import opened
    from testbed.sources.media.thumbnails import frame_thumbnail

    try:
        if job.is_thumbnail:
            with opened(job.original) as video:
                jpeg = frame_thumbnail(video, video.first_picture(), probe.duration_s)
            write_bytes(job.out, jpeg)
        elif _is_encoded(job, probe):
            write_video(job.original, job.out, probe, job.height_px, share)
        else:
            with replacing(job.out) as partial:
                shutil.copyfile(job.original, partial)
    except Unplayable as problem:
        raise StudyError(
            f"{job.original} could not be converted ({problem.__cause__ or problem}). "
            "Save it in another format, or take it out of the catalog."
        ) from problem
