"""A study's ladder, and the size of each segment: encoded, from a table, or nominal."""

from collections.abc import Sequence

import numpy as np

from analysis.errors import DataError
from recommender.delivery.emulated import SegmentSizes, ladder_of
from recommender.errors import RecommenderError
from recommender.streaming.player import DEFAULT_LADDER, Player
from recommender.streaming.state import segments_in
from testbed.errors import StudyError
from testbed.settings.network import NetworkSettings
from testbed.sources.media.fragments import piece_offsets
from testbed.sources.segment_sizes import SizeTable, read_sizes
from testbed.study.catalogs.parallel import Progress
from testbed.study.catalogs.stored import BuiltCatalog
from testbed.study.folder import Study
from testbed.study.media.converting import Job, Tell, convert
from testbed.study.media.tracks import tracks_of

# Two bitrates this close are one rung's.
_SAME_KBPS = 0.5


def ladder_and_sizes(
    study: Study, settings: NetworkSettings, built: BuiltCatalog, tell: Tell, progress: Progress
) -> tuple[list[list[float]], SegmentSizes]:
    table = _table(study, settings) if settings.sizes else None
    ladder = settings.ladder or (_ladder_of(table) if table else DEFAULT_LADDER)
    try:
        player, catalog = settings.player(ladder), built.catalog
    except RecommenderError as error:
        raise StudyError(f"{settings.sizes}: {error}.") from error
    shared, own = np.array([player.bitrates_kbps]), {}
    if table:
        columns = [_column_of(kbps, table, settings) for kbps in player.bitrates_kbps]
        places = {video: place for place, video in enumerate(catalog.ids)}
        for video, sizes in table.bytes.items():
            if video is None:
                shared = _as_kbps(sizes[:, columns], np.nan, player)
            elif video in places:
                duration_s = catalog.duration_s[places[video]]
                own[places[video]] = _as_kbps(sizes[:, columns], duration_s, player)
            elif video not in built.left_out:
                raise StudyError(f"{settings.sizes}: '{video[:80]}' is not an id in the catalog.")
    if player.adapts and built.clips:
        own |= _encoded(study, player, built, tell, progress)
    first_row, rows = np.zeros(len(catalog), np.int32), np.full(len(catalog), len(shared), np.int32)
    rows[list(own)] = list(map(len, own.values()))
    first_row[list(own)] = len(shared) + rows[list(own)].cumsum() - rows[list(own)]
    kbps = np.concatenate([shared, *own.values()])
    return list(map(list, ladder)), SegmentSizes(kbps, first_row, rows, len(shared))


def _table(study: Study, settings: NetworkSettings) -> SizeTable:
    path = study.input(settings.sizes or "", "network.sizes")
    try:
        table = read_sizes(path, settings.sizes_columns)
    except DataError as error:
        # The reader's advice names the setting that maps every other table.
        raise StudyError(str(error).replace(" columns = {", " sizes_columns = {")) from error
    if table.segment_s not in (None, settings.segment_s):
        raise StudyError(
            f"{settings.sizes} has segments of {table.segment_s:g} s. "
            f"Set segment_s = {table.segment_s:g} under [network]."
        )
    sizes = np.concatenate(list(table.bytes.values()))
    length_s = float(np.median(sizes.mean(axis=0) * 8 / 1000 / table.kbps))
    # Another unit, or another length of segment, would pass unseen and spoil every result.
    if not 0.6 < length_s / settings.segment_s < 1.6:
        raise StudyError(
            f"At their bitrates, the sizes in {settings.sizes} suit segments of {length_s:.2g} s, "
            f"but network.segment_s is {settings.segment_s:g}. Are they in bytes and kbps?"
        )
    return table


def _ladder_of(table: SizeTable) -> list[list[float]]:
    """A rung with no height takes that of the default rung nearest in bitrate."""
    heights_px, usual_kbps = np.array(DEFAULT_LADDER).T
    nearest = np.abs(np.log(np.divide.outer(table.kbps, usual_kbps))).argmin(axis=1)
    rungs = zip(table.height_px, heights_px[nearest].tolist(), table.kbps, strict=True)
    return [[given or usual, kbps] for given, usual, kbps in rungs]


def _column_of(kbps: float, table: SizeTable, settings: NetworkSettings) -> int:
    gaps = np.abs(np.subtract(table.kbps, kbps))
    if gaps.min() > _SAME_KBPS:
        listed = ", ".join(f"{own:g}" for own in table.kbps)
        raise StudyError(f"{settings.sizes} has no sizes at {kbps:g} kbps, only at {listed}.")
    return int(gaps.argmin())


def _as_kbps(sizes: np.ndarray, duration_s: float, player: Player) -> np.ndarray:
    """The last row is a shorter segment's, if the rows are as many as the video has."""
    lengths_s = np.full((len(sizes), 1), player.segment_s)
    if duration_s > 0 and segments_in.py_func(duration_s, player.segment_s) == len(sizes):
        lengths_s[-1] = min(duration_s - (len(sizes) - 1) * player.segment_s, player.segment_s)
    return sizes * 8 / 1000 / lengths_s


def _encoded(
    study: Study, player: Player, built: BuiltCatalog, tell: Tell, progress: Progress
) -> dict[int, np.ndarray]:
    """The sizes of each clip's own ladder, which is encoded first if need be."""
    jobs, durations_s = {}, built.catalog.duration_s
    for video, source in enumerate(built.sources):
        if clip := built.clips.get(source):
            tracks = tracks_of(
                clip.digest, ladder_of(player, clip.height_px, 0, durations_s[video])
            )
            original = study.media / source.place
            jobs[video] = [Job(original, clip, t.file(study), track=t) for t in tracks]
    convert(study, (job for own in jobs.values() for job in own), tell, progress)
    return {
        video: _as_kbps(_sizes_of(own[:-1], len(player.ladder)), durations_s[video], player)
        for video, own in jobs.items()
    }


def _sizes_of(jobs: Sequence[Job], rungs: int) -> np.ndarray:
    """Rungs that the clip is too small for have the size 0."""
    if not all(job.is_done() for job in jobs):
        raise StudyError(f"{jobs[0].original} changed while it was read. Try again.")
    sizes = np.diff([piece_offsets(job.out) or [] for job in jobs]).T
    return np.pad(sizes, ((0, 0), (0, rungs - len(jobs))))
