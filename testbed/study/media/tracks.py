"""The files of a clip that switches quality: one for each rung, and one for its sound."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from recommender.delivery.delivery import Ladder
from recommender.streaming.player import Rung
from testbed.study.folder import Study


class Track(NamedTuple):
    """`digest` is the clip's. Its sound has no rung."""

    digest: str
    rung: Rung | None = None
    cuts_s: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        """It says nothing of the quality."""
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:24]

    def file(self, study: Study) -> Path:
        return track_file(study, self.name)

    def is_whole(self, offsets: list[int] | None) -> bool:
        """Whether a file with these `piece_offsets` holds all of it."""
        return offsets is not None and (not self.rung or len(offsets) == len(self.cuts_s) + 1)


def track_file(study: Study, name: str) -> Path:
    return study.built / "ladders" / f"{name}.mp4"


def tracks_of(digest: str, ladder: Ladder) -> list[Track]:
    """The rungs in order, and then the sound."""
    return [*(Track(digest, rung, ladder.cuts_s) for rung in ladder.rungs), Track(digest)]
