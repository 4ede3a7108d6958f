"""Estimates qos ratings by playing sample views over the links that viewers may have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recommender.errors import RecommenderError
from recommender.streaming.links import NO_LINK, Links, steady_links
from recommender.streaming.streamer import Streamer

ACCESS_SAMPLE = 25
# Many routes are interpolated among this many throughputs and response times.
GRID = 240, 16
_AT_ONCE = 200_000
# The 10th, 30th, 50th, 70th and 90th percentiles of a normal law, over its 90th.
_QUINTILE_MIDPOINTS = np.array([-1, -0.4092, 0, 0.4092, 1])


@dataclass(frozen=True)
class Sampler:
    """`request` is the video that stands for all wherever a route is estimated."""

    streamer: Streamer
    access: Links
    request: np.void

    def qos(self, requests: np.ndarray, origin: Links, routes: np.ndarray) -> np.ndarray:
        """Each request over its row of routes. A column has the same access link and phases."""
        count, accesses = routes.shape[1], len(self.access.response_time_s)
        rng, qos = np.random.default_rng(0), np.empty(routes.shape)
        links = rng.permutation(count) * accesses // count if accesses else NO_LINK
        phases = rng.random((2, count))
        for first in range(0, len(requests), rows := max(_AT_ONCE // count, 1)):
            part = slice(first, first + rows)
            views = requests[part, None].repeat(count, axis=1)
            views["access"], views["origin"] = links, routes[part]
            views["access_phase"], views["origin_phase"] = phases
            stars = self.streamer.play(views.ravel(), self.access, origin)["stars"]
            qos[part] = self.streamer.judge.qos(stars).reshape(-1, count)
        return qos

    def over_steady_routes(self, kbps: np.ndarray, response_time_s: np.ndarray) -> np.ndarray:
        """For each row of equally likely routes, equally likely ratings: one, or five."""
        if kbps.size <= GRID[0] * GRID[1]:
            return _pooled(self._played(kbps, response_time_s))
        from scipy.ndimage import map_coordinates

        places = [np.log(kbps), np.sqrt(response_time_s)]
        axes = [np.linspace(p.min(), p.max(), n) for p, n in zip(places, GRID, strict=True)]
        grid = self._played(*np.meshgrid(np.exp(axes[0]), axes[1] ** 2, indexing="ij"))
        parts = []
        for first in range(0, len(kbps), _AT_ONCE):
            at = [
                np.interp(place[first : first + _AT_ONCE], axis, np.arange(len(axis)))
                for place, axis in zip(places, axes, strict=True)
            ]
            layers = [map_coordinates(layer, at, order=1) for layer in np.moveaxis(grid, 2, 0)]
            parts.append(_pooled(np.stack(layers, axis=2)))
        return np.concatenate(parts)

    def _played(self, kbps: np.ndarray, response_time_s: np.ndarray) -> np.ndarray:
        """With one more axis, over the access links."""
        count = ACCESS_SAMPLE if len(self.access.response_time_s) else 1
        origin = steady_links(kbps.ravel(), response_time_s.ravel())
        routes = np.arange(kbps.size)[:, None].repeat(count, axis=1)
        qos = self.qos(np.array([self.request]).repeat(kbps.size), origin, routes)
        return (fifths(qos) if count > 1 else qos).reshape(*kbps.shape, min(count, 5))


def fifths(values: np.ndarray) -> np.ndarray:
    """The means of the lowest fifth of each row, of the next, and so on."""
    return np.sort(values).reshape(len(values), 5, values.shape[1] // 5).mean(axis=2)


def _pooled(qos: np.ndarray) -> np.ndarray:
    rows = qos.reshape(len(qos), qos.shape[1] * qos.shape[2])
    return rows if rows.shape[1] == 1 else fifths(rows)


def predicted_routes(prediction: Any, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of equally likely throughputs and response times: five, or one with no interval.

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
    return kbps * scale, response_time_s


def likely_values(low: np.ndarray, point: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Five equally likely values for each estimate, rising, from its 80% interval.

    Each side of the estimate is taken as log-normal.
    """
    side = np.where(_QUINTILE_MIDPOINTS < 0, (low / point)[:, None], (high / point)[:, None])
    return point[:, None] * side ** np.abs(_QUINTILE_MIDPOINTS)
