"""How inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(**options: Any) -> Any:
    """Compile a loop that threads can run side by side, and keep it on disk if there is a place."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop = njit(nogil=True, **options)(function)
        with suppress(RuntimeError):
            loop.enable_caching()
        return loop

    return decorate
