"""The part of the map that one expert answers for, decided in integers."""

from edge.wire import Reader

FULL_CIRCLE_E6 = 360_000_000


class Cell:
    """A convex polygon: every edge (a, b, c) has a * north + b * east + c >= 0.

    `north` and `east` are millionths of a degree from the reference point. Longitudes west of
    the seam count one turn further east, so that a model may lie across the 180th meridian.
    """

    def __init__(self, reader: Reader) -> None:
        self.lat_e6, self.lon_e6, seam_degrees, count = reader.integers(4)
        self.seam_e6 = seam_degrees * 1_000_000
        self.edges = [reader.integers(3) for _ in range(count)]

    def east(self, lon_e6: int) -> int:
        """Return how far east of the reference point a longitude is, in millionths of a degree."""
        return lon_e6 - self.lon_e6 + (FULL_CIRCLE_E6 if lon_e6 < self.seam_e6 else 0)

    def holds(self, north: int, east: int) -> bool:
        """Return whether a point so far from the reference point is in the cell or on its edge."""
        for a, b, c in self.edges:  # noqa: SIM110 (a generator would allocate)
            if a * north + b * east + c < 0:
                return False
        return True
