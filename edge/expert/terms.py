"""What a street, or two covariates together, add to the first field."""

import struct
from binascii import crc32

from edge.expert.covariates import FRACTION_BITS, ONE
from edge.wire import Reader

TERM_BYTES = 4
WIDENING_BITS = 5
FIRST_STREET = 1 << 16  # lower keys name two table entries, a byte each
MOST_ENTRIES = 256
_STREET_KEYS = (1 << 24) - FIRST_STREET


def street_key(name: "str | None") -> int:
    """Return a street's 24-bit key, or 0 for no name. Only ASCII loses its case, as on a board."""
    plain = name.encode().strip().lower() if isinstance(name, str) else b""
    return FIRST_STREET + crc32(plain) % _STREET_KEYS if plain else 0


class Terms:
    """A weight for each known street, and for pairs of covariates' entries, by their keys."""

    street_key = staticmethod(street_key)

    def __init__(self, reader: Reader, starts: list[int]) -> None:
        """Read the section. `starts` has each covariate's first entry, through all their tables."""
        self.widening = reader.take(1)[0]  # of the interval, on a street that has no term
        self.shift, count = reader.integers(2)
        if not 0 <= self.shift < 24:
            raise ValueError("damaged")
        self.weights: dict[int, int] = {}
        for _ in range(count):
            low, high, weight = struct.unpack("<HBb", reader.take(TERM_BYTES))
            self.weights[high << 16 | low] = weight
        self.starts = starts
        self._entries = [0] * len(starts)

    def widened(self, width: int, levels: list[int]) -> int:
        """Return the interval's width, widened unless the query's street has a term."""
        is_known = len(levels) > len(self.starts) and levels[-1] in self.weights
        return width if is_known else width * self.widening >> WIDENING_BITS

    def total(self, levels: list[int]) -> int:
        """Return the sum of the terms that apply to `levels`, which may end in a street's key."""
        weights, entries = self.weights, self._entries
        count = len(entries)
        total = weights.get(levels[count], 0) if len(levels) > count and levels[count] else 0
        for i in range(count):
            entry = entries[i] = self.starts[i] + (levels[i] + ONE // 2 >> FRACTION_BITS)
            for j in range(i if entry < MOST_ENTRIES else 0):
                total += weights.get(entries[j] << 8 | entry, 0)
        return total << self.shift
