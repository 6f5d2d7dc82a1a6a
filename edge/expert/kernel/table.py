"""The kernel's values and the layout of support points, both fixed by the expert format."""

from array import array

STEPS_PER_LENGTH = 64
SIZE = 512
SHAPE_BYTES = 6  # two rows of (east + 128, north + 128, right shift)
GROUP_BYTES = 3  # shape, tag (0: any class), number of points
POINT_BYTES = 6  # x + BIAS, y + BIAS, weight + BIAS
BIAS = 32768
SUM_SHIFT = 12
# These keep every product under 2**24, where float32 is still exact.
POINT_REACH = 16383
QUERY_REACH = 49151
FAR = 131072


def _decay() -> "array[int]":
    """32767 * exp(-i / 64), lowered to end at 0. Integers give every machine the same table."""
    table = array("H", bytes(2 * SIZE))
    value = 32778 << 8
    for i in range(SIZE):
        table[i] = (value >> 8) - 11
        value -= value * 127 >> 13
    return table


TABLE = _decay()
