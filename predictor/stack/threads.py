"""Spreads work over the cores that NumPy has been allowed to use."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def in_threads(jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Results in order. Each job runs on one core, so they do not depend on the number of cores."""
    if len(jobs) < 2:
        yield from map(operator.call, jobs)
        return
    blas = ThreadpoolController().select(user_api="blas")
    threads = max((library["num_threads"] for library in blas.info()), default=None)
    with blas.limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(operator.call, jobs)
