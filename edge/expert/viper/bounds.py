"""The interval in integers, as on a board every float takes heap."""

import math

import micropython
from micropython import const

from edge.expert.viper.arithmetic import product
from edge.units import SIGMAS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.decoder import Expert
    from edge.expert.viper.words import Words

_BIAS = const(1 << 29)
_WIDTH = const(1)
_ROW = const(2)
_WIDENING = const(3)
_VARIANCE = const(4)
_ADDS = const(1)
_DOUBLES = const(2)  # what a shift does to the value


def add_bounds(words: "Words", expert: "Expert") -> int:
    """Add the words that `write_answer` reads, and return where they start.

    Each side of each interval has the reach of a width of 1, and what a unit of the mean adds.
    Those are in 65,536ths, and a square's roots in 4,096ths.
    """
    span = expert.timing.level.span if expert.timing else 0
    kind = (_ADDS if span else _DOUBLES) if expert.timing else 0
    start = words.add([int(expert.non_negative), int(bool(expert.square)), kind])
    _add_factor(words, SIGMAS / 256 / 4096 * (span or 2**24))
    unit = expert.unit**0.5 / 4096 if expert.square else expert.unit
    for interval in [expert.interval] + ([expert.week.site_interval] if expert.week else []):
        for reach in (interval.below, interval.above):
            words.add_signed([round(reach / unit * 65536)])
            _add_factor(words, reach * interval.slope * 65536)
    return start


def _add_factor(words: "Words", value: float) -> None:
    """Add a float as two words: an integer, and the shift that follows it."""
    fraction, exponent = math.frexp(value)
    words.add_signed([int(fraction * 2**29)])
    words.add([28 - exponent])


@micropython.viper
def _root(root: int, rest: int, high: int, low: int) -> int:
    """Return the square root of high * 2**24 + low, found digit by digit."""
    high += low >> 24
    low = (low & 0xFFFFFF) << 6
    for _ in range(27):
        rest = rest << 2 | high >> 28 & 3
        high = high << 2 | low >> 28 & 3
        low <<= 2
        root <<= 1
        if rest > root + root:
            rest -= root + root + 1
            root += 1
    return root


@micropython.viper
def _hypot(a: int, b: int) -> int:
    high = int(product(a, a, 0, 24)) + int(product(b, b, 0, 24))
    return int(_root(0, 0, high, (a * a & 0xFFFFFF) + (b * b & 0xFFFFFF)))


@micropython.viper
def _doubled(value: int, times: int) -> int:
    """value * 2**(times / 2**24), by Taylor's series."""
    if times >> 24 > 23:
        raise OverflowError
    power = int(product(times & 0xFFFFFF, 11629080, 0, 24))  # ln 2
    factor = 1 << 24
    for k in range(7, 0, -1):
        small = (factor & 4095) * (power >> 12) + (factor >> 12) * (power & 4095) >> 12
        factor = (1 << 24) + ((factor >> 12) * (power >> 12) + small) // k
    return int(product(value, factor, 0, 24 - (times >> 24)))


@micropython.viper
def write_answer(at: int, mean: int, plan: ptr32, out: object) -> object:
    """Put the mean and its 90% bounds into `out`, in the expert's units."""
    if plan[at] and mean < 0:
        mean = 0
    middle = positive = mean & (mean >> 31 ^ -1)
    if plan[at + 1]:
        middle = int(_root(0, 0, positive, 0))
    size = product(plan[_WIDTH], (plan[_WIDENING] << 11) // 1461, 0, 10)  # in 64ths
    side = at + 5 + 6 * int(plan[_ROW] != 0)
    below = above = 0
    for _ in range(2):
        below = above
        more = int(product(middle, plan[side + 1] - _BIAS, 0, plan[side + 2] + 1))
        above = int(product(size, plan[side] - _BIAS + more, 0, 22))
        side += 3
    if plan[at + 1]:
        below = (middle - below) * int(below < middle)
        below = mean - int(product(below, below, 0, 24))
        above = int(product(middle + above, middle + above, 0, 24)) - mean
        below *= int(below > 0)
        above *= int(above > 0)
    if plan[at] and below > mean:
        below = mean
    if plan[at + 2]:
        fraction = (plan[_VARIANCE + 1] << 14) // plan[_VARIANCE + 2] << 10
        sigma = _root(0, 0, plan[_VARIANCE], fraction)
        less = more = int(product(sigma, plan[at + 3] - _BIAS, 0, plan[at + 4] + 1))
        if plan[at + 2] == _DOUBLES:
            less = positive - int(_doubled(positive, 0 - less))
            more = int(_doubled(positive, more)) - positive
        below = int(_hypot(below, less))
        above = int(_hypot(above, more))
        if plan[at] and below > mean:
            below = mean
    out[0] = mean
    out[1] = mean - below
    out[2] = mean + above
