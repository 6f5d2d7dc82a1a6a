"""What a day does to the usual week. Each part is a section of the expert, and adds its share.

Shifts are integers, so that board and host agree to the last bit. For quantities that vary in
proportion to their size, a shift of ONE doubles the value; for others, it adds the level's `span`.
"""

from edge.units import SIGMAS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.wire import Reader

ONE = 256
_MOST_SHIFT = 15 * ONE
PRESENT_DAYS = 4  # after the last count: the day meant where none is given


class Day:
    """The sum of the parts, for one place and one day."""

    def __init__(self) -> None:
        self.shift = 0
        self.rest = 0  # of ONE: how far the day takes the shape of the weekly day of rest
        self.rest_day = 6
        self.doubt = 0.0  # a variance of the shift, beyond that of the days after the last count
        self.widening = 1.0


class Timing:
    """Adds up the parts of time: the level, and the year and holidays where there are any.

    A part has `add_to(found, row, day)`. Row 0 is for places with no count; the sites follow.
    """

    def __init__(self, reader: "Reader", rows: int) -> None:
        self._rows = rows
        self._parts: list[Any] = []
        self.year: Any = None
        self.holidays: Any = None
        self.add_part("Level", reader)
        self.level = self._parts[0]
        self.present: int = self.level.last_day + PRESENT_DAYS
        self._last: tuple[int, int | None, Day] | None = None

    def add_part(self, name: str, reader: "Reader") -> None:
        """Read a section with the class of this name, from the module of that name."""
        module = __import__("edge.expert.time." + name.lower(), None, None, ("",))
        self._parts.append(getattr(module, name)(reader, self._rows))
        setattr(self, name.lower(), self._parts[-1])

    def day(self, row: int, day: int | None) -> Day:
        """Return what all parts make of a row's local day since 1970. None is an ordinary day."""
        last = self._last
        if last and last[0] == row and last[1] == day:
            return last[2]
        found = Day()
        for part in self._parts:
            if day is not None or not part.needs_date:
                part.add_to(found, row, self.present if day is None else day)
        found.shift = max(-_MOST_SHIFT, min(found.shift, _MOST_SHIFT))
        self._last = row, day, found
        return found

    def shifted(self, value: "Any", shift: "Any") -> "Any":
        """Return a value of the usual week after a day's shift. It takes the host's arrays too."""
        span = self.level.span
        return value + (shift * span >> 8) if span else scaled(value, shift)

    def doubts(self, mean: "Any", variance: "Any", unit: float) -> "tuple[Any, Any]":
        """Return how far a shift's variance reaches below and above the mean, for 90%.

        It takes the host's arrays too.
        """
        reach = variance**0.5 * (SIGMAS / ONE)
        if self.level.span:
            return (reach * self.level.span * unit,) * 2
        factor = 2.0**reach
        return mean - mean / factor, mean * factor - mean


def scaled(value: "Any", shift: "Any") -> "Any":
    """Return value * 2**(shift / ONE) in integers, right to 0.02%."""
    part = shift & ONE - 1
    factor = 65536 + (part * (45600 + (part * (14816 + 20 * part) >> 8)) >> 8)
    return value * factor >> 16 - (shift >> 8)
