"""From playback to a QoS rating."""

import math
from typing import Any, NamedTuple

import numpy as np

from recommender.compiled import inlined
from recommender.delivery.buffer import Player, waits_by_route
from recommender.delivery.networks import steady_links
from recommender.errors import RecommenderError

# Mean qos ratings in the paper's study: with no stalls, and with 1 s after every 8 s.
SMOOTH_STARS, STALLED_STARS, PAPER_STALL_RATIO = 4.31, 1.87, 1 / 8
# Videos of unknown length are taken to be this long wherever no player can measure them.
TYPICAL_DURATION_S = 210.0
# The height of a picture that has not been measured.
TYPICAL_HEIGHT_PX = 1080
# The 10th, 30th, 50th, 70th and 90th percentiles of a normal law, over its 90th.
_QUINTILE_MIDPOINTS = np.array([-1, -0.4092, 0, 0.4092, 1])


class StarMap(NamedTuple):
    """stars = 1 + (best - 1) p exp(-decay x). x is waiting time over content time, and p is the
    share of the picture's height that is kept.

    The default passes through the paper's two measured points. The curve between them, and the
    weight of start-up delay against stalls, are assumptions until refitted.
    """

    best: float = SMOOTH_STARS
    decay: float = math.log((SMOOTH_STARS - 1) / (STALLED_STARS - 1)) / PAPER_STALL_RATIO
    startup_weight: float = 0.25


@inlined
def impairment(
    star_map: StarMap, stall_ratio: float, startup_ratio: float, picture: float = 1.0
) -> float:
    """The share of the way from the best rating down to one star."""
    waiting = stall_ratio + star_map.startup_weight * startup_ratio
    return 1 - picture * np.exp(-star_map.decay * waiting)


# The same over arrays.
impairments = impairment.py_func


def qos_stars(star_map: StarMap, stall_ratio: np.ndarray, startup_ratio: np.ndarray) -> np.ndarray:
    return star_map.best - (star_map.best - 1) * impairments(star_map, stall_ratio, startup_ratio)


def typical_duration_s(durations_s: np.ndarray) -> float:
    """The length of video for which routes are given their stars."""
    known = durations_s[~np.isnan(durations_s)]
    return float(np.median(known)) if len(known) else TYPICAL_DURATION_S


def network_stars(
    kbps: np.ndarray,
    response_time_s: np.ndarray,
    duration_s: float,
    player: Player,
    star_map: StarMap,
) -> np.ndarray:
    """The stars that a video earns over steady links, in the shape of `kbps`."""
    links = steady_links(kbps.ravel(), response_time_s.ravel())
    ratios = waits_by_route(player, links, duration_s, 1) / (1000 * duration_s)
    return qos_stars(star_map, ratios[:, 1], ratios[:, 0]).reshape(kbps.shape)


def predicted_stars(
    prediction: Any, scale: float, duration_s: float, player: Player, star_map: StarMap
) -> np.ndarray:
    """A row of equally likely stars for each prediction: five, or one if it has no interval.

    `prediction` has arrays `tp` in kbps and `rt` in s, and perhaps their 80% bounds `tp_low`,
    `tp_high`, `rt_low` and `rt_high`. Throughput is multiplied by `scale`.
    """

    def spread(metric: str) -> np.ndarray:
        point = np.asarray(getattr(prediction, metric), float)
        low, high = (getattr(prediction, f"{metric}_{end}", None) for end in ("low", "high"))
        return point[:, None] if low is None or high is None else likely_values(low, point, high)

    # The two are inversely related, so the least throughput goes with the longest response.
    kbps, response_time_s = np.broadcast_arrays(spread("tp"), np.nan_to_num(spread("rt"))[:, ::-1])
    if not np.all(kbps > 0):
        raise RecommenderError("Every predicted throughput must be above 0.")
    return network_stars(kbps * scale, response_time_s, duration_s, player, star_map)


def likely_values(low: np.ndarray, point: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Five equally likely values for each estimate, rising, from its 80% interval.

    Each side of the estimate is taken as log-normal.
    """
    side = np.where(_QUINTILE_MIDPOINTS < 0, (low / point)[:, None], (high / point)[:, None])
    return point[:, None] * side ** np.abs(_QUINTILE_MIDPOINTS)
