"""A Dask cluster as the workers of `parallel`."""

import asyncio
import hashlib
import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from coordinator.errors import InputError, WorkersLost
from coordinator.extras import require
from coordinator.progress import log

T = TypeVar("T")

_PATIENCE_SECONDS = 10
_TASKS_A_THREAD = 2
_CLIENT_LOG = logging.getLogger("distributed.client")
_PACKAGES = ("coordinator", "edge", "sim")


class Cluster:
    """A connection to a Dask scheduler, which runs tasks on its workers.

    Tasks carry their own data, so Dask can give those of a lost worker to another.
    """

    def __init__(self, address: str) -> None:
        require("dask")
        import distributed

        self._dask: Any = distributed
        self._address, self._has_told_of_waiting = address, False
        try:
            with ThreadPoolExecutor(1) as thread:  # the caller's may have an event loop already
                thread.submit(asyncio.run, self._greet()).result()
            self._client = self._dask.Client(
                address, timeout=_PATIENCE_SECONDS, set_as_default=False
            )
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {address}; check the address") from None

    async def _greet(self) -> None:
        """Checks that a scheduler answers, as Dask's client would wait for ever on any other."""
        security = self._dask.Security().get_connection_args("client")
        async with (
            asyncio.timeout(_PATIENCE_SECONDS),
            self._dask.rpc(self._address, connection_args=security) as other,
        ):
            if (await other.identity())["type"] != "Scheduler":
                raise ConnectionError

    def __enter__(self) -> Self:
        _CLIENT_LOG.addFilter(self._is_news)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        _CLIENT_LOG.removeFilter(self._is_news)

    def _is_news(self, record: logging.LogRecord) -> bool:
        """Dask logs tracebacks for a lost scheduler, which `run` tells of in a line."""
        return self._client.status == "running"

    def run(self, tasks: Iterator[Callable[[], T]]) -> Iterator[T]:
        """Runs the tasks, and yields their results in order. Raises WorkersLost if Dask fails."""
        for outcome in self._outcomes(tasks):
            if isinstance(outcome, Exception):
                raise outcome
            yield outcome

    def _outcomes(self, tasks: Iterator[Callable[[], T]]) -> Iterator[T | Exception]:
        """A task's own OSError is passed on as a value, so as not to be taken for the cluster's."""
        sent: deque[Any] = deque()
        try:
            for task in tasks:
                sent.append(self._submit(task))
                while len(running := [each for each in sent if not each.done()]) >= self._room():
                    self._wait_for_any(running)
                while sent and sent[0].done():
                    yield self._result(sent.popleft())
            while sent:
                yield self._result(sent.popleft())
        except self._dask.KilledWorker:
            raise WorkersLost(
                "one job killed several of the cluster's workers; give them more memory"
            ) from None
        except (CancelledError, OSError, self._dask.client.ClosedClientError):
            raise WorkersLost(
                f"lost the Dask scheduler at {self._address}; start it, and run this again"
            ) from None

    def _submit(self, task: Callable[[], object]) -> Any:
        # Defined here, it travels whole, and so runs where there is no Leafcast.
        def if_alike(digest: str, work: bytes) -> list[object]:
            try:
                from coordinator.cluster import source_digest
            except ImportError:
                return []
            try:
                return [pickle.loads(work)()] if source_digest() == digest else []
            except OSError as error:
                return [error]

        work = partial(if_alike, source_digest(), self._dask.protocol.pickle.dumps(task))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(work, pure=False)

    def _room(self) -> int:
        return _TASKS_A_THREAD * max(sum(self._client.nthreads().values()), 1)

    def _wait_for_any(self, futures: list[Any]) -> None:
        if not (self._has_told_of_waiting or self._client.nthreads()):
            log.warning(f"the cluster at {self._address} has no workers; waiting for one to join")
            self._has_told_of_waiting = True
        with suppress(TimeoutError), self._client.as_current():
            self._dask.wait(futures, _PATIENCE_SECONDS, "FIRST_COMPLETED")

    def _result(self, future: Any) -> Any:
        while not future.done():
            self._wait_for_any([future])
        if not (found := future.result()):
            raise WorkersLost(
                "a worker of the cluster has another Leafcast, or none; install this one on each"
            )
        return found[0]


@cache
def source_digest() -> str:
    """Returns a hash of the source code, by which a worker shows that it runs the same.

    Other code could give other results under the same version number.
    """
    root = Path(__file__).parent.parent
    files = (file for name in _PACKAGES for file in (root / name).rglob("*.py"))
    texts = sorted(file.read_text("utf-8") for file in files)
    return hashlib.sha256("".join(texts).encode()).hexdigest()
