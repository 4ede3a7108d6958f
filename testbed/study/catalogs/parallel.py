"""Works on several videos at once, under one measure of progress."""

import gc
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeVar

Progress = Callable[[int, int], None]
Share = Callable[[float], None]
Item = TypeVar("Item")

# Codecs run threads of their own, and each large video in flight takes much memory.
VIDEOS_AT_ONCE = min(os.cpu_count() or 1, 4)
_STEPS = 1000
_COLLECT_EVERY = 8


def for_each(
    sizes: Mapping[Item, float],
    work: Callable[[Item, Share], None],
    progress: Progress,
    workers: int = VIDEOS_AT_ONCE,
) -> None:
    """`work` reports its share done, and is stopped there once another fails or Ctrl+C comes."""
    stopping, counting = threading.Event(), threading.Lock()
    done, total = 0.0, sum(sizes.values()) or 1

    def run(item: Item) -> None:
        reached = 0.0

        def report(share: float) -> None:
            nonlocal done, reached
            if stopping.is_set():
                raise CancelledError
            if share >= min(reached + 0.01, 1):
                with counting:
                    done += (min(share, 1) - reached) * sizes[item]
                    reached = min(share, 1)
                    progress(round(_STEPS * done / total), _STEPS)

        report(0)
        work(item, report)
        report(1)

    # PyAV's frames and filters lie in reference cycles, and own threads and much memory. One that
    # was left for a server's forked worker to collect would wait for those threads for ever.
    with ThreadPoolExecutor(workers) as pool:
        try:
            finished = as_completed([pool.submit(run, item) for item in sizes])
            for left, job in zip(reversed(range(len(sizes))), finished, strict=True):
                job.result()
                if left % _COLLECT_EVERY == 0:
                    gc.collect()
        finally:
            stopping.set()
