"""What a simulated viewer does apart from clicking: start, and rate."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import below, inlined, kernel, uniform
from testbed.simulation.viewers.behaviour import (
    LOSS_RANGE,
    LOSS_STEPS_PER_STAR,
    NOISE_BITS,
    Behaviour,
)

Person = tuple[int, int, int, int]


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
def _level(bits: int, rating: int) -> int:
    """One draw serves all four ratings."""
    return (bits >> (NOISE_BITS * rating)) & ((1 << NOISE_BITS) - 1)


@inlined
def draw_person(viewer: Behaviour, bits: int) -> Person:
    """Where one viewer's four ratings are centred, as columns of viewer.stars."""
    own, zero = viewer.person, viewer.stars.shape[1] // 2
    interest, qos = zero + own[0, _level(bits, 0)], zero + own[1, _level(bits, 1)]
    return interest, qos, zero + own[2, _level(bits, 2)], zero + own[3, _level(bits, 3)]


@inlined
def _stars(viewer: Behaviour, rating: int, centre: int, bits: int) -> int:
    # An unsigned index spares the check for a negative one.
    return viewer.stars[rating, np.uint64(centre + viewer.noise[_level(bits, rating)])]


@inlined
def rate(
    viewer: Behaviour,
    person: Person,
    bits: int,
    stars_lost: float,
    impairment: float,
    nudged_share: float,
) -> tuple[int, int, int, int]:
    """interest, qos, qor and qoe."""
    loss = np.uint32((stars_lost + LOSS_RANGE) * LOSS_STEPS_PER_STAR + 0.5)
    interest = _stars(viewer, 0, person[0] + viewer.interest_shift[loss], bits)
    qos = _stars(viewer, 1, person[1] + int(viewer.qos_weight * impairment), bits)
    qor = _stars(viewer, 2, person[2] + int(viewer.qor_weight * nudged_share), bits)
    return interest, qos, qor, _stars(viewer, 3, person[3] + viewer.qoe_latent[qos, interest], bits)
