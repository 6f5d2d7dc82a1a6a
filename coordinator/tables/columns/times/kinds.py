"""What a column's cells look like: stamps, dates, times of day, or parts of them."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from coordinator.tables import names
from coordinator.tables.columns.numbers import MISSING
from coordinator.tables.columns.times.clocks import HALF, SLOTS, clock_seconds, split, split_all
from coordinator.tables.columns.times.dates import (
    SPREADSHEET_DAYS,
    UNIX_TIME,
    looks_like_a_date,
    month_number,
)
from coordinator.tables.sheet import Sheet

_SAMPLE_ROWS = 400
_MOST_TRIED = 6  # columns of a kind
_SHARE = 0.8  # of the cells; the rest may be notes or mistakes
_CLOCK_SIGN = re.compile(r"\d[:h]\d\d|\d\s*([ap]m|h|uhr)\b|^\d\d?\s*[-–]\s*\d\d?$", re.IGNORECASE)
# The date that databases put before a bare time of day, and a whole number's fraction.
_PADDING = re.compile(r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]|\.0$")
_SUMMARY = re.compile(names.SUMMARY, re.IGNORECASE)


class Kinds:
    """Sorts some of a sheet's columns by the part of a time that their cells could be.

    It judges on a sample of the rows, so that a wide sheet takes no longer than to read it.
    """

    def __init__(self, sheet: Sheet, columns: Sequence[str]) -> None:
        self._sheet, self._columns = sheet, columns
        # At random, as an even step may meet one hour only.
        rows = np.random.default_rng(0).integers(len(sheet), size=_SAMPLE_ROWS * bool(len(sheet)))
        rows = np.arange(len(sheet)) if len(sheet) <= _SAMPLE_ROWS else np.unique(rows)
        cells = sheet.frame.iloc[rows].to_numpy(object)
        self._cells = dict(zip(sheet.frame.columns, cells.T, strict=True))
        self._texts: dict[str, list[str]] = {}

    @cached_property
    def stamps(self) -> list[str]:
        """The columns of dates with a time of day that varies."""
        return [name for name, clocks in self._dated.items() if len(clocks) > 1]

    @cached_property
    def clocked(self) -> list[str]:
        """The columns of dates with any time of day but midnight, even if it never varies."""
        return [name for name, clocks in self._dated.items() if clocks - {0}]

    @cached_property
    def dates(self) -> list[str]:
        """The columns of dates with no time of day, or always the same one."""
        return [name for name, clocks in self._dated.items() if len(clocks) == 1]

    @cached_property
    def hours(self) -> list[str]:
        """The columns that hold times of day beyond doubt."""
        found = [
            name
            for name in self._columns
            if self._mostly(name, _is_clock)
            or name in self.named_hours
            or (self._range(name) == (0, 23) and self._distinct(name) == 24)
        ]
        return found[:_MOST_TRIED]

    @cached_property
    def named_hours(self) -> list[str]:
        """The columns that have a usual name for the hour, and cells that fit it."""
        return [
            name
            for name in self._columns
            if names.plain(name) in names.HOUR_PART and self.is_time_of_day(name)
        ]

    @cached_property
    def perhaps_hours(self) -> list[str]:
        """The columns of whole numbers that run over a day's hours or quarter hours."""

        def runs(name: str) -> bool:
            low, high = self._range(name)
            if low not in range(9) or not 18 <= high <= 2400 or len(self._text(name)) < 12:
                return False
            count = self._distinct(name)
            is_dense = count == high - low + 1 and (high <= 24 or count in SLOTS)
            return is_dense or (high >= 1380 and count in (24, *SLOTS) and self._on_grid(name))

        return list(filter(runs, self._columns))[:_MOST_TRIED]

    @cached_property
    def halves(self) -> list[str]:
        """A list of the first column of am and pm; empty if there is none."""
        found = (name for name in self._columns if self._mostly(name, HALF.fullmatch))
        return list(found)[:1]

    @cached_property
    def years(self) -> list[str]:
        """The columns of years that recur.

        A column with another number in each row is an id, though it may run from 2001 to 2010.
        """
        found = filter(self._is_year, self._columns)
        recurring = (name for name in found if 2 * len(self._text(name)) <= len(self._cells[name]))
        return list(islice(recurring, _MOST_TRIED))

    @cached_property
    def named_day(self) -> list[str]:
        """The columns named for the year, the month and the day; empty unless all are there."""
        year = self._named(
            names.YEAR, lambda name: self._is_year(name) or self._within(name, 0, 99)
        )
        month = self._named(names.MONTH, lambda name: self._mostly(name, month_number))
        day = self._named(names.DAY, lambda name: self._within(name, 1, 31))
        return [year, month, day] if year and month and day else []

    @cached_property
    def unnamed_day(self) -> list[str]:
        """Adjacent columns that could be year, month and day, and any hour and minute."""
        columns = list(self._columns)
        for at in map(columns.index, self.years):
            for three in (columns[at : at + 3], columns[max(at - 2, 0) : at + 1][::-1]):
                if not (len(three) == 3 and self._mostly(three[1], month_number)):
                    continue
                if self._within(three[2], 1, 31):
                    rest = columns[max(map(columns.index, three)) + 1 :]
                    hour = [name for name in rest if name in (*self.hours, *self.perhaps_hours)]
                    hour = hour[:1] or list(filter(self.is_time_of_day, rest[:1]))
                    after = rest[rest.index(hour[0]) + 1 :][:1] if hour else []
                    return [*three, *hour, *filter(self._on_grid_of_minutes, after)]
        return []

    def is_time_of_day(self, name: str) -> bool:
        """Whether most of a column's cells can be read as a time of day, with no date."""
        return name not in self._dated and self._mostly(
            name, lambda text: not np.isnan(clock_seconds(text.zfill(2)))
        )

    def with_minutes(self, hour: str, day: Sequence[str]) -> list[str]:
        """The hour's column, and those of the minute and the second if they stand apart."""

        def is_minute(name: str) -> bool:
            is_plain = names.plain(name).startswith("minut") and self._within(name, 0, 60)
            return name not in day and (is_plain or self._on_grid_of_minutes(name))

        if not self._within(hour, 0, 24) or not (minute := self._named(names.MINUTE, is_minute)):
            return [hour]
        second = self._named(names.SECOND, lambda name: self._within(name, 0, 59))
        return [hour, minute, second] if second else [hour, minute]

    @cached_property
    def _dated(self) -> dict[str, set[float]]:
        """The times of day in each column of dates."""
        found: dict[str, set[float]] = {}
        for name in self._columns:
            if len(found) == 2 * _MOST_TRIED:
                break
            text = self._text(name)
            if not any(len(each) > 4 for each in text[:3]):
                continue
            if self._mostly(name, _is_counted_time):
                found[name] = {float(each) % _day_length(each) for each in text}
            elif any(map(_may_be_dated, text[:5])):
                stamps = split_all(pd.Series(text, dtype="str"))[0]
                if np.mean([looks_like_a_date(each.date) for each in stamps]) >= _SHARE:
                    found[name] = {clock_seconds(each.clock or "0") for each in stamps}
        return found

    def _text(self, name: str) -> list[str]:
        """The distinct cells that hold something."""
        if name not in self._texts:
            cells = (_PADDING.sub("", str(each).strip()) for each in self._cells[name])
            self._texts[name] = [
                each
                for each in dict.fromkeys(cells)
                if each.lower() not in MISSING and (each.isdigit() or not _SUMMARY.search(each))
            ]
        return self._texts[name]

    def _named(self, usual: Sequence[str], fits: Callable[[str], bool]) -> str | None:
        found = [name for name in self._columns if names.plain(name) in usual and fits(name)]
        return min(found, key=lambda name: usual.index(names.plain(name)), default=None)

    def _mostly(self, name: str, fits: Callable[[str], object]) -> bool:
        text = self._text(name)
        return any(map(fits, text[:5])) and sum(bool(fits(x)) for x in text) >= _SHARE * len(text)

    def _range(self, name: str) -> tuple[int, int]:
        """Of a column of whole numbers."""
        text = self._text(name)
        if not text or not all(each.isdecimal() and len(each) < 5 for each in text):
            return -1, -1
        return min(map(int, text)), max(map(int, text))

    def _within(self, name: str, low: int, high: int) -> bool:
        return self._mostly(
            name, lambda each: each.isdecimal() and len(each) < 5 and low <= int(each) <= high
        )

    def _is_year(self, name: str) -> bool:
        return self._within(name, 1970, 2100)

    def _distinct(self, name: str) -> int:
        return int(self._sheet.distinct(name)[1].str.isdecimal().sum())

    def _on_grid(self, name: str) -> bool:
        """Steps of five, as in 0, 15, 30 or 14, 29, 44."""
        return {int(each) % 5 for each in self._text(name) if each.isdecimal()} in ({0}, {4})

    def _on_grid_of_minutes(self, name: str) -> bool:
        return self._within(name, 0, 60) and self._on_grid(name)


def _may_be_dated(text: str) -> bool:
    """A quick look, before a whole column is read."""
    if text.isdigit():
        return len(text) >= 10 or looks_like_a_date(text)
    return len(re.findall(r"\d+", text[:40])) > 2 or looks_like_a_date(split(text).date)


def _is_clock(text: str) -> bool:
    if not _CLOCK_SIGN.search(text[:40]):
        return False
    stamp = split(f"day {text}")
    return not np.isnan(clock_seconds(stamp.clock if stamp.date == "day" else text))


def _is_counted_time(text: str) -> bool:
    """Seconds since 1970, or a spreadsheet's days. Whole minutes tell them from other numbers."""
    if UNIX_TIME.fullmatch(text):
        return float(text) % (_day_length(text) / 1440) == 0
    if "," in text or not SPREADSHEET_DAYS.fullmatch(text) or not 36526 <= float(text) < 55000:
        return False
    minutes = float(text) * 1440
    return "." in text and abs(minutes - round(minutes)) < 0.02


def _day_length(number: str) -> int:
    return {5: 1, 13: 86_400_000}.get(len(number.partition(".")[0]), 86_400)
