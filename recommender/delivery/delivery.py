"""The part of a step that decides each view's playback."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.compiled import inlined
from recommender.delivery.networks import Routes, route_of
from recommender.delivery.plans import StallPlan
from recommender.delivery.stars import TYPICAL_DURATION_S, StarMap


class QosEstimates(NamedTuple):
    """What a policy expects of playback, in stars. A cached video earns `best`.

    `stars` has a row of equally likely values for each route, or one row for all. An uncached
    video keeps the share `kept[video]` of what lies above one star, and none keeps more than
    `most_kept`.
    """

    best: float
    stars: np.ndarray
    kept: np.ndarray
    routes: Routes
    most_kept: float = 1.0


@inlined
def row_of_stars(estimates: QosEstimates, network: int, video: int) -> int:
    return route_of(estimates.routes, network, video) if len(estimates.stars) > 1 else 0


@inlined
def expected_qos(estimates: QosEstimates, network: int, video: int) -> float:
    """The mean stars of an uncached video."""
    stars = estimates.stars[row_of_stars(estimates, network, video)]
    return 1 + (stars.sum() / len(stars) - 1) * np.float64(estimates.kept[video])


@dataclass(frozen=True)
class Delivery(ABC):
    """The player, the simulated viewers and the policy's estimates all take playback from here.

    A cached video plays smoothly. An uncached one is lowered to `height_px`, unless that is 0,
    which keeps the share `picture` of its height. All three arrays go by video.
    """

    duration_s: np.ndarray
    height_px: np.ndarray
    picture: np.ndarray
    star_map: StarMap

    @abstractmethod
    def play(self, sessions: Sessions) -> np.ndarray:
        """A PLAYBACK for each session."""

    @abstractmethod
    def stall_plan(
        self, video: int, duration_s: float, *, network: int = 0, seed: int = 0, step: int = 1
    ) -> StallPlan:
        """One session's playback of an uncached video, wait by wait, as a real player needs it."""

    @property
    @abstractmethod
    def by_cache_state(self) -> QosEstimates:
        """What a policy with no QoS model can expect."""

    def estimates(self, stars_by_route: np.ndarray | None) -> QosEstimates:
        if stars_by_route is None:
            return self.by_cache_state
        return self.by_cache_state._replace(stars=stars_by_route, kept=self.picture, most_kept=1.0)

    @cached_property
    def assumed_duration_s(self) -> np.ndarray:
        return np.nan_to_num(self.duration_s, nan=TYPICAL_DURATION_S)
