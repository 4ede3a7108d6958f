"""What a policy expects of playback, in the stars of a qos rating."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import inlined
from recommender.delivery.networks import Routes, route_of


class QosEstimates(NamedTuple):
    """`stars` has rows of equally likely values, rising: one for cached videos, and then one for
    each route or one for all. A video keeps the share `kept[cached, video]` of what lies above one
    star. No uncached video's values are above `ceiling[0]`, and no video's above `ceiling[1]`.
    """

    stars: np.ndarray
    kept: np.ndarray
    ceiling: np.ndarray
    routes: Routes


def qos_estimates(stars: np.ndarray, kept: np.ndarray, routes: Routes) -> QosEstimates:
    stars, kept = (np.ascontiguousarray(array, np.float32) for array in (stars, kept))
    highest = np.array([stars[1:].max(axis=0), stars[0]], float)
    ceiling = np.maximum.accumulate(1 + (highest - 1) * kept.max(axis=1, keepdims=True))
    return QosEstimates(stars, kept, ceiling, routes)


@inlined
def row_of_stars(estimates: QosEstimates, cached: bool, network: int, video: int) -> int:
    if cached or len(estimates.stars) == 2:
        return 1 - cached
    return 1 + route_of(estimates.routes, network, video)


@inlined
def expected_qos(estimates: QosEstimates, cached: bool, network: int, video: int) -> float:
    stars = estimates.stars[row_of_stars(estimates, cached, network, video)]
    return 1 + (stars.sum() / len(stars) - 1) * np.float64(estimates.kept[int(cached), video])
