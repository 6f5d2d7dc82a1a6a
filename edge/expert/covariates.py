"""Turns a road class or a number into a level: a place in an expert's tables."""

from binascii import crc32

from edge.wire import Reader

FRACTION_BITS = 14
ONE = 1 << 14
FRACTION = (1 << 14) - 1
WIDTH_BITS = 8
NUMERIC, OPTIONAL = 1, 2  # the bits of a covariate's kind
_REMEMBERED_CLASSES = 16
_YES, _NO = "yes Yes True true TRUE 1", "no No False false FALSE 0"
_YES_OR_NO_CLASSES = 4  # at most: also empty, and one more word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def name_key(name: str) -> int:
    """Return the 30-bit hash that an expert stores in place of a class's or a site's name."""
    return crc32(name.encode()) & 0x3FFFFFFF


def look_up(table: "Sequence[int]", level: int) -> int:
    """Return the table's value at a level, interpolating if that lies between two entries."""
    index, fraction = level >> FRACTION_BITS, level & FRACTION
    if not fraction:
        return table[index]
    return table[index] + ((table[index + 1] - table[index]) * fraction >> FRACTION_BITS)


class Covariate:
    """One property of a road, such as its class or its lanes, as an expert knows it.

    Its tables have an entry for each class or knot, then one for no number or a new class.
    """

    def __init__(self, reader: Reader) -> None:
        kind, self.count = reader.integers(2)
        numeric, self.is_optional = kind & NUMERIC, bool(kind & OPTIONAL)
        self.knots = reader.floats(self.count) if numeric else ()
        self.classes = {} if numeric else reader.keys(self.count)
        self.widths = reader.shorts(self.count + 1)
        self._entries: dict[int, int] | None = None
        self._levels: dict[object, int] = {}

    def level(self, value: "str | float | None") -> int:
        """Return the place of a class or number in the tables, in 16,384ths of an entry."""
        knots = self.knots
        if not knots:
            level = self._levels.get(value)
            if level is None:
                name = "" if value is None or value != value else str(value).strip()
                level = self.entries().get(name_key(name), self.count) << FRACTION_BITS
                if len(self._levels) < _REMEMBERED_CLASSES and isinstance(value, str):
                    self._levels[value] = level
            return level
        if value is None or value == "" or value != value:
            return self.count << FRACTION_BITS
        number = max(float(value), knots[0])
        for i in range(self.count - 1):
            if number < knots[i + 1]:
                share = (number - knots[i]) / (knots[i + 1] - knots[i])
                return (i << FRACTION_BITS) + int(share * ONE)
        return (self.count - 1) << FRACTION_BITS

    def entries(self) -> dict[int, int]:
        """Return each class's entry by its key, with every usual spelling of yes and no."""
        if self._entries is None:
            self._entries = classes = self.classes
            for words in (_YES, _NO) if 0 < len(classes) <= _YES_OR_NO_CLASSES else ():
                keys = [name_key(word) for word in words.split()]
                if known := [classes[key] for key in keys if key in classes]:
                    spellings = {key: min(known) for key in keys}
                    spellings.update(self._entries)
                    self._entries = spellings
        return self._entries
