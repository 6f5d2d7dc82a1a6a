"""A place's weights, and what they make of a minute: `Week` and `Forecast.units_at`."""

import micropython
from micropython import const

from edge.expert.viper.arithmetic import product
from edge.expert.viper.days import add_days, holiday_of, level_shift, scaled, year_shift
from edge.expert.viper.names import key_of, write_position
from edge.expert.viper.words import check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.time import Timing
    from edge.expert.viper.words import Words
    from edge.expert.week import Week

_BIAS = const(1 << 29)
_WIDTH = const(1)
_ROW = const(2)
_VARIANCE = const(4)
_MOST_SHIFT = const(3840)
_POSITION = bytearray(22)


def add_week(words: "Words", week: "Week", timing: "Timing | None") -> int:
    """Add the week's words, with room for a place's weights last, and return where they start."""
    check(week.site_weights, 23 - week.site_shift)
    start = words.add(add_days(words, timing))
    words.add([week.interval_minutes, week.stride, week.knots, week.site_shift])
    words.add([len(week.unseen), int(bool(week.by_position))])
    words.add([week.profile_count], 6)
    words.add([0] * week.profile_count)
    return start


@micropython.viper
def is_counted(
    at: int, row: int, plan: ptr32, week: object, site: object, lat_e6: int, lon_e6: int
) -> bool:
    """Return whether the site is known. If so, write its row, width and weights into the plan."""
    if plan[at + 10]:
        write_position(_POSITION, 22, lat_e6, lon_e6)
        site = _POSITION
    row = int(week.sites.get(key_of(site, 0), -1))
    if row < 0:
        return False
    plan[_ROW] = row + 1
    plan[_WIDTH] = int(week.site_widths[row])
    weights = ptr16(week.site_weights)
    row *= plan[at + 11]
    for i in range(plan[at + 11]):
        plan[at + 12 + i] = ((weights[row + i] ^ 32768) - 32768 << plan[at + 8]) + _BIAS
    return True


@micropython.viper
def _usual(at: int, weight: int, plan: ptr32, profiles: ptr8, count: int, minute: int) -> int:
    own = ptr32(int(plan) + 4 * at)
    span = 2 * own[6]
    place = 2 * (minute // own[5]) + 1 - own[6]
    part = place % span
    total = 0
    for later in range(1 + int(part != 0)):
        at = (place // span + later) % own[7] * own[11]
        high = low = 0
        for i in range(count):
            weight = own[12 + i] - _BIAS
            high += (weight >> 7) * (profiles[at + i] - 128)
            low += (weight & 127) * (profiles[at + i] - 128)
        high += low >> 7
        if later:
            high -= total
            high = high // span * part + high % span * part // span
        total += high
    return total


@micropython.viper
def units_at(
    at: int, shift: int, words: object, expert: object, count: int, minute: int, day: int
) -> int:
    """Return `Forecast.units_at` for the plan's first `count` weights. A negative day is none."""
    plan = ptr32(words)
    profiles = expert.week.profiles
    units = int(_usual(at, 0, words, profiles, count, minute))
    if plan[at + 9]:
        knot = minute // (plan[at + 5] * plan[at + 6]) % plan[at + 7]
        if ptr8(expert.week.unseen)[knot >> 3] >> (knot & 7) & 1:
            plan[_WIDTH] <<= 2
    if not plan[at]:
        return units
    timing = expert.timing
    holidays = plan[at + 2]
    if day < 0:
        day = plan[at + 3]
        holidays = 0
    shift = int(level_shift(plan[at], 0, words, timing.level.rows, day))
    if plan[at + 1]:
        shift += int(year_shift(plan[at + 1], 0, words, timing.year, day))
    if holidays:
        kinds = timing.holidays.kinds
        kind = ptr8(
            int(ptr8(kinds))
            + 4 * int(holiday_of(holidays, 0, words, kinds, timing.holidays.listed, day))
        )
        shift += 4 * kind[2] - 512
        plan[_VARIANCE] += 4 * kind[3] * kind[3]
        if kind[1]:
            minute = plan[holidays + 1] * 1440 + minute % 1440
            change = int(_usual(at, 0, words, profiles, count, minute)) - units
            units += int(product(change, kind[1] * 256 // 255, 0, 8))
    if shift < -_MOST_SHIFT or shift > _MOST_SHIFT:
        shift = (shift >> 31 | 1) * _MOST_SHIFT
    if plan[at + 4]:
        return units + int(product(shift, plan[at + 4], 0, 8))
    return int(scaled(units, shift))
