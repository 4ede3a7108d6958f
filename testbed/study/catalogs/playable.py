"""Which of a catalog's videos can be played, and what their files and addresses say of them."""

from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import polars as pl

from testbed.sources.media.listing import title_of
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, SourceKind
from testbed.study.catalogs.addresses import AddressCheck, known_visits, visit_addresses
from testbed.study.catalogs.clips import examine_files
from testbed.study.catalogs.parallel import Progress
from testbed.study.folder import Study

WEB = ("http://", "https://")
_SOURCE = pl.col("source")
_FACTS = {"source": pl.String, "measured_s": pl.Float64, "named": pl.String, "problem": pl.String}


class Checks(IntEnum):
    """How closely a build looks at the videos. Each level includes those before it."""

    QUICK = 0
    EVERY_FRAME = 1
    ADDRESSES = 2


@dataclass
class Playable:
    """`clips` goes by source; `left_out`, `doubts` and `thumbnails` by id.

    `settled` is the closest check that would find nothing new.
    """

    videos: pl.DataFrame
    left_out: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    clips: dict[Source, Clip] = field(default_factory=dict)
    thumbnails: dict[str, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    settled: Checks = Checks.ADDRESSES


def playable_videos(
    study: Study, videos: pl.DataFrame, progress: Progress, checks: Checks = Checks.QUICK
) -> Playable:
    found = Playable(videos)
    # An embed's card must show YouTube's own picture.
    pictured = videos.filter(SourceKind.YOUTUBE.places(_SOURCE).is_null()).drop_nulls(
        ["source", "thumbnail"]
    )
    found.thumbnails = dict(pictured.select("id", "thumbnail").iter_rows())
    facts = [
        *_facts_of_addresses(study, found, progress, checks),
        *_facts_of_files(study, found, progress, checks),
    ]
    _leave_out(found, pl.DataFrame(facts, _FACTS, orient="row"))
    return found


def _facts_of_files(
    study: Study, found: Playable, progress: Progress, checks: Checks
) -> list[tuple]:
    paths = {name: study.media / name for name in _places(found.videos, SourceKind.FILE)}
    findings = examine_files(study, paths.values(), checks >= Checks.EVERY_FRAME, progress)
    found.files = list(findings)
    if not all(finding.is_final for finding in findings.values()):
        found.settled = Checks.QUICK
    facts = []
    for name, path in paths.items():
        source, finding = Source(SourceKind.FILE, name), findings[path]
        if probe := finding.probe:
            found.clips[source] = Clip(finding.digest, probe.height_px, probe.plays_as_is)
        problem = finding.problem and f"{name} {finding.problem}"
        facts.append((str(source), probe and probe.duration_s, title_of(path.stem), problem))
    return facts


def _facts_of_addresses(
    study: Study, found: Playable, progress: Progress, checks: Checks
) -> list[tuple]:
    addresses = _places(found.videos, SourceKind.URL)
    images = {place for place in found.thumbnails.values() if place.startswith(WEB)}
    if not (addresses or images):
        return []
    found.settled = Checks.EVERY_FRAME
    if checks >= Checks.ADDRESSES:
        visit_addresses(study, addresses, images, progress)
    visits, facts = known_visits(study), []
    for address in addresses:
        visit = visits.get(address, AddressCheck())
        title = visit.title or title_of(PurePosixPath(unquote(urlsplit(address).path)).stem)
        problem = visit.problem and f"{address} {visit.problem}"
        facts.append(
            (str(Source(SourceKind.URL, address)), visit.duration_s, title or None, problem)
        )
    for video, source in found.videos.drop_nulls("source").select("id", "source").iter_rows():
        address, image = Source.parse(source).place, found.thumbnails.get(video, "")
        visit, shown = visits.get(address, AddressCheck()), visits.get(image, AddressCheck())
        if visit.doubt and not visit.problem:
            found.doubts[video] = f"{address} {visit.doubt}"
        elif fault := shown.problem or shown.doubt:
            found.doubts[video] = f"its thumbnail {image} {fault}"
    return facts


def _places(videos: pl.DataFrame, kind: SourceKind) -> list[str]:
    places = kind.places(_SOURCE).drop_nulls().unique(maintain_order=True)
    return videos.select(places).to_series().to_list()


def _leave_out(found: Playable, facts: pl.DataFrame) -> None:
    """Leave out what cannot be played, so that no participant meets it.

    Where nothing can be played the catalog stays whole, for simulation and bots.
    """
    # A file's own id may be all the title that it needs, but an address is no title.
    needs_name = SourceKind.URL.places(_SOURCE).is_not_null() | (
        SourceKind.FILE.places(_SOURCE) == pl.col("id")
    )
    videos = found.videos.join(facts, "source", "left", maintain_order="left").with_columns(
        duration_s=pl.coalesce("measured_s", "duration_s"),
        title=pl.coalesce("title", pl.when(needs_name).then("named")),
    )
    playable = videos["source"].is_not_null() & videos["problem"].is_null()
    if playable.any():
        reason = pl.col("problem").fill_null("it has no file, url or youtube_id")
        found.videos = videos.filter(playable)
        found.left_out = dict(videos.filter(~playable).select("id", reason).iter_rows())
    else:
        found.videos = videos.with_columns(source=pl.lit(None, pl.String))
        found.left_out = dict(videos.drop_nulls("problem").select("id", "problem").iter_rows())
