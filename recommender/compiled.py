"""How inner loops are compiled, and the random numbers that they draw."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

_OWN_IMPORT = re.compile(rb"^from ((?:recommender|analysis|testbed)\.[\w.]+) import", re.MULTILINE)


@cache
def source_digest(module: str) -> str:
    """Changes with the source of a loaded module, and of qosrec's modules that it imports from."""
    digest, modules = hashlib.sha256(), [module]
    for name in modules:
        source, imported = _read(name)
        digest.update(source)
        modules.extend(other for other in imported if other not in modules)
    return digest.hexdigest()[:12]


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    return hashlib.sha256(source).digest(), [name.decode() for name in _OWN_IMPORT.findall(source)]


def _compiler(**options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        # numba files compiled code under this name, and by itself would not notice a change in
        # another file whose functions are compiled into this one.
        function.__qualname__ += f"_{source_digest(function.__module__)}"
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
