"""What the browser is told to do to one video, and what that comes to."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

# A stall or a switch this near the end would look like the end of the video.
END_MARGIN_S = 0.25
STAR_DECIMALS = 3


class Spell(NamedTuple):
    """One quality, from `start_s` until the next spell. A `kbps` of 0 is as many as it needs."""

    start_s: float
    height_px: int
    kbps: float


@dataclass(frozen=True)
class PlaybackPlan:
    """Stalls are (position in the content in s, length in ms). With no `quality`, one file plays.

    The last four sum it up as in PLAYBACK, where they apply.
    """

    startup_ms: int = 0
    stalls: tuple[tuple[float, int], ...] = ()
    quality: tuple[Spell, ...] = ()
    stars: float | None = None
    kbps: int | None = None
    mean_height_px: int | None = None
    top_height_px: int | None = None

    def summed_up(self, played: np.void) -> Self:
        stars, kbps, mean_px, top_px = played[
            ["stars", "kbps", "mean_height_px", "top_height_px"]
        ].item()
        plan = replace(self, stars=round(stars, STAR_DECIMALS), kbps=round(kbps) or None)
        return replace(plan, mean_height_px=mean_px, top_height_px=top_px) if self.quality else plan

    @property
    def switches(self) -> int:
        return max(len(self.quality) - 1, 0)

    @property
    def stall_ms(self) -> int:
        return sum(length_ms for _, length_ms in self.stalls)


def spells_of(parts: list[Spell]) -> tuple[Spell, ...]:
    """Join the parts that follow each other in one quality."""
    return tuple(part for n, part in enumerate(parts) if not n or part[1:] != parts[n - 1][1:])


def mean_quality(quality: tuple[Spell, ...], until_s: float) -> tuple[float, float]:
    """The height and the bitrate, on average over the content up to there."""
    start_s, height_px, kbps = np.array(quality, float).T
    shares = np.diff(np.minimum(start_s, until_s), append=until_s) / until_s
    return float(shares @ height_px), float(shares @ kbps)


# What one view delivers, over the whole video. `stars` is the quality model's. `height_px` is 0
# unless one file plays, lowered. Where quality switches there are the mean height, and the best
# that the video has. With a network there are the rungs' mean `kbps`, that of the segments' real
# sizes, the mean content in the buffer, and the waits that `max_stall_s` ended.
PLAYBACK = np.dtype(
    [
        ("stall_ms", np.int64),
        ("duration_s", np.float64),
        *((name, np.float32) for name in ("stars", "kbps", "real_kbps", "ahead_s")),
        *((name, np.int32) for name in ("startup_ms", "stalls", "switches", "capped")),
        *((name, np.int16) for name in ("height_px", "mean_height_px", "top_height_px")),
    ],
    align=True,
)
