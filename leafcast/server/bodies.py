"""Large answers, which are made once and sent to all who ask."""

import hashlib
from collections.abc import AsyncIterator, Callable
from threading import Lock
from typing import Generic, TypeVar

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from coordinator.fleet.service.watch import Snapshot

T = TypeVar("T")
_PIECE_BYTES = 65536


class Body:
    """It goes out in pieces, so that a slow client holds no copy of it."""

    def __init__(self, content: bytes, media_type: str) -> None:
        self._content, self._media_type = content, media_type
        self._tag = f'W/"{hashlib.sha256(content).hexdigest()[:24]}"'

    def answer(self, request: Request) -> Response:
        """304, if the client has it already."""
        headers = {"ETag": self._tag}
        if self._tag in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        headers["Content-Length"] = str(len(self._content))
        return StreamingResponse(self._pieces(), 200, headers, self._media_type)

    async def _pieces(self) -> AsyncIterator[bytes]:
        for at in range(0, len(self._content), _PIECE_BYTES):
            yield self._content[at : at + _PIECE_BYTES]


class PerSnapshot(Generic[T]):
    """What `make` gives, made once for each snapshot however many threads ask."""

    def __init__(self, make: Callable[[Snapshot], T]) -> None:
        self._make, self._lock = make, Lock()
        self._last: tuple[Snapshot, T] | None = None

    def __call__(self, snapshot: Snapshot) -> T:
        with self._lock:
            if not self._last or self._last[0] is not snapshot:
                self._last = snapshot, self._make(snapshot)
            return self._last[1]
