"""The 90% interval, from the distance to the nearest support point and the mean itself."""

from edge.wire import Reader

SPREAD_KNOTS = (0, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 131072)  # grid steps


class Interval:
    """The bounds lie `below` and `above` times width * (1 + slope * mean) from the mean."""

    def __init__(self, reader: Reader) -> None:
        self.slope, self.below, self.above = reader.floats(3)


def spread_at(spread: tuple[int, ...], nearest: int) -> int:
    i = 1
    while nearest > SPREAD_KNOTS[i]:
        i += 1
    start = SPREAD_KNOTS[i - 1]
    rise = (spread[i] - spread[i - 1]) * (nearest - start)
    return spread[i - 1] + rise // (SPREAD_KNOTS[i] - start)
