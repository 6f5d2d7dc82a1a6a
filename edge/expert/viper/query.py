"""The steps of `Expert.predict`, up to the mean in units and its width."""

from array import array

import micropython
from micropython import const

from edge.expert.viper.bounds import add_bounds
from edge.expert.viper.fields import add_field, add_square, add_widths, squared, value_of, width_of
from edge.expert.viper.words import Words
from edge.units import NO_WIDENING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
    from typing import Any as object  # the only name that viper has for it

    from edge.expert.decoder import Expert

_BIAS = const(1 << 29)
_UNITS = const(0)
_WIDTH = const(1)
_ROW = const(2)
# After the levels: where each run of words starts, or 0.
_CELL = const(24)
_COVARIATES = const(25)
_TERMS = const(26)
_WIDTHS = const(27)
_SQUARE = const(28)
_WEEK = const(29)
_FIELDS = const(30)
_FEWEST = const(31)
_MOST = const(32)
BOUNDS = 33

_none, _len, _type, _str = None, len, type, str  # objects, and quick to find
levels: "Any" = None  # these two modules are loaded for the experts that need them
week: "Any" = None


def plan_of(expert: "Expert") -> "array[int]":
    """Return an expert's plan: its numbers in one array. OverflowError if they might not fit."""
    global levels, week
    words, cell, own = Words(BOUNDS + 1), expert.cell, expert.covariates
    starts = words.all
    starts[3] = NO_WIDENING
    starts[_FEWEST] = max([0] + [i + 1 for i in range(len(own)) if not own[i].is_optional])
    starts[_MOST] = len(own)
    starts[_CELL] = words.add_signed([cell.lat_e6, cell.lon_e6, cell.seam_e6])
    words.add([len(cell.edges)])
    for edge in cell.edges:
        words.add_signed(edge[:2], 6)
        words.add_signed(edge[2:])
    fields = [add_field(words, field) for field in expert.fields]
    starts[_FIELDS] = words.add([len(fields)] + fields)
    starts[_WIDTHS], starts[BOUNDS] = add_widths(words, expert), add_bounds(words, expert)
    if expert.square:
        starts[_SQUARE] = add_square(words, expert.square)
    if own or expert.terms:
        levels = __import__("edge.expert.viper.levels", None, None, ("",))
        starts[_COVARIATES] = levels.add_covariates(words, own)
    if expert.terms:
        starts[_TERMS] = levels.add_terms(words, expert.terms)
    if expert.week:
        week = __import__("edge.expert.viper.week", None, None, ("",))
        starts[_WEEK] = week.add_week(words, expert.week, expert.timing)
    return array("i", starts)


@micropython.viper
def find(
    words: object,
    expert: object,
    lat_e6: int,
    lon_e6: int,
    minute: object,
    covariates: object,
    site: object,
    day: object,
    street: object,
) -> bool:
    """Work out a query's mean and width, and leave them in the plan's first words.

    False, or an OverflowError, leaves the query to plain Python.
    """
    plan = ptr32(words)
    at = plan[_CELL]
    north = lat_e6 + _BIAS - plan[at]
    east = lon_e6 + _BIAS - plan[at + 1] + 360_000_000 * int(lon_e6 < plan[at + 2] - _BIAS)
    if (north + 0x800000 | east + 0x800000) >> 24:  # 8 degrees
        return False
    for i in range(plan[at + 3]):
        edge = ptr32(int(plan) + 4 * at + 16 + 12 * i)
        if (edge[0] - _BIAS) * north + (edge[1] - _BIAS) * east + edge[2] - _BIAS < 0:
            return False
    given = int(_len(covariates))
    if given < plan[_FEWEST] or given > plan[_MOST]:
        return False
    if plan[_MOST]:
        levels.read_levels(plan[_COVARIATES], 0, words, covariates, given, expert.covariates)
    at = plan[_WEEK]
    plan[_ROW] = count = 0
    when = today = -1
    if at:
        when = int(minute)
        if day is not _none:
            today = int(day)
            when |= today & -0x100000
        if when >> 20:
            return False
        if plan[at + 10] or site is not _none:
            if not plan[at + 10] and _type(site) is not _str:
                site = _str(site)
            if week.is_counted(at, 0, words, expert.week, site, lat_e6, lon_e6):
                count = plan[at + 11]
    if not count:
        key = terms = 0
        if plan[_TERMS]:
            if _type(street) is _str:
                key = int(levels.key_of(street, 1))
            terms = int(levels.total_of(plan[_TERMS], 0, words, key))
        fields = expert.fields
        starts = ptr32(int(plan) + 4 * plan[_FIELDS])
        units = int(value_of(starts[1], 0, words, fields[0], north, east, terms))
        plan[_WIDTH] = int(width_of(plan[_WIDTHS], 0, words))
        if plan[_TERMS]:
            plan[_WIDTH] = plan[_WIDTH] * plan[plan[_TERMS]] >> 5
        if not at:
            if plan[_SQUARE]:
                units = int(squared(plan[_SQUARE], units, words))
            plan[_UNITS] = units
            return True
        count = starts[0]
        plan[at + 12] = units + _BIAS
        for i in range(1, count):
            units = int(value_of(starts[1 + i], 0, words, fields[i], north, east, 0))
            plan[at + 12 + i] = units + _BIAS
    plan[_UNITS] = int(week.units_at(at, 0, words, expert, count, when, today))
    return True
