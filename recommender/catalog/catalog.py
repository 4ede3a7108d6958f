"""The catalog as policies see it, and how its trending list and cache scale with it."""

from dataclasses import dataclass

import numpy as np

from recommender.catalog.graph import RelatedGraph

PAPER_TRENDING = 50
PAPER_CACHE = 500


@dataclass(frozen=True)
class Catalog:
    """Arrays in the order of `ids`. An unknown count of views or duration is NaN."""

    ids: list[str]
    graph: RelatedGraph
    views: np.ndarray
    duration_s: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)


def most_viewed(views: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """Videos from most to least viewed. Ties keep their order, and unknown counts come last."""
    videos = np.arange(len(views)) if among is None else among
    return videos[np.argsort(-np.nan_to_num(views[videos], nan=-1), kind="stable")]


def trending_among(views: np.ndarray, among: np.ndarray, count: int | None = None) -> np.ndarray:
    """The most viewed. With no counts they are spread through the catalog, since neighbours in a
    folder or a table are often on one topic, and sessions would never leave it."""
    count = min(count or default_trending_size(len(among)), len(among))
    if np.isnan(views[among]).all():
        return among[np.arange(count) * len(among) // count]
    return most_viewed(views, among)[:count]


def default_trending_size(videos: int) -> int:
    """The paper's 50, or a quarter of a small catalog."""
    return min(PAPER_TRENDING, max(videos // 4, min(2, videos // 2), 1))


def default_cache_size(videos: int) -> int:
    """The paper's 500, or half of a small catalog, so that some videos stall and some do not."""
    return min(PAPER_CACHE, max(videos // 2, 1))
