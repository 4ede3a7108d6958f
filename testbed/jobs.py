"""Runs independent jobs on local cores or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

from testbed.errors import StudyError, require_extra

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10


def run_jobs(
    work: Callable[[Any, Job], Result],
    shared: Any,
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Job, Result]]:
    """Yield (job, work(shared, job)) as each job ends, in no fixed order.

    `shared` travels to the workers as data, so a cluster needs qosrec but no common disk.
    """
    if scheduler:
        yield from _run_on_cluster(work, shared, jobs, scheduler)
    elif jobs:
        import joblib

        processes = min(workers or joblib.cpu_count(), len(jobs))
        pool = joblib.Parallel(processes, return_as="generator_unordered", mmap_mode="c")
        yield from pool(joblib.delayed(_labelled)(work, shared, job) for job in jobs)


def can_fork() -> bool:
    """On macOS, a fork can crash in the system's own libraries."""
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def in_order(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int, *, forked: bool = False
) -> Iterator[Result]:
    """In threads, or in forks: those start at once and share this process's memory too, but never
    wait for the interpreter's lock. A fork must run only numpy and kernels, since other libraries'
    threads do not survive in it. Few jobs wait at a time, so that Ctrl+C ends a long run soon."""
    pool: Executor = ThreadPoolExecutor(workers)
    if forked:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (work,))
        work = _inherited_work
    under_way: deque[Future[Result]] = deque()
    with pool:
        for job in jobs:
            under_way.append(pool.submit(work, job))
            if len(under_way) > workers:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


def end_with_parent(first: Callable[[], None] = lambda: None) -> None:
    """Even if the parent is killed, this process does not outlive it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            first()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


_WORK: list[Callable[[Any], Any]] = []


def _inherit(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end_with_parent()
    _WORK.append(work)


def _inherited_work(job: Any) -> Any:
    return _WORK[0](job)


def _labelled(work: Callable[[Any, Job], Result], shared: Any, job: Job) -> tuple[Job, Result]:
    return job, work(shared, job)


def _run_on_cluster(
    work: Callable[[Any, Job], Result], shared: Any, jobs: Sequence[Job], scheduler: str
) -> Iterator[tuple[Job, Result]]:
    require_extra("dask", "distributed", "Running on a cluster")
    from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StudyError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        [sent] = client.scatter([shared], hash=False)
        futures = [client.submit(_labelled, work, sent, job, pure=False) for job in jobs]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
