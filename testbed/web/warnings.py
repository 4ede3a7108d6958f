"""What the researcher should mend. `serve` prints it at the start, and the dashboard as it runs."""

from collections.abc import Iterator, Sequence

from analysis.notes import listed
from testbed.errors import StudyError
from testbed.sessions.live import LiveStudy
from testbed.settings.translations import missing_texts_warnings
from testbed.sources.youtube.metadata import expiry_warning
from testbed.store import overview
from testbed.store.rows import Row
from testbed.study.media.served import dead_videos, missing_videos

# Each must be loaded, and few people come back to an older one.
MOST_VERSIONS = 5


def study_warnings(live: LiveStudy, session_counts: Sequence[Row]) -> list[str]:
    in_use = _versions_in_use(live.current.id, session_counts)
    warnings: list[str] = []
    for check in (*(_missing_videos(live, version) for version in in_use), _youtube(live)):
        try:
            warnings.extend(check)
        except StudyError as error:
            # A damaged file is one more thing to mend, and must not hide the rest.
            warnings.append(str(error))
    return warnings + list(_fallbacks(live, in_use)) + missing_texts_warnings(live.current.settings)


def _missing_videos(live: LiveStudy, version_id: str) -> Iterator[str]:
    if missing := missing_videos(live.study, live.version(version_id)):
        yield (
            f"Version {version_id} lacks {len(missing):,} video file(s), and its participants "
            f"must wait for them. Put them back in {live.study.media}: {listed(missing)}."
        )


def _fallbacks(live: LiveStudy, versions: list[str]) -> Iterator[str]:
    with live.database.read() as connection:
        found = [row for row in overview.fallbacks(connection) if row.version in versions]
    for row in found:
        instead = "showed the baseline" if row.of_slate else "streamed by bola"
        yield (
            f"Arm {row.arm} of version {row.version} {instead} in {row.views:,} "
            f"{row.kind} view{'s' * (row.views > 1)}, flagged as {row.fallback}. {row.problem}"
        )


def _youtube(live: LiveStudy) -> Iterator[str]:
    if expiry := expiry_warning(live.study.root):
        yield expiry
    if dead := sorted(live.current.ids[video] for video in dead_videos(live.study, live.current)):
        yield f"YouTube no longer plays {len(dead):,} video(s), so none is offered: {listed(dead)}"


def _versions_in_use(current_id: str, session_counts: Sequence[Row]) -> list[str]:
    unfinished = [r for r in session_counts if r.kind == "participant" and r.status != "completed"]
    newest_first = (row.version for row in sorted(unfinished, key=lambda row: -row.latest))
    return list(dict.fromkeys([current_id, *newest_first]))[:MOST_VERSIONS]
