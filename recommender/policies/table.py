"""A policy's candidates, made for many videos at once."""

from typing import NamedTuple

import numpy as np

from recommender.batch.slates import Candidates, SlateRules
from recommender.catalog.regional import RegionalCatalog
from recommender.catalog.search import relevance_after
from recommender.policies.policy import Policy


class CandidateTable(NamedTuple):
    """The candidates after each of these videos."""

    after: np.ndarray
    candidates: Candidates


NO_TABLE = CandidateTable(np.zeros(0, np.int32), Candidates(np.zeros((0, 0), np.int32)))


def tabulate(
    policy: Policy, regional: RegionalCatalog, rules: SlateRules, after: np.ndarray | None = None
) -> CandidateTable:
    after = policy.tabulated_after(regional, rules) if after is None else after
    candidates = policy.candidates(regional, rules, after)
    return CandidateTable(after, with_relevance(policy, regional, after, candidates))


def with_relevance(
    policy: Policy, regional: RegionalCatalog, after: np.ndarray, candidates: Candidates
) -> Candidates:
    if candidates.has_relevance:
        return candidates
    videos = np.ascontiguousarray(candidates.video, np.int32)
    after = after.repeat(2) if len(candidates.chance) else after
    relevance = relevance_after(regional.filled, policy.search(regional), after, videos)
    return candidates._replace(video=videos, relevance=relevance)
