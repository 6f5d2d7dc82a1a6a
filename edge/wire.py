"""The numbers that experts and messages are made of: zigzag varints and little-endian arrays."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MAX_INT_BITS = 70


def pack_ints(values: "Iterable[int]") -> bytes:
    out = bytearray()
    for value in values:
        rest = value * 2 if value >= 0 else -value * 2 - 1
        while rest > 127:
            out.append(rest & 127 | 128)
            rest >>= 7
        out.append(rest)
    return bytes(out)


def pack_bytes(data: bytes) -> bytes:
    if not data:
        return b"\0"
    size = len(data)
    return (bytes((2 * size,)) if size < 64 else pack_ints((size,))) + data


class Reader:
    """Reads fields in order. Running off the end is a ValueError."""

    def __init__(self, data: bytes, start: int = 0) -> None:
        self._data = data
        self.at = start

    def more(self) -> bool:
        return self.at < len(self._data)

    def take(self, size: int) -> bytes:
        end = self.at + size
        if size < 0 or end > len(self._data):
            raise ValueError("cut short")
        chunk = self._data[self.at : end]
        self.at = end
        return chunk

    def integer(self) -> int:
        data, at = self._data, self.at
        value = shift = 0
        while at < len(data) and shift < _MAX_INT_BITS:
            byte = data[at]
            at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                self.at = at
                return -(value >> 1) - 1 if value & 1 else value >> 1
            shift += 7
        raise ValueError("cut short")

    def integers(self, count: int) -> list[int]:
        return [self.integer() for _ in range(count)]

    def sized(self) -> bytes:
        return self.take(self.integer())

    def floats(self, count: int) -> tuple[float, ...]:
        return struct.unpack("<%df" % count, self.take(4 * count))

    def shorts(self, count: int) -> tuple[int, ...]:
        return struct.unpack("<%dH" % count, self.take(2 * count))
