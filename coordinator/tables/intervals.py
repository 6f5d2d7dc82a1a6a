"""Intervals that a model can have: whole minutes that divide a day."""

from edge.units import DAY_MINUTES


def shortest_sum(*seconds: float) -> int | None:
    """The fewest such minutes that readings of all these lengths add up to."""
    for minutes in range(1, DAY_MINUTES + 1):
        parts = [60 * minutes / each for each in seconds]
        if not DAY_MINUTES % minutes and all(abs(each - round(each)) < 1e-9 for each in parts):
            return minutes
    return None
