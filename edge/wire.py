"""The numbers that experts and messages are made of: zigzag varints and little-endian arrays."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MAX_INT_BITS = 70


def pack_ints(values: "Iterable[int]") -> bytes:
    """Return integers as zigzag varints, in which -64 to 63 take one byte."""
    out = bytearray()
    for value in values:
        rest = value * 2 if value >= 0 else -value * 2 - 1
        while rest > 127:
            out.append(rest & 127 | 128)
            rest >>= 7
        out.append(rest)
    return bytes(out)


def pack_bytes(data: bytes) -> bytes:
    """Return the data after its length, as `Reader.sized` reads it."""
    if not data:
        return b"\0"
    size = len(data)
    return (bytes((2 * size,)) if size < 64 else pack_ints((size,))) + data


class Reader:
    """Reads fields in order. Running off the end is a ValueError."""

    def __init__(self, data: bytes, start: int = 0) -> None:
        self._data = data
        self._size = len(data)
        self.at = start

    def more(self) -> bool:
        """Return whether any bytes are left."""
        return self.at < self._size

    def take(self, size: int) -> bytes:
        """Read the next `size` bytes as they are."""
        end = self.at + size
        if size < 0 or end > self._size:
            raise ValueError("cut short")
        chunk = self._data[self.at : end]
        self.at = end
        return chunk

    def integer(self) -> int:
        """Read one zigzag varint."""
        at = self.at
        if at < self._size and (byte := self._data[at]) < 128:
            self.at = at + 1
            return byte >> 1 ^ -(byte & 1)
        return self.integers(1)[0]

    def integers(self, count: int) -> list[int]:
        """Read so many zigzag varints."""
        data, at, values = self._data, self.at, []
        try:
            while count > 0:
                value = shift = 0
                while (byte := data[at]) > 127:
                    value |= byte - 128 << shift
                    at += 1
                    shift += 7
                    if shift == _MAX_INT_BITS:
                        raise IndexError
                value |= byte << shift
                values.append(value >> 1 ^ -(value & 1))
                at += 1
                count -= 1
        except IndexError:
            raise ValueError("cut short")
        self.at = at
        return values

    def sized(self) -> bytes:
        """Read a length, and then so many bytes."""
        return self.take(self.integer())

    def floats(self, count: int) -> tuple[float, ...]:
        """Read so many floats of 32 bits."""
        return struct.unpack("<%df" % count, self.take(4 * count))

    def shorts(self, count: int) -> tuple[int, ...]:
        """Read so many unsigned integers of 16 bits."""
        return struct.unpack("<%dH" % count, self.take(2 * count))

    def keys(self, count: int) -> dict[int, int]:
        """Read so many keys of 32 bits, and return the index of each by its key."""
        return dict(zip(struct.unpack("<%dI" % count, self.take(4 * count)), range(count)))
