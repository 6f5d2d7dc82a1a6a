"""The year's curves, of which each site follows its own mix."""

from edge.expert.time import Day
from edge.wire import Reader

KNOTS, WIDTH_KNOTS = 52, 13
WEIGHT_BITS = 5
FOUR_YEARS = 1461


def place_in_year(day: int, knots: int) -> tuple[int, int]:
    """Return the knot before this day, and how far beyond it the day is, in parts of FOUR_YEARS."""
    return divmod(4 * day % FOUR_YEARS * knots, FOUR_YEARS)


def _between(knots: bytes, day: int) -> int:
    """Return a curve's value on this day, times FOUR_YEARS."""
    knot, part = place_in_year(day, len(knots))
    return knots[knot] * (FOUR_YEARS - part) + knots[(knot + 1) % len(knots)] * part


class Year:
    """The part of time that follows the seasons. Knots and weights are bytes, plus 128."""

    needs_date = False

    def __init__(self, reader: Reader, rows: int) -> None:
        count = reader.integer()
        self.curves = [(reader.integer(), reader.take(KNOTS)) for _ in range(count)]
        self.weights = reader.take(count * rows)
        self.widths = reader.take(WIDTH_KNOTS)  # in 32nds

    def add_to(self, found: Day, row: int, day: int) -> None:
        """Add the row's seasonal shift on this day to `found`, and widen it for the season."""
        total, at = 0, row * len(self.curves)
        for step, knots in self.curves:  # a step is in 16ths of a shift
            total += (_between(knots, day) - 128 * FOUR_YEARS) * step * (self.weights[at] - 128)
            at += 1
        found.shift += total // (16 * FOUR_YEARS << WEIGHT_BITS)
        found.widening *= _between(self.widths, day) / (32 * FOUR_YEARS)
