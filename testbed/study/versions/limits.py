"""Refuses a study whose policies could not be tabulated in reasonable memory and time."""

import numpy as np

from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import entries_read
from recommender.policies.policy import Policy
from testbed.errors import StudyError

# Over all regions and arms. Each takes 8 bytes.
MAX_CANDIDATES = 300_000_000
# A region's own lists and marks take the room of about this many candidates for each video.
CANDIDATES_PER_VIDEO = 15
# A search reads at most 127,550 entries at depth 3 and width 50. Deeper ones read most of the
# catalog for each video, so they are allowed only while the whole job is a matter of seconds.
MAX_ENTRIES_A_SEARCH, ENTRIES_ALWAYS_ALLOWED = 150_000, 1_000_000_000
SAMPLED_SEARCHES = 10


class TableLimit:
    def __init__(self, videos: int, regionals: int) -> None:
        self._videos, self._regionals, self._candidates = videos, regionals, 0
        self.add(CANDIDATES_PER_VIDEO * videos * regionals)

    def add(self, candidates: int) -> None:
        self._candidates += candidates
        if self._candidates > MAX_CANDIDATES:
            raise StudyError(
                f"The study needs more than the limit of {MAX_CANDIDATES:,} candidates. Each arm "
                f"lists them for up to {self._videos:,} videos in each region with videos of its "
                f"own ({self._regionals:,}). Use fewer regions or arms, lower session.views or an "
                "arm's width, or set session.exclude_watched = false."
            )


def refuse_long_search(arm: str, policy: Policy, regional: RegionalCatalog, regionals: int) -> None:
    if not hasattr(policy, "depth"):
        return
    videos, (depth, width, *_) = np.flatnonzero(regional.own), policy.search(regional)
    sample = np.random.default_rng(0).choice(videos, SAMPLED_SEARCHES)
    read = entries_read(regional.filled, depth, width, sample)
    if read > MAX_ENTRIES_A_SEARCH and read * len(videos) * regionals > ENTRIES_ALWAYS_ALLOWED:
        raise StudyError(
            f"arms.{arm}: at depth {depth} and width {width}, the search from each of "
            f"{len(videos):,} videos reads about {read:,.0f} related entries. The limit is "
            f"{MAX_ENTRIES_A_SEARCH:,}. Lower its depth or its width."
        )
