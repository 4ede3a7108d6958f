"""From the quality model's stars to the qos ratings of a study's viewers."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from recommender.quality.model import DEVICES, QualityModel, default_model
from recommender.quality.rating import playback_stars

# Mean qos ratings in the paper's study: with no stalls, and with 1 s after every 8 s.
SMOOTH_STARS, STALLED_STARS = 4.31, 1.87
# Videos of unknown length are taken to be this long wherever no player can measure them.
TYPICAL_DURATION_S = 210.0
# The height of a picture that has not been measured.
TYPICAL_HEIGHT_PX = 1080


class StarMap(NamedTuple):
    """Viewers give flawless playback `level`, and take off `slope` for each star that it loses."""

    level: float
    slope: float

    @property
    def impairment_per_star(self) -> float:
        return self.slope / max(self.level - 1, 1e-9)

    def impairment(self, stars_lost: Any) -> Any:
        """The share of the way from `level` down to one star."""
        return np.clip(self.impairment_per_star * stars_lost, 0, 1)

    def qos(self, stars_lost: Any) -> Any:
        return self.level - (self.level - 1) * self.impairment(stars_lost)


@cache
def star_map_through(smooth: float = SMOOTH_STARS, stalled: float = STALLED_STARS) -> StarMap:
    """For viewers who give these to flawless playback, and to the paper's beat."""
    beat = [(at_s, 1) for at_s in range(8, int(TYPICAL_DURATION_S), 8)]
    lost = default_model().best - playback_stars(TYPICAL_DURATION_S, beat)
    return StarMap(smooth, round((smooth - stalled) / lost, 4))


@dataclass(frozen=True)
class Judge:
    """How a study rates playback: by a quality model, for a screen, on its viewers' scale."""

    model: QualityModel = field(default_factory=default_model)
    star_map: StarMap = field(default_factory=star_map_through)
    device: str = "desktop"

    def picture(self, height_px: Any, kbps: Any, source_px: int) -> np.ndarray:
        """A picture's score as a share of its source's, which is flawless if its height is 0.

        A `kbps` of 0 is as many as the picture needs.
        """
        leniency, is_free = DEVICES[self.device], np.equal(kbps, 0)
        own = self.model.picture_score(height_px, np.where(is_free, np.inf, kbps), leniency)
        share = own / self.model.picture_score(source_px or np.inf, np.inf, leniency)
        is_source = is_free & np.greater_equal(height_px, source_px or TYPICAL_HEIGHT_PX)
        return np.where(is_source, 1.0, np.minimum(share, 1))

    def qos(self, stars: Any) -> Any:
        return self.star_map.qos(self.model.best - stars)
