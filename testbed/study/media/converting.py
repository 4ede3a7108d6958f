"""Makes files from a researcher's clips.

They are named by the content that they come from, so one that is whole is never stale.
"""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from testbed.errors import StudyError
from testbed.files import replacing, write_bytes
from testbed.sources.media.fragments import piece_offsets
from testbed.sources.media.probe import Clip, Probe, Unplayable, is_whole_jpeg, is_whole_mp4
from testbed.study.catalogs.clips import examine_files
from testbed.study.catalogs.parallel import Progress, Share, for_each
from testbed.study.catalogs.stored import content_stamp, needing_room
from testbed.study.folder import Study
from testbed.study.media.tracks import Track

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Job:
    """A thumbnail, a track, or the whole clip at `height_px` or at its own."""

    original: Path
    clip: Clip | None
    out: Path
    height_px: int | None = None
    track: Track | None = None

    @property
    def is_thumbnail(self) -> bool:
        return self.out.suffix == ".jpg"

    def is_done(self) -> bool:
        if self.track:
            return self.track.is_whole(piece_offsets(self.out))
        return (is_whole_jpeg if self.is_thumbnail else is_whole_mp4)(self.out)


def convert(study: Study, wanted: Iterable[Job], tell: Tell, progress: Progress) -> None:
    """Make what built/ lacks, wherever the original is still the same."""
    with needing_room(study), FileLock(study.built / "videos.lock"):
        # A conversion that was killed has left its large file behind.
        for folder in ("videos", "renditions", "ladders"):
            for partial in (study.built / folder).glob(".partial-*"):
                partial.unlink()
        jobs = [job for job in dict.fromkeys(wanted) if not job.is_done()]
        stamps = {job.original: content_stamp(job.original) for job in jobs}
        findings = examine_files(study, stamps, True, progress)
        probes: dict[Path, tuple[Job, Probe]] = {}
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


def _is_encoded(job: Job, probe: Probe) -> bool:
    return not job.is_thumbnail and bool(job.height_px or job.track or not probe.plays_as_is)


def _effort(job: Job, probe: Probe) -> float:
    """Roughly, for the progress bar."""
    is_slow = job.track.rung if job.track else job.height_px or not probe.keeps_picture
    seconds = probe.duration_s if is_slow and not job.is_thumbnail else 1
    return probe.width_px * probe.height_px * seconds


def _make(job: Job, probe: Probe, share: Share) -> None:
    from testbed.sources.media.encoding import write_video
    from testbed.sources.media.reading import opened
    from testbed.sources.media.segmenting import write_rung, write_sound
    from testbed.sources.media.thumbnails import frame_thumbnail

    try:
        if job.is_thumbnail:
            with opened(job.original) as video:
                jpeg = frame_thumbnail(video, video.first_picture(), probe.duration_s)
            write_bytes(job.out, jpeg)
        elif job.track and job.track.rung:
            write_rung(job.original, job.out, probe, job.track.rung, job.track.cuts_s, share)
        elif job.track:
            write_sound(job.original, job.out, probe, share)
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
