"""What a simulated viewer does at one view: start, rate and click."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import below, inlined, kernel, uniform
from recommender.policies.search import contains
from recommender.slates import SlateBuffer
from testbed.simulation.viewers.behaviour import (
    LOSS_RANGE,
    LOSS_STEPS_PER_STAR,
    NOISE_BITS,
    Behaviour,
)


class Starts(NamedTuple):
    """Walker's alias table of first videos: a slot gives `video` with `chance`, or else `other`."""

    video: np.ndarray
    other: np.ndarray
    chance: np.ndarray


def start_table(chances: np.ndarray) -> Starts:
    videos = np.flatnonzero(chances).astype(np.int32)
    alias, chance = _pair_up(chances[videos] * len(videos))
    return Starts(videos, videos[alias], chance)


@kernel
def _pair_up(chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    alias = np.arange(len(chance))
    small, large = list(np.flatnonzero(chance < 1)), list(np.flatnonzero(chance >= 1))
    while small and large:
        short, tall = small.pop(), large[-1]
        alias[short] = tall
        chance[tall] -= 1 - chance[short]
        if chance[tall] < 1:
            small.append(large.pop())
    return alias, chance


@inlined
def draw_start(starts: Starts, bits: int) -> int:
    slot = below(bits, len(starts.video))
    return starts.video[slot] if uniform(bits >> 32) < starts.chance[slot] else starts.other[slot]


@inlined
def _normal(viewer: Behaviour, bits: int, rating: int) -> float:
    """One draw holds the noise of all four ratings."""
    return viewer.normal[(bits >> (NOISE_BITS * rating)) & ((1 << NOISE_BITS) - 1)]


@inlined
def _stars(viewer: Behaviour, rating: int, latent: float, person: int, noise: int) -> int:
    own = viewer.person_sd[rating] * _normal(viewer, person, rating)
    value, cuts = np.float32(latent) + own + _normal(viewer, noise, rating), viewer.cuts
    low = (value > cuts[rating, 0]) + (value > cuts[rating, 1])
    return 1 + low + (value > cuts[rating, 2]) + (value > cuts[rating, 3])


@inlined
def rate(
    viewer: Behaviour,
    person: int,
    noise: int,
    stars_lost: float,
    impairment: float,
    nudged_share: float,
) -> tuple[int, int, int, int]:
    """interest, qos, qor and qoe. `person` is the same draw for all of a session's views."""
    shift = viewer.interest_shift[int((stars_lost + LOSS_RANGE) * LOSS_STEPS_PER_STAR + 0.5)]
    interest = _stars(viewer, 0, shift, person, noise)
    qos = _stars(viewer, 1, viewer.qos_weight * impairment, person, noise)
    qor = _stars(viewer, 2, viewer.qor_weight * nudged_share, person, noise)
    return interest, qos, qor, _stars(viewer, 3, viewer.qoe_latent[qos, interest], person, noise)


@inlined
def click(
    viewer: Behaviour,
    slate: SlateBuffer,
    size: int,
    watched: np.ndarray,
    watched_count: int,
    bits: int,
    running: np.ndarray,
) -> int:
    """The place that is clicked, from 0. `running` is working memory."""
    total = 0.0
    for place in range(size):
        weight = viewer.position_weights[place] * (viewer.nudged_odds if slate.nudged[place] else 1)
        if watched_count and contains(watched, watched_count, slate.video[place]):
            weight *= viewer.watched_odds
        total += weight
        running[place] = total
    mark, chosen = uniform(bits) * total, 0
    for place in range(size - 1):
        chosen += running[place] <= mark
    return chosen
