"""Bounds the work that requests cause at once, and so their memory."""

import asyncio
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

LATER = {"Retry-After": "5"}


class Turns:
    """Lets `at_once` requests work at a time, while others wait up to `patience_seconds`.

    A waiting request holds no thread, as the allocator keeps a heap for each thread that has
    worked.
    """

    def __init__(self, at_once: int, patience_seconds: float) -> None:
        self._free, self._patience_seconds = asyncio.Semaphore(at_once), patience_seconds

    async def take(self, work: Callable[[], Response]) -> Response:
        """Runs `work` in a thread when its turn comes, or raises a 429 if none comes in time."""
        try:
            async with asyncio.timeout(self._patience_seconds):
                await self._free.acquire()
        except TimeoutError:
            raise HTTPException(429, "too many requests at once; try again", LATER) from None
        try:
            return await run_in_threadpool(work)
        finally:
            self._free.release()
