"""The 90% interval, from the distance to the nearest support point and the mean itself."""

from math import sqrt

from edge.wire import Reader

SPREAD_KNOTS = (0, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 131072)  # grid steps


class Interval:
    """Turns a mean and a width into 90% bounds.

    The bounds lie `below` and `above` times width * (1 + slope * mean) from the mean.

    These methods reuse their variables: MicroPython puts a larger frame on the heap.
    """

    def __init__(self, reader: Reader, non_negative: bool) -> None:
        self.slope, self.below, self.above = reader.floats(3)
        self.non_negative = non_negative
        self.is_of_roots = False

    def around(self, mean: float, width: float) -> tuple[float, float, float]:
        """Return the mean and its lower and upper bound, none below 0 if values never are."""
        if self.is_of_roots:
            return self._around_root(mean if mean > 0 else 0.0, width)
        if mean > 0:
            width *= 1 + self.slope * mean
        elif self.non_negative:
            mean = 0.0
        lower = mean - self.below * width
        return mean, 0.0 if self.non_negative and lower < 0 else lower, mean + self.above * width

    def doubted(
        self, mean: float, width: float, less: float, more: float
    ) -> tuple[float, float, float]:
        """Do as `around`, but add `less` below and `more` above, in quadrature."""
        if mean > 0:
            width *= 1 + self.slope * mean
        elif self.non_negative:
            mean = 0.0
        side = self.below * width
        less = mean - sqrt(side * side + less * less)
        side = self.above * width
        more = mean + sqrt(side * side + more * more)
        return mean, 0.0 if self.non_negative and less < 0 else less, more

    def _around_root(self, mean: float, width: float) -> tuple[float, float, float]:
        upper = sqrt(mean)
        width *= 1 + self.slope * upper
        lower = upper - self.below * width
        lower = lower * lower if lower > 0 else 0.0
        upper += self.above * width
        upper *= upper
        return mean, lower if lower < mean else mean, upper if upper > mean else mean


def spread_at(spread: tuple[int, ...], nearest: int) -> int:
    """Return the interval's width at `nearest` grid steps from the nearest support point."""
    i = 1
    while nearest > SPREAD_KNOTS[i]:
        i += 1
    start = SPREAD_KNOTS[i - 1]
    rise = (spread[i] - spread[i - 1]) * (nearest - start)
    return spread[i - 1] + rise // (SPREAD_KNOTS[i] - start)
