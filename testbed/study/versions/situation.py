"""What a study's policies are told of a region."""

import numpy as np

from recommender.catalog.filling import Fill, enough_videos, fill_for
from recommender.catalog.graph import RelatedGraph, own_first
from recommender.catalog.similarity import split_weak
from recommender.policies.candidates import Situation
from testbed.settings.study import StudySettings
from testbed.study.catalogs.stored import TEXT_SIMILARITY, BuiltCatalog

# Room in each list of candidates for videos that failed to play and must not be offered again.
SPARE_FOR_FAILURES = 2


def spare_of(settings: StudySettings) -> int:
    """The most videos that a session can exclude from a slate."""
    session = settings.session
    return SPARE_FOR_FAILURES + (session.views - 1 if session.exclude_watched else 0)


def related_and_weak(
    settings: StudySettings, built: BuiltCatalog
) -> tuple[RelatedGraph, RelatedGraph | None]:
    """The related lists and, where they come from text, the matches too weak to count."""
    if built.related_from != TEXT_SIMILARITY:
        return built.catalog.graph, None
    return split_weak(built.catalog.graph, settings.catalog.min_similarity, built.categories)


def regional_lists(
    settings: StudySettings,
    built: BuiltCatalog,
    graph: RelatedGraph,
    weak: RelatedGraph | None,
    trending: np.ndarray,
    own: np.ndarray,
) -> tuple[RelatedGraph, Fill]:
    """A region's related lists and their filling. Lists that the researcher gave stay as given."""
    slate, groups = settings.session.slate, (built.channels, built.categories)
    if built.related_from == TEXT_SIMILARITY:
        graph = own_first(graph, own, enough_videos(slate))
    fill = fill_for(graph, trending, slate, weak=weak, groups=groups, own=own)
    return graph, fill


def situation_in(
    settings: StudySettings, graph: RelatedGraph, fill: Fill, cached: np.ndarray
) -> Situation:
    is_cached = np.zeros(graph.size, bool)
    is_cached[cached] = True
    return Situation(graph, is_cached, fill, settings.session.slate, spare_of(settings))
