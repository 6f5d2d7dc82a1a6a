"""An expert's sections, and what they say of a place whose weights are known."""

import struct
from binascii import crc32

from edge.expert.interval import SPREAD_KNOTS, Interval
from edge.units import DAY_MINUTES
from edge.wire import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.expert.square import Square
    from edge.expert.time import Timing
    from edge.expert.week import Week

MAGIC = b"LX"
VERSION = 2
NON_NEGATIVE, EXACT = 1, 4
# The tags of sections. One that is unknown may be skipped if it is OPTIONAL or more.
CELL, COVARIATES, FIELDS, INTERVAL, WEEK, LEVEL, YEAR, HOLIDAYS = 1, 2, 3, 4, 5, 6, 7, 8
TERMS, SQUARE = 9, 10
OPTIONAL = 128


class UnknownVersion(ValueError):
    """Intact bytes in a format that this code does not know."""


class Forecast:
    """All of an expert that a node's wake needs. It passes over the sections on space.

    Those of version 1 have no sizes, so only an `Expert` can read that.
    """

    def __init__(self, blob: bytes) -> None:
        blob = bytes(blob)
        if len(blob) < 8 or blob[:2] != MAGIC:
            raise ValueError("not an expert")
        if crc32(memoryview(blob)[:-4]) != struct.unpack("<I", blob[-4:])[0]:
            raise ValueError("expert is damaged or cut short")
        if not 1 <= blob[2] <= VERSION:
            raise UnknownVersion("expert has version %d; this code reads %d" % (blob[2], VERSION))
        self.non_negative = bool(blob[3] & NON_NEGATIVE)
        self.exact = bool(blob[3] & EXACT)
        self.week: Week | None = None
        self.timing: Timing | None = None
        self.square: Square | None = None
        reader, end, tag = Reader(blob, 4), len(blob) - 4, 0
        while reader.at < end:
            before, until = tag, 0
            if blob[2] == 1:  # it has the first sections, with no tags
                tag += 1
            else:
                tag, until = reader.take(1)[0], reader.integer() + reader.at
            if tag <= before or (before < INTERVAL and tag != before + 1):
                raise ValueError("damaged")
            if tag >= OPTIONAL or not self._read_section(tag, reader):
                reader.at = max(until, reader.at)
            if until not in (0, reader.at):
                raise ValueError("damaged")
        if reader.at != end or tag < INTERVAL:
            raise ValueError("damaged")

    def _read_section(self, tag: int, reader: Reader) -> bool:
        """Read a section, and return whether it is all read. Only the code that it uses loads."""
        if tag == COVARIATES:
            self.exponent = reader.integer()
            if abs(self.exponent) > 100:
                raise ValueError("damaged")
            self.unit = 2.0**self.exponent
        elif tag == INTERVAL:
            self.spread = reader.shorts(len(SPREAD_KNOTS))
            self.interval = Interval(reader, self.non_negative)
        elif tag == WEEK:
            from edge.expert.week import Week

            self.week = Week(reader, self.non_negative)
        elif tag == LEVEL and self.week:
            from edge.expert.time import Timing

            self.timing = Timing(reader, len(self.week.site_widths) + 1)
        elif tag in (YEAR, HOLIDAYS) and self.timing:
            self.timing.add_part("Year" if tag == YEAR else "Holidays", reader)
        elif tag == SQUARE and not (self.week or self.exact):
            from edge.expert.square import Square

            self.square, self.interval.is_of_roots = Square(reader), True
        elif tag not in (CELL, FIELDS, TERMS):
            raise UnknownVersion("expert has a section %d that this code does not know" % tag)
        return tag > FIELDS and tag != TERMS

    def units_at(
        self,
        place: list[int],
        minute_of_week: int,
        day: int | None = None,
        usual: dict[int, int] | None = None,
    ) -> int:
        """Return the mean in multiples of `unit`. `usual` caches this place's week across calls."""
        week, timing = self.week, self.timing
        if not week:
            return place[2]
        value = usual.get(minute_of_week) if usual else None
        if value is None:
            value = week.value(place[2:], minute_of_week)
            if usual is not None:
                usual[minute_of_week] = value
        if not timing:
            return value
        found = timing.day(place[0], day)
        if found.rest:
            at_rest = week.value(
                place[2:], found.rest_day * DAY_MINUTES + minute_of_week % DAY_MINUTES
            )
            value += (at_rest - value) * found.rest >> 8
        return timing.shifted(value, found.shift)

    def predict_at(
        self, place: list[int], minute_of_week: int, day: int | None = None
    ) -> tuple[float, float, float]:
        """Return the mean and the 90% bounds at a local time, for a result of `Expert.place`."""
        mean = self.units_at(place, minute_of_week, day) * self.unit
        return self.around(mean, place, minute_of_week, day)

    def around(
        self, mean: float, place: list[int], minute_of_week: int, day: int | None = None
    ) -> tuple[float, float, float]:
        """Return a given mean, with the 90% bounds that it has at this place and time."""
        week, timing = self.week, self.timing
        width = place[1] * week.widening(minute_of_week) if week and week.unseen else place[1]
        interval = week.site_interval if week and place[0] else self.interval
        if not timing:
            return interval.around(mean, width)
        found = timing.day(place[0], day)
        less, more = timing.doubts(max(mean, 0), found.doubt, self.unit)
        return interval.doubted(mean, width * found.widening, less, more)
