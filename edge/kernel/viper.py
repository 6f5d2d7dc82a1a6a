"""The kernel sum as machine code. Importing it fails on firmware without the native emitter."""

from array import array

import micropython

from edge.kernel.table import FAR, TABLE


# Viper reads globals slowly, so the constants of table.py are spelt out. It keeps the first three
# variables in registers, so those are reused for the inner loop.
@micropython.viper
def _total(
    u: int,
    v: int,
    points: ptr16,  # noqa: F821
    tag: int,
    shapes: ptr8,  # noqa: F821
    groups: ptr8,  # noqa: F821
    group_bytes: int,
    table: ptr16,  # noqa: F821
    nearest_out: ptr32,  # noqa: F821
) -> int:
    x = u + 32768
    y = v + 32768
    nearest = 131072
    high = 0
    low = 0
    end = int(points)
    group = 0
    while group < group_bytes:
        points = ptr16(end)  # noqa: F821
        end += 6 * groups[group + 2]
        at = groups[group] * 6
        u = groups[group + 1]
        group += 3
        if u != 0 and u != tag:
            continue
        a = shapes[at] - 128
        b = shapes[at + 1] - 128
        u_shift = shapes[at + 2]
        c = shapes[at + 3] - 128
        d = shapes[at + 4] - 128
        v_shift = shapes[at + 5]
        while int(points) != end:
            u = x - points[0]
            v = y - points[1]
            along = a * u + b * v
            across = c * u + d * v
            # (n ^ sign) - sign is abs(n), without a branch.
            u = (u ^ u >> 31) - (u >> 31) + (v ^ v >> 31) - (v >> 31)
            if u < nearest:
                nearest = u
            u = ((along ^ along >> 31) - (along >> 31)) >> u_shift
            v = ((across ^ across >> 31) - (across >> 31)) >> v_shift
            if not (u | v) >> 9:
                if u < v:
                    u ^= v
                    v ^= u
                    u ^= v
                v = (7 * u + 4 * v) >> 3
                if v < u:
                    v = u
                if not v >> 9:
                    u = (points[2] - 32768) * table[v]
                    high += u >> 12
                    low += u & 4095
            points = ptr16(int(points) + 6)  # noqa: F821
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
        total: int = _total(x, y, self._points, tag, self._shapes, groups, len(groups), TABLE, out)
        self.nearest = out[0]
        return total
