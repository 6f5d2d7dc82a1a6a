"""The parts of a day, as in edge/expert/time."""

import micropython
from micropython import const

from edge.expert.time.level import DOUBT_DAYS
from edge.expert.viper.arithmetic import product
from edge.expert.viper.words import check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.time import Timing
    from edge.expert.viper.words import Words

_BIAS = const(1 << 29)
_ROW = const(2)
_WIDENING = const(3)
_VARIANCE = const(4)


def add_days(words: "Words", timing: "Timing | None") -> list[int]:
    """Add the words of the level, year and holidays, and return where each starts, or 0.

    The list goes on with the day meant where none is given, and the level's span.
    """
    if not timing:
        return [0] * 5
    level, year, holidays = timing.level, timing.year, timing.holidays
    starts = [words.add([level.last_day, level.slow_days, level.fast_days], 20), 0, 0]
    words.add(DOUBT_DAYS)
    words.add([doubt * doubt for doubt in level.doubts], 28)
    if year:
        steps = [step for step, _ in year.curves]
        check([sum(map(abs, steps))], 14)
        starts[1] = words.add([len(steps)])
        words.add_signed(steps)
    if holidays:
        starts[2] = words.add([holidays.first_day, holidays.rest_day, len(holidays.listed)], 20)
    check([level.span], 28)
    return starts + [timing.present, level.span]


@micropython.viper
def scaled(value: int, shift: int) -> int:
    """Return value * 2**(shift / 256), as `edge.expert.time.scaled` does."""
    part = shift & 255
    factor = 65536 + (part * (45600 + (part * (14816 + 20 * part) >> 8)) >> 8)
    if shift <= 0 and not value >> 14:
        return value * factor >> 16 >> 0 - (shift >> 8)
    return int(product(value, factor, 0, 16 - (shift >> 8)))


@micropython.viper
def level_shift(at: int, away: int, plan: ptr32, rows: ptr16, day: int) -> int:
    """Return the shift of `Level.add_to`, and write its variance into the plan."""
    rows = ptr16(int(rows) + 6 * plan[_ROW])
    day -= plan[at]
    total = 0
    for i in range(2):
        away = ((day ^ day >> 31) - (day >> 31)) * 256 // plan[at + 1 + i]
        if away > 4096:
            away = 4096
        shift = (rows[i] ^ 32768) - 32768
        sign = shift >> 31 | 1
        total += sign * int(scaled(sign * shift, 0 - away))
    day += (rows[2] ^ 32768) - 32768
    away = (day ^ day >> 31) - (day >> 31)
    at += 3
    if away > plan[at + 5]:
        away = plan[at + 5]
    if away < plan[at]:
        away = plan[at]
    while away > plan[at + 1]:
        at += 1
    away -= plan[at]
    days = plan[at + 1] - plan[at]
    rise = plan[at + 7] - plan[at + 6]
    part = rise % days * away
    plan[_VARIANCE] = plan[at + 6] + rise // days * away + part // days
    plan[_VARIANCE + 1] = part % days
    plan[_VARIANCE + 2] = days
    return total


@micropython.viper
def year_shift(at: int, part: int, plan: ptr32, year: object, day: int) -> int:
    """Return the shift of `Year.add_to`, and write its widening into the plan."""
    day = 4 * day % 1461
    knots = ptr8(year.widths)
    knot = day * 13 // 1461
    part = day * 13 - knot * 1461
    plan[_WIDENING] = knots[knot] * (1461 - part) + knots[(knot + 1) % 13] * part
    knot = day * 52 // 1461
    part = day * 52 - knot * 1461
    following = (knot + 1) % 52
    curves = year.curves
    weights = ptr8(int(ptr8(year.weights)) + plan[_ROW] * plan[at])
    high = low = 0
    for i in range(plan[at]):
        knots = ptr8(curves[i][1])
        factor = (plan[at + 1 + i] - _BIAS) * (weights[i] - 128)
        value = (knots[knot] - 128) * 1461 + (knots[following] - knots[knot]) * part
        high += (value >> 9) * factor
        low += (value & 511) * factor
    return (high + (low >> 9)) // 1461


@micropython.viper
def holiday_of(at: int, start: int, plan: ptr32, kinds: ptr8, listed: ptr8, day: int) -> int:
    """Return the day's kind as `Holidays.kind_of` does, counting all days from this one."""
    start = plan[at] - day
    weekends = 0  # a bit for each day from two before to two after
    for i in range(5):
        weekends |= int((plan[at + 1] - day - 1 - i) % 7 < 2) << i
    end = plan[at + 2]
    at = 0
    kind = before = after = 0
    while at < end:
        start += listed[at]
        at += 2
        if start < -127:  # nothing lasts so long
            continue
        if start > 2:
            break
        flags = kinds[4 * listed[at - 1]]
        if flags < 128:
            if start <= 0 and start + flags > 0:
                kind = listed[at - 1]
        elif start == 0:
            return listed[at - 1]
        elif start >= -2 and (start & 1 or weekends >> 2 + (start >> 1) & 1):
            if weekends >> 2 + start & 1:
                continue
            if weekends & 4:
                if not kind:
                    kind = 4
            elif start & 1:
                before |= int(start > 0)
                after |= int(start < 0)
    if kind or not before | after:
        return kind
    if before & after or weekends >> 3 - 2 * before & 1:
        return 3
    return 2 - before
