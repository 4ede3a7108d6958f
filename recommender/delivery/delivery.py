"""The part of a step that decides each view's playback."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import Sessions
from recommender.delivery.estimates import QosEstimates
from recommender.quality.star_map import TYPICAL_DURATION_S, Judge
from recommender.streaming.plans import PlaybackPlan
from recommender.streaming.player import Rung


class Viewing(NamedTuple):
    """All that one view's playback depends on."""

    video: int
    duration_s: float
    cached: bool = False
    network: int = 0
    seed: int = 0
    step: int = 1


class Ladder(NamedTuple):
    """The qualities in which a video must exist, and where it may switch between them."""

    rungs: tuple[Rung, ...]
    cuts_s: tuple[float, ...]


@dataclass(frozen=True)
class Delivery(ABC):
    """The browser, the simulated viewers and the policy's estimates all take playback from here.

    The arrays go by video. `source_px` is its own height, and `lowered_px` the most that it shows
    when it is not cached. Either is 0 where there is none.
    """

    duration_s: np.ndarray
    source_px: np.ndarray
    lowered_px: np.ndarray
    judge: Judge

    @abstractmethod
    def play(self, sessions: Sessions) -> np.ndarray:
        """A PLAYBACK for each session."""

    @abstractmethod
    def plan(self, viewing: Viewing) -> PlaybackPlan:
        """One view's playback, wait by wait and spell by spell, as a browser needs it."""

    @property
    @abstractmethod
    def switches_quality(self) -> bool:
        """Whether any video needs a ladder."""

    @property
    def built_in(self) -> "Delivery":
        """The same without a researcher's own code."""
        return self

    @abstractmethod
    def ladder(self, video: int, cached: bool) -> Ladder | None:
        """None if the video plays as one file."""

    @property
    @abstractmethod
    def expected(self) -> QosEstimates:
        """What a policy with no QoS model can expect."""

    def lowered_file_px(self, video: int, cached: bool) -> int | None:
        """The height of the one file that plays, if that is not the video's own."""
        is_lowered = not cached and self.lowered_px[video] and not self.switches_quality
        return int(self.lowered_px[video]) if is_lowered else None

    @cached_property
    def assumed_duration_s(self) -> np.ndarray:
        return np.nan_to_num(self.duration_s, nan=TYPICAL_DURATION_S)

    def _heights_of(self, video: int) -> tuple[int, int]:
        return int(self.source_px[video]), int(self.lowered_px[video])

    @cached_property
    def _heights(self) -> tuple[list[tuple[int, int]], np.ndarray]:
        """Each pair of source_px and lowered_px, and every video's: uncached, and then cached."""
        codes = self.source_px.astype(np.int64) << 16
        pairs, places = np.unique(np.r_[codes | self.lowered_px, codes], return_inverse=True)
        return [divmod(pair, 1 << 16) for pair in pairs.tolist()], places.reshape(2, -1)
