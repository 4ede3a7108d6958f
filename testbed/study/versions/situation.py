"""What a study's policies are told of a region."""

import numpy as np

from recommender.catalog.catalog import fill_order
from recommender.catalog.graph import RelatedGraph
from recommender.policies.candidates import Situation
from testbed.settings.study import StudySettings

# Room in each list of candidates for videos that failed to play and must not be offered again.
SPARE_FOR_FAILURES = 2


def situation_in(
    settings: StudySettings, graph: RelatedGraph, trending: np.ndarray, cached: np.ndarray
) -> Situation:
    session = settings.session
    spare = SPARE_FOR_FAILURES + (session.views - 1 if session.exclude_watched else 0)
    is_cached = np.zeros(graph.size, bool)
    is_cached[cached] = True
    fill = fill_order(trending, graph.size, session.slate + spare + 1)
    return Situation(graph, is_cached, fill, session.slate, spare)
