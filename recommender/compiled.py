"""How inner loops are compiled, and the random numbers that they draw."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit


def _compiler(**options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        loop = njit(nogil=True, error_model="numpy", **options)(function)
        # With no writable place for compiled code, each process compiles its own.
        with suppress(RuntimeError):
            loop.enable_caching()
        return loop

    return decorate


# A loop that Python calls. It releases the interpreter's lock, so threads run it side by side.
kernel = _compiler()
# The same for a loop that allocates nothing, and so needs no reference counts, which threads
# would fight over.
lean_kernel = _compiler(_nrt=False)
# A step of such a loop.
inlined = _compiler(_nrt=False, forceinline=True)


@inlined
def draw(seed: int, index: int) -> int:
    """The index-th 64-bit number of the stream `seed` (SplitMix64).

    Any draw can be made without the ones before it, so results depend on neither order nor the
    number of workers.
    """
    bits = np.uint64(seed) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def uniform(bits: int) -> float:
    """A number in [0, 1) from the low 32 bits of a draw."""
    return (bits & 0xFFFFFFFF) * 2.0**-32


@inlined
def below(bits: int, count: int) -> int:
    """An integer in [0, count) from the low 32 bits of a draw."""
    return ((bits & 0xFFFFFFFF) * count) >> 32
