"""The kernel sum in plain Python: the definition that the faster ones are held to."""

from array import array

from edge.expert.kernel.table import BIAS, FAR, GROUP_BYTES, SHAPE_BYTES, SIZE, SUM_SHIFT, TABLE


class Sum:
    """A field's support points, summed one by one. It runs on any Python."""

    def __init__(self, shapes: bytes, groups: bytes, points: bytes) -> None:
        self._shapes = shapes
        self._groups = groups
        self._points = array("H", points)
        self.nearest = FAR

    def total(self, x: int, y: int, tag: int) -> int:
        """Sum weight * kernel at a grid position, over the points of this tag or of tag 0."""
        points, groups = self._points, self._groups
        x += BIAS
        y += BIAS
        nearest = FAR
        high = low = end = 0
        for group in range(0, len(groups), GROUP_BYTES):
            start, end = end, end + 3 * groups[group + 2]
            if groups[group + 1] and groups[group + 1] != tag:
                continue
            at = groups[group] * SHAPE_BYTES
            a, b, u_shift, c, d, v_shift = self._shapes[at : at + SHAPE_BYTES]
            a, b, c, d = a - 128, b - 128, c - 128, d - 128
            for i in range(start, end, 3):
                dx = x - points[i]
                dy = y - points[i + 1]
                nearest = min(nearest, abs(dx) + abs(dy))
                u = abs(a * dx + b * dy) >> u_shift
                v = abs(c * dx + d * dy) >> v_shift
                if u < v:
                    u, v = v, u
                steps = max(u, (7 * u + 4 * v) >> 3)
                if steps < SIZE:
                    term = (points[i + 2] - BIAS) * TABLE[steps]
                    # Two sums stay within a board's small integers, which need no heap.
                    high += term >> SUM_SHIFT
                    low += term & 4095
        self.nearest = nearest
        return high + (low >> SUM_SHIFT)
