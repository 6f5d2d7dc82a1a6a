"""Compares two listings entry by entry, as the heap may have no room for either in one piece."""

from edge.protocol.updates import entries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from edge.parts import Storage
    from edge.protocol.updates import File

_END = ("~", None)  # sorts after every path
_BLOCK_BYTES = 256


class Listing:
    """Iterates over a stored listing's paths and files. A missing one is empty.

    It holds no file open, since a comparison may be left half done.
    """

    def __init__(self, storage: "Storage", name: str) -> None:
        self._storage, self._name = storage, name
        self._at, self._rest = 0, b""

    def __iter__(self) -> "Iterator[tuple[str, File | None]]":
        yield from entries(self._read)
        yield _END

    def _read(self, size: int) -> bytes:
        if len(self._rest) < size:
            self._rest += self._storage.read(self._name, self._at, _BLOCK_BYTES) or b""
            self._at += _BLOCK_BYTES
        data, self._rest = self._rest[:size], self._rest[size:]
        return data


def compared(before: Listing, after: Listing) -> "Iterator[tuple[str, File | None, File | None]]":
    """Yield each path of either listing, with its old file and its new, or None for no file."""
    olds, news = iter(before), iter(after)
    old, new = next(olds), next(news)
    while (path := min(old[0], new[0])) != _END[0]:
        yield path, old[1] if old[0] == path else None, new[1] if new[0] == path else None
        if old[0] == path:
            old = next(olds)
        if new[0] == path:
            new = next(news)
