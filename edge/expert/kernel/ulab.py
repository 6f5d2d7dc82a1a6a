"""The kernel sum over ulab arrays. All but the last dot product is exact, in float32 too."""

from array import array

from ulab import numpy as np

from edge.expert.kernel.table import BIAS, FAR, GROUP_BYTES, SHAPE_BYTES, SIZE, SUM_SHIFT, TABLE

# ulab cannot index with an array; interpolating at whole steps is the same look-up.
_STEPS = np.array(range(SIZE))
_VALUES = np.array(TABLE)


class Sum:
    """A field's support points, unpacked into arrays of floats."""

    def __init__(self, shapes: bytes, groups: bytes, points: bytes) -> None:
        count = len(points) // 6
        self.nearest = FAR
        self._empty = not count
        if self._empty:
            return
        flat = np.array(array("H", points)) - BIAS
        self._x, self._y, self._weights = flat[0::3], flat[1::3], flat[2::3].copy()
        self._tags = np.zeros(count)
        self._rows = [np.zeros(count) for _ in range(4)]
        end = 0
        for group in range(0, len(groups), GROUP_BYTES):
            start, end = end, end + groups[group + 2]
            self._tags[start:end] = groups[group + 1]
            at = groups[group] * SHAPE_BYTES
            for row, (factor, shift) in zip(self._rows, ((0, 2), (1, 2), (3, 5), (4, 5))):
                row[start:end] = (shapes[at + factor] - 128) / (1 << shapes[at + shift])

    def total(self, x: int, y: int, tag: int) -> int:
        """Return the kernel sum over all points at once. It may round unlike the plain one."""
        if self._empty:
            return 0
        a, b, c, d = self._rows
        dx = float(x) - self._x
        dy = float(y) - self._y
        # FAR for the points of another class, 0 for the others.
        foreign = np.minimum(abs(self._tags * (self._tags - tag)), 1.0) * FAR
        self.nearest = min(FAR, int(np.min(abs(dx) + abs(dy) + foreign)))
        u = np.floor(abs(a * dx + b * dy))
        v = np.floor(abs(c * dx + d * dy))
        longer = np.maximum(u, v)
        steps = np.maximum(longer, np.floor(longer * 0.875 + np.minimum(u, v) * 0.5))
        values = np.interp(steps + foreign, _STEPS, _VALUES)
        return int(np.dot(values, self._weights) // (1 << SUM_SHIFT))
