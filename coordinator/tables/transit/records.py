"""What a file of journeys says, whether it has fare records, taps or a table by the hour."""

from dataclasses import dataclass, replace

from coordinator.arrays import Bools, Floats, Ints
from coordinator.tables.sheet import Sheet


@dataclass(frozen=True)
class Records:
    """Holds the rows of a file of journeys, as arrays.

    Stations are numbers, or below 0 the directory's MISSING, UNKNOWN or UNSERVED.
    """

    sheet: Sheet  # with no card ids
    origin: Ints
    destination: Ints
    day: Ints
    entry: Floats  # minutes from that day's midnight
    minutes: Floats  # NaN without an exit
    count: Floats  # the riders that a row stands for
    span: float = 0  # the minutes from `entry` over which they enter, in a table by the hour
    has_exits: bool = True

    def without(self, rows: Bools, cause: str) -> "Records":
        """Leave the marked rows out, with a note that gives the cause."""
        if not rows.any():
            return self
        arrays = ("origin", "destination", "day", "entry", "minutes", "count")
        kept = {name: getattr(self, name)[~rows] for name in arrays}
        return replace(self, sheet=self.sheet.without(rows, cause), **kept)
