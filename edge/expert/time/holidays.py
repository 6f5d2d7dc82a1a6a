"""Holidays, and the days around them."""

from edge.expert.time import ONE, Day
from edge.wire import Reader

# Kinds of day. Those before FIRST_LISTED follow from a neighbouring holiday.
ORDINARY, BEFORE, AFTER, BRIDGE, LONG_WEEKEND, FIRST_LISTED = 0, 1, 2, 3, 4, 5
HOLIDAY = 128  # in a kind's first byte, beside the days that it lasts
KIND_BYTES = 4
_THURSDAY = 3  # 1970 began on one


class Holidays:
    """A calendar of special days, and what each kind of day does to the usual week.

    A kind has its length, its share of the rest day, its shift / 4 + 128, and its doubt / 2.
    `listed` holds pairs: the days since the entry before, and a kind.
    """

    needs_date = True

    def __init__(self, reader: Reader, rows: int) -> None:
        self.first_day, self.rest_day = reader.integers(2)
        self.kinds, self.listed = reader.sized(), reader.sized()
        kinds = len(self.kinds) // KIND_BYTES
        if kinds < FIRST_LISTED or len(self.listed) % 2 or not 0 <= self.rest_day < 7:
            raise ValueError("damaged")
        for at in range(1, len(self.listed), 2):
            if self.listed[at] >= kinds:
                raise ValueError("damaged")

    def kind_of(self, day: int) -> int:
        """Return the kind of a local day since 1970: a listed one, or one that neighbours imply."""
        listed, start, kind, before, after = self.listed, self.first_day, ORDINARY, False, False
        for at in range(0, len(listed), 2):
            start += listed[at]
            if start > day + 2:
                break
            flags = self.kinds[KIND_BYTES * listed[at + 1]]
            if not flags & HOLIDAY:
                kind = listed[at + 1] if start <= day < start + flags else kind
            elif start == day:
                return listed[at + 1]
            elif abs(start - day) == 1 or (
                abs(start - day) == 2 and self._is_weekend(start + day >> 1)
            ):
                if self._is_weekend(day):
                    kind = kind or LONG_WEEKEND * (not self._is_weekend(start))
                elif abs(start - day) == 1 and not self._is_weekend(start):
                    before, after = before or start > day, after or start < day
        if kind or not (before or after):
            return kind
        if (before and after) or self._is_weekend(day - 1 if before else day + 1):
            return BRIDGE
        return BEFORE if before else AFTER

    def add_to(self, found: Day, row: int, day: int) -> None:
        """Add the shift and doubt of this day's kind to `found`, and set its share of rest."""
        at = KIND_BYTES * self.kind_of(day)
        _, rest, shift, doubt = self.kinds[at : at + KIND_BYTES]
        found.rest, found.rest_day = rest * ONE // 255, self.rest_day
        found.shift += 4 * (shift - 128)
        found.doubt += (2 * doubt) ** 2

    def _is_weekend(self, day: int) -> bool:
        return (self.rest_day - day - _THURSDAY) % 7 < 2
