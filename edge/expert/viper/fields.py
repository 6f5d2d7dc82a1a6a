"""A field's value and the interval's width: `Field.value`, `Square.of` and `Expert._width`."""

import micropython
from micropython import const

from edge.expert.interval import SPREAD_KNOTS
from edge.expert.kernel.table import TABLE
from edge.expert.kernel.viper import total
from edge.expert.viper.arithmetic import product

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.square import Square
    from edge.expert.viper.words import Words

_BIAS = const(1 << 29)
_NEAREST = const(7)
_LEVELS = const(8)
_REACH = const(49151)


def add_field(words: "Words", field: "Any") -> int:
    """Add a field's words, and return where they start.

    Each covariate has the size of its tables, its offsets and its gains.
    """
    start = words.add([field.lon_step, field.lat_step, field.tagged + 1, field.shift])
    words.add([len(field.groups), len(field.points)], 14)
    words.add([len(field.offsets)], 4)
    words.add_signed([field.base, field.centre], 24)
    words.add_signed([field.gain], 22)
    for offsets, gains in zip(field.offsets, field.gains):
        words.add([len(offsets)])
        words.add_signed(offsets, 23)
        words.add(gains, 18)
    return start


@micropython.viper
def value_of(
    at: int, part: int, words: object, field: object, north: int, east: int, terms: int
) -> int:
    """Return `Field.value`, or raise OverflowError beyond 2**23: over 250 standard deviations."""
    plan = ptr32(words)
    east //= plan[at]
    north //= plan[at + 1]
    if east < -_REACH or east > _REACH:
        east = (east >> 31 | 1) * _REACH
    if north < -_REACH or north > _REACH:
        north = (north >> 31 | 1) * _REACH
    tag = plan[at + 2]
    if tag:
        tag = (plan[_LEVELS - 1 + tag] >> 14) + 1
    summed = total(
        east, north, field.points, tag, field.shapes, field.groups, plan[at + 4], TABLE, words
    )
    standard = plan[at + 7] - _BIAS + terms + (int(summed) >> plan[at + 3])
    centre = plan[at + 8] - _BIAS
    gain = plan[at + 9] - _BIAS
    count = plan[at + 6]
    end = at + 10
    for i in range(count):
        size = plan[end]
        at = end + 1 + (plan[_LEVELS + i] >> 14)
        end += 1 + 2 * size
        part = plan[_LEVELS + i] & 16383
        standard += plan[at] - _BIAS
        factor = plan[at + size]
        if part:
            rise = plan[at + 1] - plan[at]
            standard += (rise >> 14) * part + ((rise & 16383) * part >> 14)
            rise = plan[at + size + 1] - factor
            factor += (rise >> 14) * part + ((rise & 16383) * part >> 14)
        gain = (gain >> 12) * factor + ((gain & 4095) * factor >> 12)
        if gain + 0x400000 >> 23:
            raise OverflowError
    centre += int(product(standard, gain, 0, 12))
    if centre + 0x800000 >> 24:
        raise OverflowError
    return centre


def add_square(words: "Words", square: "Square") -> int:
    """Add the words that `squared` reads, and return where they start."""
    start = words.add([square.floor, square.factor], 28)
    words.add([square.lift], 28)
    return start


@micropython.viper
def squared(at: int, root: int, plan: ptr32) -> int:
    """Return the mean count for a field's value, as `Square.of` does."""
    if root < plan[at]:
        root = plan[at]
    carried = product(root * root & 32767, plan[at + 1], 0, 15)
    return int(product(product(root, root, 0, 15), plan[at + 1], carried, 17)) + plan[at + 2]


def add_widths(words: "Words", expert: "Any") -> int:
    """Add the words that `width_of` reads, and return where they start."""
    start = words.add(SPREAD_KNOTS)
    words.add(expert.spread, 15)
    words.add([len(expert.covariates)])
    for each in expert.covariates:
        words.add((len(each.widths),) + each.widths)
    return start


@micropython.viper
def width_of(at: int, end: int, plan: ptr32) -> int:
    """Return the interval's width, from the plan's nearest point and its levels."""
    end = at + 20
    while plan[_NEAREST] > plan[at + 1]:
        at += 1
    rise = (plan[at + 11] - plan[at + 10]) * (plan[_NEAREST] - plan[at])
    width = plan[at + 10] + rise // (plan[at + 1] - plan[at])
    count = plan[end]
    end += 1
    for i in range(count):
        at = end + 1 + (plan[_LEVELS + i] >> 14)
        end += 1 + plan[end]
        factor = plan[at]
        if plan[_LEVELS + i] & 16383:
            factor += (plan[at + 1] - factor) * (plan[_LEVELS + i] & 16383) >> 14
        width = (width >> 8) * factor + ((width & 255) * factor >> 8)
        if width >> 22:
            raise OverflowError
    return width
