"""The kernel sum as machine code. Importing it fails on firmware without the native emitter."""

import sys
from array import array

import micropython

from edge.expert.kernel.table import FAR, TABLE


# Viper reads globals slowly, so the constants of table.py are spelt out. It keeps the first two
# variables in registers, so those are reused, and it tests a sign faster than it compares.
@micropython.viper
def total(
    u: int,
    v: int,
    points: ptr16,
    tag: int,
    shapes: ptr8,
    groups: ptr8,
    group_bytes: int,
    table: ptr16,
    results: ptr32,
) -> int:
    """Return the kernel sum at (u, v), and put the steps to the nearest point in `results[7]`."""
    x = u + 32768
    y = v + 32768
    nearest = 131072
    high = 0
    low = 0
    end = int(points)
    group = 0
    while group < group_bytes:
        points = ptr16(end)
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
        while end - int(points):
            u = x - points[0]
            v = y - points[1]
            across = u * c + v * d
            if not (u + nearest | nearest - u) >> 31:
                # (n ^ sign) - sign is abs(n), without a branch.
                distance = (u ^ u >> 31) - (u >> 31) + (v ^ v >> 31) - (v >> 31)
                if distance < nearest:
                    nearest = distance
            u = u * a + v * b
            v = across
            if u >> 31:
                u = 0 - u
            if v >> 31:
                v = 0 - v
            u >>= u_shift
            v >>= v_shift
            if u - v >> 31:
                u ^= v
                v ^= u
                u ^= v
            v = (v << 2) - u >> 3
            if not v >> 31:
                u += v
            if not u >> 9:
                u = (points[2] - 32768) * table[u]
                low += u  # it may wrap; only what `high` lacks is taken from it
                high += u >> 12
            points = ptr16(int(points) + 6)
    results[7] = nearest
    return high + (low - (high << 12) >> 12)


if sys.platform == "rp2":
    try:
        from edge.expert.kernel.thumb import total
    except SyntaxError:  # a Pico 2 may run on its RISC-V cores
        pass


class Sum:
    """A field's support points, which machine code reads straight from their bytes."""

    def __init__(self, shapes: bytes, groups: bytes, points: bytes) -> None:
        self._shapes = shapes
        self._groups = groups
        self._points = points
        self._out = array("i", [0] * 8)  # as in edge/expert/viper/words.py
        self.nearest = FAR

    def total(self, x: int, y: int, tag: int) -> int:
        """Return exactly the plain kernel sum, from machine code."""
        groups, out = self._groups, self._out
        summed: int = total(x, y, self._points, tag, self._shapes, groups, len(groups), TABLE, out)
        self.nearest = out[7]
        return summed
