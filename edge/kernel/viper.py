"""The kernel sum as machine code. Importing it fails on firmware without the native emitter."""

from array import array

import micropython

from edge.kernel.table import FAR, TABLE


# Viper reads globals slowly, so the constants of table.py are spelt out.
@micropython.viper
def _total(
    x: int,
    y: int,
    tag: int,
    shapes: ptr8,  # noqa: F821
    groups: ptr8,  # noqa: F821
    group_bytes: int,
    points: ptr16,  # noqa: F821
    table: ptr16,  # noqa: F821
    nearest_out: ptr32,  # noqa: F821
) -> int:
    x += 32768
    y += 32768
    nearest = 131072
    high = 0
    low = 0
    end = 0
    group = 0
    while group < group_bytes:
        i = end
        end += 3 * groups[group + 2]
        at = groups[group] * 6
        own = groups[group + 1]
        group += 3
        if own != 0 and own != tag:
            continue
        a = shapes[at] - 128
        b = shapes[at + 1] - 128
        u_shift = shapes[at + 2]
        c = shapes[at + 3] - 128
        d = shapes[at + 4] - 128
        v_shift = shapes[at + 5]
        while i < end:
            dx = x - points[i]
            dy = y - points[i + 1]
            i += 3
            u = a * dx + b * dy
            v = c * dx + d * dy
            if dx < 0:
                dx = 0 - dx
            if dy < 0:
                dy = 0 - dy
            if dx + dy < nearest:
                nearest = dx + dy
            if u < 0:
                u = 0 - u
            if v < 0:
                v = 0 - v
            u >>= u_shift
            v >>= v_shift
            if u < v:
                steps = u
                u = v
                v = steps
            steps = (7 * u + 4 * v) >> 3
            if steps < u:
                steps = u
            if steps < 512:
                term = (points[i - 1] - 32768) * table[steps]
                high += term >> 12
                low += term & 4095
    nearest_out[0] = nearest
    return high + (low >> 12)


class Sum:
    def __init__(self, shapes: bytes, groups: bytes, points: bytes) -> None:
        self._shapes = shapes
        self._groups = groups
        self._points = points
        self._out = array("i", [0])
        self.nearest = FAR

    def total(self, x: int, y: int, tag: int) -> int:
        groups, out = self._groups, self._out
        total: int = _total(x, y, tag, self._shapes, groups, len(groups), self._points, TABLE, out)
        self.nearest = out[0]
        return total
