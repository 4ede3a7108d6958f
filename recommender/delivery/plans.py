"""What the player is told to do to one video, and what that comes to."""

from dataclasses import dataclass

import numpy as np

# A stall this near the end would look like the end of the video.
END_MARGIN_S = 0.25


@dataclass(frozen=True)
class StallPlan:
    """A start-up delay, and stalls as (position in the content in s, length in ms)."""

    startup_ms: int = 0
    stalls: tuple[tuple[float, int], ...] = ()

    @property
    def stall_ms(self) -> int:
        return sum(length_ms for _, length_ms in self.stalls)


# What one view delivers, over the whole video. `impairment` is the share of the way from the best
# qos rating down to one star. `height_px` is 0 unless the picture is lowered.
PLAYBACK = np.dtype(
    [
        ("stall_ms", np.int64),
        ("duration_s", np.float64),
        ("impairment", np.float32),
        *((name, np.int32) for name in ("startup_ms", "stalls", "height_px")),
    ]
)
