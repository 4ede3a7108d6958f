"""Made-up catalogs of any size, for simulation."""

from itertools import pairwise

import numpy as np

from recommender.catalog.catalog import Catalog
from recommender.catalog.graph import graph_from_edges

VIDEOS_PER_TOPIC = 500
TOP_VIEWS = 1e9
MEDIAN_DURATION_S = 210


def generate_catalog(
    size: int, related: int = 50, zipf: float = 0.8, within_topic: float = 0.8, seed: int = 0
) -> Catalog:
    """A clustered catalog whose views follow Zipf's law.

    Each video belongs to a topic of about 500. A related entry comes from the video's own topic
    with chance `within_topic`, and else from anywhere; either way it is drawn in proportion to
    the square root of its views, so lists lean towards popular videos without being all alike.
    """
    rng = np.random.default_rng(seed)
    views = np.floor(TOP_VIEWS / (1.0 + rng.permutation(size)) ** zipf)
    cumulative = np.concatenate([[0], np.cumsum(np.sqrt(views + 1))])
    topics = max(size // VIDEOS_PER_TOPIC, 1)
    bounds = np.linspace(0, size, topics + 1).astype(int)
    # Spare draws make up for the repeats that are dropped.
    draws = related + related // 2 + 5
    videos, targets = [], []
    for first, end in pairwise(bounds):
        shape = (end - first, draws)
        inside = rng.random(shape) < within_topic
        low = np.where(inside, cumulative[first], 0)
        high = np.where(inside, cumulative[end], cumulative[-1])
        drawn = np.searchsorted(cumulative, rng.uniform(low, high), side="right") - 1
        row, column = np.nonzero(_first_distinct(drawn, np.arange(first, end), related))
        videos.append((row + first).astype(np.int32))
        targets.append(drawn[row, column].astype(np.int32))
    return Catalog(
        ids=[f"v{index}" for index in range(size)],
        graph=graph_from_edges(size, np.concatenate(videos), np.concatenate(targets)),
        views=views,
        duration_s=np.round(np.maximum(rng.lognormal(np.log(MEDIAN_DURATION_S), 0.6, size), 10)),
    )


def _first_distinct(drawn: np.ndarray, own: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(drawn, axis=1, kind="stable")
    is_new = np.diff(np.take_along_axis(drawn, order, axis=1), axis=1, prepend=-1) != 0
    usable = np.empty_like(is_new)
    np.put_along_axis(usable, order, is_new, axis=1)
    usable &= drawn != own[:, None]
    return usable & (usable.cumsum(axis=1) <= count)
