"""Spreads work over the cores that NumPy has been allowed to use."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. Each item runs on one core, so results do not depend on the number of cores."""
    blas = ThreadpoolController().select(user_api="blas")
    threads = max((library["num_threads"] for library in blas.info()), default=None)
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items)
