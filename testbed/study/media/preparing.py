"""Readies what the site serves: each clip, its lower resolutions, its ladder and its thumbnail."""

from collections.abc import Iterator, Sequence

from analysis import notes
from testbed.files import write_bytes, write_json
from testbed.sources.media.probe import Unplayable, is_whole_jpeg
from testbed.sources.source import Source, SourceKind
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.playable import WEB
from testbed.study.catalogs.stored import content_stamp, needing_room, read_remembered
from testbed.study.folder import Study
from testbed.study.media import served
from testbed.study.media.converting import Job, Tell, convert
from testbed.study.versions.version import Version


def prepare_videos(
    study: Study, versions: Sequence[Version], tell: Tell, progress: Progress
) -> None:
    convert(study, (job for version in versions for job in _jobs(study, version)), tell, progress)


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
        if names != read_remembered(served.given_thumbnails_file(study)):
            write_json(served.given_thumbnails_file(study), names, indent=None)
    if faults:
        tell(f"A frame of the video stands in for these thumbnails: {notes.listed(faults)}")


def _jobs(study: Study, version: Version) -> Iterator[Job]:
    if SourceKind.FILE not in version.source_kinds:
        return
    for video, source in enumerate(version.sources):
        if source.kind != SourceKind.FILE:
            continue
        original = served.original_file(study, version, source)
        clip = version.clips.get(source)
        yield Job(original, clip, study.thumbnail(served.content_name(version, source)))
        if clip:
            yield Job(original, clip, served.prepared_file(study, version, source, None))
        for arm in version.settings.arms:
            for cached in version.cache_states(video):
                for track in served.tracks_in(version, arm, video, cached):
                    yield Job(original, clip, track.file(study), track=track)
                if height_px := version.delivery(arm).lowered_file_px(video, cached):
                    out = served.prepared_file(study, version, source, height_px)
                    yield Job(original, clip, out, height_px)
