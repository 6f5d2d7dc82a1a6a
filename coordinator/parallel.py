"""The one way to spread work: over this machine's cores, or a Dask cluster.

Whoever starts the work says where it runs, with `running_on`. The work itself only calls `spread`.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from numbers import Integral
from typing import Protocol, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from coordinator.errors import InputError, WorkersLost
from coordinator.progress import quietly

T = TypeVar("T")


class _Workers(Protocol):
    def run(self, tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
        """The results in order. Tasks are taken only as workers need them."""


@dataclass(frozen=True)
class _Cores:
    count: int

    def run(self, tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(self.count, return_as="generator", batch_size=1, max_nbytes=None)
            return _unless_killed(parallel(delayed(task)() for task in tasks))


_HERE = _Cores(1)
_chosen: ContextVar[_Workers | None] = ContextVar("workers", default=None)


@contextmanager
def running_on(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Work within runs in so many processes (-1: all cores), or on the cluster at that address."""
    if not isinstance(workers, Integral | None) or workers == 0:
        raise InputError(
            f"{workers!r} is no number of workers; give 1 or more, or -1 for all cores"
        )
    if workers and scheduler:
        raise InputError("a Dask cluster has its own workers; leave out --workers")
    with ExitStack() as stack:
        chosen = _Cores(effective_n_jobs(workers)) if workers else _chosen.get()
        if scheduler:
            from coordinator.cluster import Cluster

            chosen = stack.enter_context(Cluster(scheduler))
        stack.callback(_chosen.reset, _chosen.set(chosen))
        yield


def spread(
    jobs: Iterable[Callable[[], T]], is_worth_it: bool, together: int = 1, most: int = sys.maxsize
) -> Iterator[T]:
    """Each job's result, in order, and the same wherever it ran. Jobs must pickle.

    Where the caller has not chosen, they use all cores if that `is_worth_it`: processes take a
    second to start. Memory may allow only `most`. Short jobs travel some `together`.
    On a worker, a job is quiet, and does alone what it would have spread.
    """
    workers, remaining = _workers(most * is_worth_it), iter(jobs)
    if workers == _HERE:
        return _here(remaining)
    batches = iter(lambda: list(islice(remaining, together)), [])
    return chain.from_iterable(workers.run(partial(_on_a_worker, each) for each in batches))


@contextmanager
def warming_up(job: Callable[[], object], is_worth_it: bool) -> Iterator[None]:
    """This machine's workers start, and load the code of `job`, during the work within."""
    workers = _workers(sys.maxsize * is_worth_it)
    starting = spread([job] * workers.count, is_worth_it) if isinstance(workers, _Cores) else ()
    try:
        yield
    finally:
        list(starting)


def threads() -> int:
    """For work that shares this process's memory, and so cannot be spread."""
    chosen = _chosen.get()
    return chosen.count if isinstance(chosen, _Cores) else effective_n_jobs(-1)


def _workers(most: int) -> _Workers:
    return _chosen.get() or _Cores(max(min(effective_n_jobs(-1), most), 1))


def _here(jobs: Iterator[Callable[[], T]]) -> Iterator[T]:
    with threadpool_limits(1):
        yield from (job() for job in jobs)


def _on_a_worker(jobs: list[Callable[[], T]]) -> list[T]:
    _settle_in(len(sys.modules))
    with running_on(1), quietly():
        return [job() for job in jobs]


@cache
def _settle_in(modules_loaded: int) -> None:
    """Again whenever more is loaded, as that may bring another BLAS."""
    # BLAS rounds differently with more threads, and they fight other workers for the cores.
    # The limit is never lifted, as a Dask worker runs several jobs at once.
    threadpool_limits(1)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse: see mallopt(3).
    # Else a fifth of a leaf's time goes to fetching the same pages from the system.
    bytes(2**24)


def _unless_killed(results: Iterator[T]) -> Iterator[T]:
    try:
        yield from results
    except BrokenExecutor:
        raise WorkersLost(
            "a worker process was killed, perhaps for lack of memory; try --workers 1"
        ) from None
