"""Refuses a study whose policies could not be tabulated in reasonable memory and time."""

import numpy as np

from recommender.catalog.filling import STAND_INS
from recommender.policies.bfs import Bfs
from recommender.policies.candidates import Policy, Situation
from recommender.policies.planning import Myopic
from recommender.policies.qoe import Qoe
from recommender.policies.search import entries_read
from testbed.errors import StudyError
from testbed.settings.study import StudySettings
from testbed.study.versions.situation import spare_of

# Over all regions and arms. Each takes 8 to 12 bytes.
MAX_CANDIDATES = 300_000_000
# A search reads at most 127,550 entries at depth 3 and width 50. Deeper ones read most of the
# catalog for each video, so they are allowed only while the whole job is a matter of seconds.
MAX_ENTRIES_A_SEARCH, ENTRIES_ALWAYS_ALLOWED = 150_000, 1_000_000_000
SAMPLED_SEARCHES = 10


def refuse_large_tables(settings: StudySettings, videos: int, markets: int) -> None:
    slate, arms = settings.session.slate, settings.arms.values()
    columns = slate + STAND_INS
    for arm in arms:
        if arm.policy != "related":
            columns += slate + spare_of(settings) + arm.width * (arm.policy == "qoe")
    # A planner's pool is dropped once it has chosen.
    pool = max((arm.width for arm in arms if arm.policy in ("myopic", "optimal")), default=0)
    if (candidates := (columns * markets + pool) * videos) > MAX_CANDIDATES:
        raise StudyError(
            f"The study needs {candidates:,} candidates, and the limit is {MAX_CANDIDATES:,}: "
            f"each arm lists them for {videos:,} videos in each region with videos of its own "
            f"({markets:,}). Use fewer regions or arms, lower session.views or an arm's width, "
            "or set session.exclude_watched = false."
        )


def refuse_long_search(
    arm: str, policy: Policy, situation: Situation, own: np.ndarray, markets: int
) -> None:
    if not isinstance(policy, Bfs | Myopic | Qoe):
        return
    videos = np.flatnonzero(own)
    sample = np.random.default_rng(0).choice(videos, SAMPLED_SEARCHES)
    read = entries_read(situation.filled, policy.depth, policy.width, sample)
    if read > MAX_ENTRIES_A_SEARCH and read * len(videos) * markets > ENTRIES_ALWAYS_ALLOWED:
        raise StudyError(
            f"arms.{arm}: at depth {policy.depth} and width {policy.width}, the search from each "
            f"of {len(videos):,} videos reads about {read:,.0f} related entries. The limit is "
            f"{MAX_ENTRIES_A_SEARCH:,}. Lower its depth or its width."
        )
