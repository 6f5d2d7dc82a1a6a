"""Covariates to levels, and levels to terms: `Covariate.level` and `Terms.total`."""

import math
from array import array

import micropython
from micropython import const

from edge.expert.viper.names import key_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.covariates import Covariate
    from edge.expert.terms import Terms
    from edge.expert.viper.words import Words

_BIAS = const(1 << 29)
_LEVELS = const(8)
_LOW = const((1 << 28) - 1)
_none, _type, _str = None, type, str  # viper compares only objects, and builtins are slow to find
_DOUBLE = array("d", (0,))


def add_covariates(words: "Words", covariates: "list[Covariate]") -> int:
    """Add the words that `read_levels` reads, and return where they start.

    Each covariate has its scale or 0, its last entry, and pairs: a knot's halves, or a key and an
    entry. Knots become integers of 56 bits, which hold a double's 53.
    """
    start = words.add([len(covariates)])
    for each in covariates:
        if each.knots:
            top = max(-each.knots[0], each.knots[-1], 1e-30)
            if not top < 1e30 or sorted(each.knots) != list(each.knots):
                raise OverflowError
            scale = math.frexp(top)[1]
            whole = [int(math.ldexp(knot, 56 - scale)) for knot in each.knots]
            if any(whole[i] - whole[i - 1] >> 24 == 0 for i in range(1, len(whole))):
                raise OverflowError  # one knot is so large that the others run together
            words.add([scale + 1022, each.count, len(whole)])
            words.add([half for n in whole for half in ((n >> 28) + _BIAS, n & _LOW)], 30)
        else:
            words.add([0, each.count, len(each.entries())])
            words.add([half for pair in each.entries().items() for half in pair], 30)
    return start


@micropython.viper
def _level_of_number(plan: ptr32, at: int) -> int:
    double = ptr32(_DOUBLE)
    down = plan[at] - (double[1] >> 20 & 2047)
    high = (double[1] & 0xFFFFF | 0x100000) << 7 | double[0] >> 25 & 127
    low = (double[0] & 0x1FFFFFF) << 3
    if down == plan[at] - 2047 and high & 0x7FFFFFF | low:  # not a number
        return plan[at + 1] << 14
    if down < 0:
        high = 1 << 28
    elif down > 56:
        high = low = 0
    else:
        for _ in range(down):
            low = low >> 1 | (high & 1) << 27
            high >>= 1
    if double[1] >> 31:
        high = 0 - high
        low = 0 - low
    high += _BIAS + (low >> 28)
    low &= _LOW
    knots = ptr32(int(plan) + 4 * at + 12)
    passed = 0
    while passed < plan[at + 2] and high - knots[0] + (low - knots[1] >> 28) >= 0:
        passed += 1
        knots = ptr32(int(knots) + 8)
    if not passed:
        return 0
    level = passed - 1
    if passed == plan[at + 2]:
        return level << 14
    knots = ptr32(int(knots) - 8)
    high -= knots[0]
    low -= knots[1]
    for _ in range(14):  # long division by the knots' distance
        high = 2 * high + (low >> 27)
        low = 2 * low & _LOW
        level <<= 1
        if high - knots[2] + knots[0] + (low - knots[3] + knots[1] >> 28) >= 0:
            high -= knots[2] - knots[0]
            low -= knots[3] - knots[1]
            level += 1
    return level


@micropython.viper
def read_levels(
    at: int, end: int, words: object, values: object, given: int, covariates: object
) -> object:
    """Write each covariate's level into the plan. Values of odd types go the plain way."""
    plan = ptr32(words)
    end = at + 1
    for i in range(plan[at]):
        at = end
        end = at + 3 + 2 * plan[at + 2]
        value = _none
        if i < given:
            value = values[i]
        level = plan[at + 1] << 14
        key = 0
        if value is not _none:
            if int(_type(value) is _str) == int(plan[at] != 0):
                plan[_LEVELS + i] = int(covariates[i].level(value))
                continue
            if plan[at]:
                _DOUBLE[0] = value
                level = int(_level_of_number(words, at))
            else:
                key = int(key_of(value, 0))
        if not plan[at]:
            at += 3
            while at < end:
                if plan[at] == key:
                    level = plan[at + 1] << 14
                at += 2
        plan[_LEVELS + i] = level


def add_terms(words: "Words", terms: "Terms") -> int:
    """Add the words that `total_of` reads, and return where they start.

    First come a word for the widening that applies, and a bit for each entry that a query has.
    """
    start = words.add([0] * 9 + [terms.widening, len(terms.starts), len(terms.weights)])
    words.add([terms.shift], 4)
    words.add(terms.starts)
    words.add([half for key, weight in terms.weights.items() for half in (key, weight + 128)])
    return start


@micropython.viper
def total_of(at: int, key: int, plan: ptr32, street: int) -> int:
    """Return `Terms.total` for the plan's levels and a street's key, and note the widening."""
    own = ptr32(int(plan) + 4 * at)
    for key in range(8):
        own[1 + key] = 0
    for i in range(own[10]):
        key = own[13 + i] + (plan[_LEVELS + i] + 8192 >> 14)
        if key < 256:
            own[1 + (key >> 5)] |= 1 << (key & 31)
    own[0] = own[9]
    total = 0
    at = 13 + own[10]
    for _ in range(own[11]):
        key = own[at]
        at += 2
        if key >> 16:
            if key == street:
                total += own[at - 1] - 128
                own[0] = 32
        elif own[1 + (key >> 13)] >> (key >> 8 & 31) & own[1 + (key >> 5 & 7)] >> (key & 31) & 1:
            total += (own[at - 1] - 128) * int(key >> 8 < key & 255)
    return total << own[12]
