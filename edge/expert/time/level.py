"""How far the city and each site stand from their normal, and how that fades."""

from array import array

from edge.expert.time import ONE, Day, scaled
from edge.wire import Reader

DOUBT_DAYS = (7, 30, 90, 365, 3650, 36500)


class Level:
    """The part of time that follows recent counts.

    Each row has a slow shift, a fast one, and the days from its last count to `last_day`.
    """

    needs_date = False

    def __init__(self, reader: Reader, rows: int) -> None:
        self.last_day, self.span, self.slow_days, self.fast_days = reader.integers(4)
        self.doubts = reader.integers(len(DOUBT_DAYS))  # standard deviations of the shift
        self.rows = array("h", reader.take(6 * rows))
        if min(self.slow_days, self.fast_days) < 1:
            raise ValueError("damaged")

    def add_to(self, found: Day, row: int, day: int) -> None:
        """Add the row's shifts to `found`, faded by this day, with a doubt that grows with age."""
        slow, fast, age = self.rows[3 * row], self.rows[3 * row + 1], self.rows[3 * row + 2]
        away = abs(day - self.last_day)
        found.shift += _faded(slow, away, self.slow_days) + _faded(fast, away, self.fast_days)
        away, doubts, i = min(abs(day - self.last_day + age), DOUBT_DAYS[-1]), self.doubts, 1
        while away > DOUBT_DAYS[i]:
            i += 1
        part = max(away - DOUBT_DAYS[i - 1], 0) / (DOUBT_DAYS[i] - DOUBT_DAYS[i - 1])
        found.doubt += (1 - part) * doubts[i - 1] ** 2 + part * doubts[i] ** 2


def _faded(shift: int, days: int, half_life: int) -> int:
    size: int = scaled(abs(shift), -min(days * ONE // half_life, 16 * ONE))
    return size if shift > 0 else -size
