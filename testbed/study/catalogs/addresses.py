"""Checks the videos and thumbnails that a catalog names by web address.

Only `catalog build` and `catalog check` contact a host. Every other build reads what they found
from addresses.json, which lies beside the study file because it cannot be made again offline.
"""

import io
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from testbed.errors import StudyError
from testbed.files import write_bytes, write_json
from testbed.sources.media.probe import Unplayable, is_whole_jpeg
from testbed.sources.media.remote import RemoteFile, Unreached
from testbed.sources.source import Source, SourceKind
from testbed.study.catalogs.parallel import Progress, Share, for_each
from testbed.study.catalogs.stored import read_remembered
from testbed.study.folder import Study

FORMAT_VERSION = 1
HOSTS_AT_ONCE = 8
MAX_OFFSET_S = 1


@dataclass(frozen=True)
class AddressCheck:
    """What an address gave. A `problem` leaves its video out, and a `doubt` is only reported."""

    mark: str = ""
    duration_s: float | None = None
    title: str | None = None
    problem: str | None = None
    doubt: str | None = None


def addresses_file(study: Study) -> Path:
    return study.root / "addresses.json"


def known_visits(study: Study) -> dict[str, AddressCheck]:
    stored = read_remembered(addresses_file(study))
    if stored.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise StudyError(f"{addresses_file(study)} was written by a newer qosrec. Please upgrade.")
    return {address: AddressCheck(**visit) for address, visit in stored.get("visits", {}).items()}


def visit_addresses(
    study: Study, videos: Collection[str], images: Collection[str], progress: Progress
) -> None:
    """An address that gives no verdict keeps what was known, so a check offline drops nothing."""
    visits = known_visits(study)

    def visit(address: str, share: Share) -> None:
        known = visits.get(address, AddressCheck())
        thumbnail = study.thumbnail(str(Source(SourceKind.URL, address)))
        try:
            with RemoteFile(address) as file:
                if not (file.mark and file.mark == known.mark and is_whole_jpeg(thumbnail)):
                    visits[address], jpeg = _read(file, is_image=address in images)
                    write_bytes(thumbnail, jpeg)
        except Unplayable as problem:
            visits[address] = AddressCheck(problem=str(problem))
        except Unreached as doubt:
            visits[address] = replace(known, mark="", doubt=str(doubt))

    for_each(dict.fromkeys([*videos, *images], 1), visit, progress, HOSTS_AT_ONCE)
    stored = {address: asdict(visits[address]) for address in sorted(visits)}
    write_json(addresses_file(study), {"format": FORMAT_VERSION, "visits": stored})


def _read(file: RemoteFile, is_image: bool) -> tuple[AddressCheck, bytes]:
    from testbed.sources.media.probing import plays_everywhere, stated_duration_s
    from testbed.sources.media.reading import opened
    from testbed.sources.media.thumbnails import frame_thumbnail, image_thumbnail

    if is_image:
        return AddressCheck(file.mark), image_thumbnail(io.BufferedReader(file))
    with opened(file) as video:
        first, duration_s = video.first_picture(), stated_duration_s(video)
        doubt = None
        if not file.takes_ranges:
            doubt = "is on a host that ignores Range requests, which Safari needs"
        elif not plays_everywhere(video, first):
            doubt = "is not H.264 and AAC in MP4, so some browsers may not play it"
        elif first.time > MAX_OFFSET_S:
            doubt = f"starts at {first.time:.0f} s on its own clock, which browsers treat unalike"
        title = video.container.metadata.get("title", "").strip() or None
        jpeg = frame_thumbnail(video, first, duration_s or 0)
    return AddressCheck(file.mark, duration_s, title, doubt=doubt), jpeg
