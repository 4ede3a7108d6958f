"""Draws an index with given chances in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from recommender.compiled import below, inlined, kernel, uniform


class AliasTable(NamedTuple):
    """A row gives the first of its two `indices` with its `chance`, or else the second."""

    indices: np.ndarray
    chance: np.ndarray


def alias_table(weights: np.ndarray) -> AliasTable:
    indices = np.flatnonzero(weights).astype(np.int32)
    alias, chance = _pair_up(weights[indices] / weights[indices].mean())
    return AliasTable(np.c_[indices, indices[alias]], chance)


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
def draw_from(table: AliasTable, bits: int) -> int:
    row = np.uint64(below(bits, len(table.chance)))
    return table.indices[row, np.uint64(uniform(bits >> 32) >= table.chance[row])]
