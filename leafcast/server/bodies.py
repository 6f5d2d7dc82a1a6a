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
    """The content of a response, sent in pieces so that a slow client holds no copy of it."""

    def __init__(self, content: bytes, media_type: str) -> None:
        self._content, self._media_type = content, media_type
        self._tag = f'W/"{hashlib.sha256(content).hexdigest()[:24]}"'

    def answer(self, request: Request) -> Response:
        """Returns a response with the content, or 304 if the client has it already."""
        headers = {"ETag": self._tag}
        if self._tag in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        headers["Content-Length"] = str(len(self._content))
        return StreamingResponse(self._pieces(), 200, headers, self._media_type)

    async def _pieces(self) -> AsyncIterator[bytes]:
        for at in range(0, len(self._content), _PIECE_BYTES):
            yield self._content[at : at + _PIECE_BYTES]


class PerSnapshot(Generic[T]):
    """Caches what `make` gives, so that it runs once for a snapshot however many threads ask."""

    def __init__(self, make: Callable[[Snapshot], T]) -> None:
        self._make, self._lock = make, Lock()
        self._last: tuple[Snapshot, T] | None = None

    def __call__(self, snapshot: Snapshot) -> T:
        """Returns the value for this snapshot, and makes it first if the snapshot is new."""
        with self._lock:
            if not self._last or self._last[0] is not snapshot:
                self._last = snapshot, self._make(snapshot)
            return self._last[1]
