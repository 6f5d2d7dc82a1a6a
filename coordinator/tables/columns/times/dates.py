"""Dates as cities write them. The order of year, month and day is settled once for a column."""

import calendar
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats
from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.layout import Layout
from edge.units import DAY_SECONDS

UNIX_TIME = re.compile(r"(\d{9}|1\d{9}|1\d{12})(\.\d+)?")
SPREADSHEET_DAYS = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_EARLIEST, _LATEST = -2208988800, 7258118400  # 1900 and 2200
_SPREADSHEET_1970 = 25569
_WORD = r"[^\W\d_]"
_WEEKDAY = rf"(?:{_WORD}[^\d\s]*\s*)?"
_YEAR_FIRST = re.compile(r"(\d{4})\D{1,2}(\d{1,2})\D{1,2}(\d{1,2})\D?")
_EIGHT_DIGITS = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)")
_YEAR_MONTH = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])")
_THREE_NUMBERS = re.compile(_WEEKDAY + r"(\d{1,2})([./ _-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\.?")
_DIGITS = re.compile(r"(\d\d)()(\d\d)(\d{4}|\d\d)")
_NAMED_MONTH = re.compile(
    _WEEKDAY + rf"(\d{{1,2}})(?:st|nd|rd|th|er)?\W*(?:(?:de|of) )?({_WORD}{{3,}})\W*(?:de )?"
    r"(\d{4}|\d\d)"
)
# What pandas reads without a guess: the year comes first, or the month has a name.
_PLAIN_TO_PANDAS = re.compile(r"\d{4}(\D.*)?|\d\d?\D\d{4}|(?=.*[a-z]{3})(.*\b\d{4}\b.*|\D+\W\d\d)")
_LANGUAGES = "ca cs da de el es et fi fr hu it lt lv nb nl pl pt ro ru sk sl sv tr uk"
# Where the year, the month and the day stand, by what comes first.
_ORDERS = {"day": (2, 1, 0), "month": (2, 0, 1), "year": (0, 1, 2)}


def date_seconds(
    texts: Sequence[str], layout: Layout, error: Callable[[Bools, str], InputError]
) -> Floats:
    """Each date as seconds since 1970, or NaN if it is no date.

    It refuses dates whose order of day, month and year is open. `error` words that refusal, given
    which of the texts it is about.
    """
    distinct = set(texts)
    found = _open_to_order(distinct, layout)
    orders = _orders(found.values(), layout)
    if len(orders) > 1:
        options = " or ".join(f"--{each}-first" for each in orders)
        raise error(
            np.array([text in found for text in texts]),
            f"may start with the {' or the '.join(orders)}; give {options}",
        )
    known = {
        text: _in_order(found[text].group(1, 3, 4), orders[0]) if text in found else _plain(text)
        for text in distinct
    }
    seconds = np.array([known[text] for text in texts], float)
    return np.where((seconds >= _EARLIEST) & (seconds <= _LATEST), seconds, np.nan)


def with_shown_order(texts: set[str], layout: Layout) -> Layout:
    """The layout with the order of day, month and year that these dates settle, if any."""
    found = _open_to_order(texts, layout).values()
    orders = _orders(found, layout)
    # Dates that read alike in every order show nothing.
    if layout.year_first or len(orders) > 1 or all(each[1] == each[3] for each in found):
        return layout
    if orders == ["year"]:
        return replace(layout, year_first=True)
    return replace(layout, day_first=orders == ["day"])


def looks_like_a_date(text: str) -> bool:
    """Whether it names a day in some order. A bare number does so only with six or eight digits."""
    if text.isdigit() and len(text) not in (6, 8):
        return False
    if found := _YEAR_FIRST.fullmatch(text) or _EIGHT_DIGITS.fullmatch(text):
        return not np.isnan(_seconds(*found.groups()))
    if found := _THREE_NUMBERS.fullmatch(text) or _DIGITS.fullmatch(text):
        return not np.isnan([_in_order(found.group(1, 3, 4), each) for each in _ORDERS]).all()
    return bool(
        _NAMED_MONTH.fullmatch(text) or re.search(rf"{_WORD}{{3}}\W+\d\d?\D.*\d{{4}}", text)
    )


@lru_cache(1024)
def month_number(text: str) -> int:
    """The month, from 1 to 12, of a text such as 3, Mar, März or marzo; else 0."""
    word = names.plain(text)
    if word.isdecimal() or len(word) < 3:
        return int(word) if word.isdecimal() and len(word) < 3 and int(word) <= 12 else 0
    for languages in ("en", _LANGUAGES):
        months = {number for name, number in _months(languages) if name.startswith(word)}
        if len(months) == 1:
            return months.pop()
    return 0


@cache
def _months(languages: str) -> set[tuple[str, int]]:
    from babel import Locale

    return {
        (names.plain(name), number)
        for language in languages.split()
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in Locale(language).months[context][width].items()
    }


def _open_to_order(texts: set[str], layout: Layout) -> dict[str, re.Match[str]]:
    """Those such as 05/03/24 and 240305."""
    digits = {text for text in texts if text.isdecimal() and 5 <= len(text) <= 8}
    if all(map(_YEAR_MONTH.fullmatch, digits)) and any(text[2:4] > "12" for text in digits):
        digits = set()
    five = {text for text in digits if len(text) == 5}
    # A spreadsheet drops the zero of 050324. Its own numbers of days do not all end alike.
    are_days = all(map(SPREADSHEET_DAYS.fullmatch, five)) and not layout.year_first
    if five == digits and are_days and (len(five) < 3 or len({text[-2:] for text in five}) > 1):
        digits = set()
    found = {text: _THREE_NUMBERS.fullmatch(text) for text in texts}
    for text in digits:
        if not _EIGHT_DIGITS.fullmatch(text):
            found[text] = _DIGITS.fullmatch("0" * (len(text) % 2) + text)
    return {text: each for text, each in found.items() if each}


def _orders(dates: Collection[re.Match[str]], layout: Layout) -> list[str]:
    """Those that the dates leave open."""
    numbers, signs = {each.group(1, 3, 4) for each in dates}, {each[2] for each in dates}
    has_short_years = all(len(each[0]) == len(each[2]) == 2 for each in numbers)
    if layout.year_first and has_short_years:
        return ["year"]
    if layout.day_first is not None or not numbers:
        return ["day" if layout.day_first else "month"]
    listed = list(numbers)
    read = {
        order: np.array([_in_order(each, order) for each in listed]) / DAY_SECONDS
        for order in _ORDERS
        if order != "year" or has_short_years
    }
    valid = {order: days for order, days in read.items() if not np.isnan(days).any()}
    if not valid:  # the best one finds the cell that is no date
        return [min(read, key=lambda order: np.isnan(read[order]).sum())]
    if signs == {"."} and "day" in valid:  # no country writes the month first with points
        valid.pop("month", None)
    if len(running := [order for order, days in valid.items() if _run_daily(days)]) == 1:
        return running
    # With points and slashes the year is last, unless the dates would lie far closer otherwise.
    spans = {order: np.ptp(days) for order, days in valid.items()}
    with_year_first = spans.pop("year", -1)
    if spans and signs <= {".", "/"} and 10 * with_year_first >= min(spans.values()):
        del valid["year"]
    return list(valid)[: 1 if len({days.tobytes() for days in valid.values()}) == 1 else None]


def _run_daily(days: Floats) -> bool:
    """Day after day through a month or into the next, which no wrong order could pretend."""
    ordered = np.unique(days).astype("datetime64[D]")
    follows = np.diff(ordered).astype(int) == 1
    turns = np.diff(ordered.astype("datetime64[M]")).astype(int) > 0
    is_whole_month = len(days) >= 28 and follows.all()
    return bool(is_whole_month or (2 * follows.sum() > len(follows) and (follows & turns).any()))


def _in_order(numbers: Sequence[str], order: str) -> float:
    return _seconds(*(numbers[i] for i in _ORDERS[order]))


def _seconds(year: str, month: str | int, day: str | int) -> float:
    century = 0 if len(year) > 2 else 2000 if int(year) < 70 else 1900
    try:
        seconds = calendar.timegm(date(century + int(year), int(month), int(day)).timetuple())
    except ValueError:
        return np.nan
    return seconds if _EARLIEST <= seconds <= _LATEST else np.nan


def _plain(text: str) -> float:
    """A date that can be read in one way only."""
    if UNIX_TIME.fullmatch(text):
        return float(text) / (1000 if len(text.partition(".")[0]) == 13 else 1)
    if SPREADSHEET_DAYS.fullmatch(text):
        return round((float(text.replace(",", ".")) - _SPREADSHEET_1970) * 1440) * 60
    if found := _YEAR_FIRST.fullmatch(text) or _EIGHT_DIGITS.fullmatch(text):
        return _seconds(*found.groups())
    if found := _YEAR_MONTH.fullmatch(text):
        return _seconds(found[1], found[2], 1)
    if found := _NAMED_MONTH.fullmatch(text):
        return _seconds(found[3], month_number(found[2]), found[1])
    if not _PLAIN_TO_PANDAS.fullmatch(text.lower()) or _THREE_NUMBERS.match(text):
        return np.nan
    try:
        moment = pd.Timestamp(text)
        return np.nan if moment.tzinfo else moment.timestamp()
    except (ValueError, OverflowError):
        return np.nan
