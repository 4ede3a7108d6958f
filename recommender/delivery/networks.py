"""Who gets which link. A network is a viewer's way to the origins; a route joins it to one."""

from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import NETWORK_DRAW
from recommender.compiled import below, draw, inlined, kernel, lean_kernel


class Routes(NamedTuple):
    """Which route carries each video.

    Network n owns routes start[n] to start[n + 1]. The first `named_hosts` of them belong to the
    hosts that the catalog names. A video whose host is -1 takes one of the rest, by a hash.
    """

    start: np.ndarray
    video_host: np.ndarray
    named_hosts: int


def single_routes(networks: int, videos: int) -> Routes:
    """Routes for networks that reach every host alike."""
    return Routes(np.arange(networks + 1), np.full(videos, -1, np.int32), 0)


@inlined
def access_of(seed: int, count: int) -> int:
    """The one of the study's access links that a session gets."""
    return below(draw(seed, NETWORK_DRAW + 1), count)


@kernel
def accesses_of(seeds: np.ndarray, count: int) -> np.ndarray:
    return np.array([access_of(seed, count) for seed in seeds])


@inlined
def network_of(seed: int, choices: np.ndarray) -> int:
    """The one of its region's networks that a session gets."""
    return choices[draw(seed, NETWORK_DRAW) % len(choices)]


@lean_kernel
def give_networks(start: np.ndarray, networks: np.ndarray, now: np.ndarray) -> None:
    """Region r has networks start[r] to start[r + 1], and the sessions take the regions in turn."""
    for index in range(len(now)):
        session, region = now[index], now[index]["number"] % (len(start) - 1)
        session["network"] = network_of(
            session["seed"], networks[start[region] : start[region + 1]]
        )


@inlined
def route_of(routes: Routes, network: int, video: int) -> int:
    first = routes.start[network]
    if routes.video_host[video] >= 0:
        return first + routes.video_host[video]
    first += routes.named_hosts
    return first + below(draw(network << 32, video), routes.start[network + 1] - first)
