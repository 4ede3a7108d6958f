"""The pieces of video and sound that a page joins, where its plan switches quality."""

from bisect import bisect
from typing import Any

from flask import url_for

from recommender.streaming.plans import PlaybackPlan
from testbed.sessions.live import Visit
from testbed.sources.media.fragments import SOUND_PIECE_S
from testbed.store import rows
from testbed.study.media.served import offsets_in, tracks_in
from testbed.study.media.tracks import Track


def pieces_for(visit: Visit, view: rows.Row, plan: PlaybackPlan) -> dict[str, Any] | None:
    """For the picture and any sound, the files and each piece's start and bytes in one of them.

    None if the video plays as one file. If a file is missing there are no pieces, and it fails.
    """
    tracks = tracks_in(visit.version, visit.session.arm, view.video, view.cached)
    if not tracks:
        return None
    *rungs, sound = tracks
    offsets = {track.rung: offsets_in(visit.study, track) for track in tracks}
    by_rung, starts_s = {track.rung: track for track in rungs}, [s.start_s for s in plan.quality]
    cuts_s = rungs[0].cuts_s
    shown = [by_rung[plan.quality[bisect(starts_s, at_s) - 1][1:]] for at_s in cuts_s]
    if not all(track.is_whole(offsets[track.rung]) for track in (*shown, sound)):
        return {"video": {"files": [], "pieces": []}}

    def listed(pieces: list[tuple[float, Track]]) -> dict[str, Any]:
        used = {track.rung: track for _, track in pieces}
        places, bounds = list(used), {rung: offsets[rung] or [] for rung in used}
        where = {"version_id": visit.version.id, "video": view.video}
        return {
            "files": [
                {"url": url_for("media.track", **where, name=track.name), "header": bounds[rung][0]}
                for rung, track in used.items()
            ],
            "pieces": [
                {"start_s": at_s, "file": places.index(t.rung), "bytes": bounds[t.rung][n : n + 2]}
                for n, (at_s, t) in enumerate(pieces)
            ],
        }

    heard = [(round(n * SOUND_PIECE_S, 3), sound) for n in range(len(offsets[None] or ()) - 1)]
    kinds = {"video": list(zip(cuts_s, shown, strict=True)), "audio": heard}
    return {kind: listed(pieces) for kind, pieces in kinds.items() if pieces}
