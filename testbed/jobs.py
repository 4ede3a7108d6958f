"""Runs independent jobs on local cores or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], workers: int
) -> Iterator[Result]:
    """In the jobs' order. Few wait at a time, so that Ctrl+C ends a long run soon."""
    under_way: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for job in jobs:
            under_way.append(pool.submit(work, job))
            if len(under_way) > workers:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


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
