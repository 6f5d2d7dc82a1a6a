"""Times that are bare numbers. 815 may be a quarter past eight, or 815 minutes after midnight."""

import numpy as np

from coordinator.arrays import Bools, Floats
from coordinator.tables import names
from coordinator.tables.columns.times.clocks import SLOTS
from coordinator.tables.layout import Layout
from coordinator.tables.transit.cells import Cells

_TWO_DAYS = 2880  # minutes, which a day's records never reach
_LAST_HOUR = 30  # of a service day
_UNITS = {
    "clock": {"hhmm", "hhmmss", "hmm", "clock"},
    "minutes": {"minute", "minutes", "min", "mins", "minuten"},
    "seconds": {"second", "seconds", "sec", "secs"},
    "hours": {*names.HOUR, "hours", "hr"} - {"zeit", "uhrzeit"},
}
_PERIODS = {"half", "quarter", "period", "interval", "slot", "band"}
_STRAYS = 0.02  # of a column's values may be slips of the hand
_BEYOND_CHANCE = 14  # so many numbers all end below 60 once in a thousand times


def are_dates(cells: Cells, layout: Layout) -> bool:
    """Tell whether a column's numbers hold dates.

    Such are seconds since 1970, 202403050815, and a spreadsheet's days such as 45356.34.
    """
    values = _values(cells)
    if not len(values) or np.median(values) >= 1e6:
        return bool(len(values))
    are_days = 30_000 < np.median(values) < 70_000 and (values % 1).any()
    return bool(are_days and not layout.times_as and _named(cells) != "seconds")


def read_numerals(cells: Cells, partner: Cells | None, layout: Layout) -> tuple[Floats, bool]:
    """Return the minutes of each distinct cell, and whether the cells are hours of the day.

    `partner` is the journeys' other time, which is written alike and adds to the evidence.
    """
    both = [cells]
    if partner and partner.are_numbers and not are_dates(partner, layout):
        both += [partner] * ((_named(partner) == "hours") == (_named(cells) == "hours"))
    values = np.unique(np.concatenate([_values(each) for each in both]))
    unit, numbers = layout.times_as or _unit(both, values), cells.numbers
    if unit == "clock":
        minutes = _as_clock(numbers, values)
    else:
        minutes = numbers * {"days": 1440, "hours": 60, "minutes": 1, "seconds": 1 / 60}[unit]
    if unit in ("days", "hours"):  # their few decimals miss the minute
        nearest = np.rint(minutes)
        minutes = np.where(abs(minutes - nearest) < 0.008, nearest, np.rint(minutes * 60) / 60)
    are_hours = unit == "hours" and not (values % 0.25).any()
    return np.where((minutes >= 0) & (minutes < _TWO_DAYS), minutes, np.nan), are_hours


def _values(cells: Cells) -> Floats:
    """0 and less also stand for no time, so they are no evidence."""
    return cells.numbers[cells.numbers > 0]


def _named(cells: Cells) -> str | None:
    return next((unit for unit, words in _UNITS.items() if words & cells.words), None)


def _unit(both: list[Cells], values: Floats) -> str:
    named = next(filter(None, map(_named, both)), None)
    if not len(values):
        return named or "minutes"
    is_whole = not (values % 1).any()
    is_padded = any(each.text.str.fullmatch(r"0\d{3}(\d\d)?").any() for each in both)
    may_be_clock = _is_clock(values).mean() >= 1 - _STRAYS
    if is_padded and may_be_clock:
        return "clock"
    if named in ("minutes", "seconds", "clock"):
        return named
    if is_whole and values.max() <= max(SLOTS) and both[0].words & _PERIODS:
        raise both[0].error(
            both[0].known,
            "may number a period; write its start as 07:30, or give --times-as hours if it is one",
        )
    if np.quantile(values, 0.9, method="lower") <= _LAST_HOUR:
        return _small_unit(both, values, named)
    if named == "hours" and (not may_be_clock or values.max() < 100):
        return named
    if not may_be_clock or not is_whole:
        return "minutes" if np.median(values) < _TWO_DAYS else _seconds(both, values)
    if np.median(values) >= _TWO_DAYS:
        if len(values) >= _BEYOND_CHANCE / 2 or values.max() > 3600 * _LAST_HOUR:
            return "clock"
        return _ask(both[0], "seconds")
    if named == "hours" or _skips_the_sixties(both, values):
        return "clock"
    are_round = len(values) > 2 and not (values % 30).any() and (values % 100 % 30).any()
    return "minutes" if values.max() < 60 or are_round else _ask(both[0], "minutes")


def _small_unit(both: list[Cells], values: Floats, named: str | None) -> str:
    """Of numbers that stay within a day's hours."""
    if values.max() < 2 and (values % 1).any() and not (named and not (values % 0.25).any()):
        return "days"
    if not named and len(both) > 1 and np.median(abs(_differences(both))) > 2:
        return "minutes"
    hundredths = np.round(values % 1 * 100, 6)
    is_dotted = not (hundredths % 1).any() and hundredths.max() < 60 and (hundredths % 25).any()
    return "clock" if is_dotted else "hours"  # 8.15 is a clock's, and 8.25 or 8.75 a decimal


def _seconds(both: list[Cells], values: Floats) -> str:
    """Large numbers might also be minutes of a week, or a spreadsheet's days."""
    took = np.median(abs(_differences(both))) if len(both) > 1 else 0
    if took >= 120 or (np.ptp(values) > 7200 and np.median(values) > 7 * 1440):
        return "seconds"
    raise both[0].error(
        both[0].numbers >= _TWO_DAYS,
        "is no time of day; write it as 08:15, or give --times-as seconds if it counts them",
    )


def _skips_the_sixties(both: list[Cells], values: Floats) -> bool:
    """Whether numbers that all end below 60 do so by more than chance."""
    hours = np.unique(values // 100)
    if (values >= 1700).mean() > 0.1:  # as minutes, these are past 04:20 of the next day
        return True
    if len(values) > 2 and not (values % 100 % 15).any() and (values % 15).any():
        return True
    if len(values) >= _BEYOND_CHANCE and (len(hours) > 3 or (np.diff(hours) == 1).any()):
        return True
    if len(both) == 1:
        return False
    # As minutes, a journey from 755 to 805 takes 40 more than its like within an hour.
    entry, leaving = (each.numbers[each.codes] for each in both)
    took, turns = abs(leaving - entry), abs(leaving // 100 - entry // 100)
    within, across = took[turns == 0], took[turns == 1]
    return min(len(within), len(across)) > 1 and across.min() > within.max() + 20


def _differences(both: list[Cells]) -> Floats:
    first, second = (each.numbers[each.codes] for each in both)
    known = (second - first)[(first >= 0) & (second >= 0)]
    return known if len(known) else np.zeros(1)


def _ask(cells: Cells, other: str) -> str:
    raise cells.error(
        cells.numbers >= min(60, np.nanmax(cells.numbers)),
        f"may be a clock time or {other} from midnight; give --times-as clock or "
        f"--times-as {other}",
    )


def _is_clock(values: Floats) -> Bools:
    return ~np.isnan(_as_clock(values, values))


def _as_clock(numbers: Floats, values: Floats) -> Floats:
    """Of 815, 81500 or 8.15, as the column's `values` are written."""
    if len(values) and (values % 1).any() and np.median(values) <= _LAST_HOUR:
        numbers = np.round(numbers * 100, 6)
    if not len(values) or np.median(values) < _TWO_DAYS:
        numbers = numbers * 100
    hour, minute, second = numbers // 10_000, numbers // 100 % 100, numbers % 100
    is_valid = (hour < 48) & (minute < 60) & (second < 60)
    return np.where(is_valid, hour * 60 + minute + second / 60, np.nan)
