"""The hours and the days that a user asks about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, some
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.transit.days import FIRST_DATE, WEEKDAYS, day_label

QUARTER = 15
QUARTERS = (2 * 1440 + 300) // QUARTER + 1  # a day's journeys may run far past midnight


@dataclass(frozen=True)
class Span:
    """Minutes of every day. It may run over midnight."""

    start: float = 0
    length: float = 1440

    @classmethod
    def of(cls, text: str | None, option: str) -> "Span":
        if not text:
            return cls()
        start, end = (
            clock_seconds(each) / 60 for each in text.replace("–", "-").partition("-")[::2]
        )
        length = end - start + 1440 * (end < start)
        if not length > 0:
            raise InputError(f"{option} takes a span such as 07:00-10:00, not '{text[:40]}'")
        return cls(start, min(length, 1440))

    def __str__(self) -> str:
        end = self.start + self.length
        return f"{clock(self.start)}-{clock(end - 1440 * (end > 1440 > self.start))}"

    @property
    def is_all_day(self) -> bool:
        return self.length >= 1440

    @cached_property
    def quarters(self) -> Bools:
        """Those that start within it."""
        return self.holds(np.arange(QUARTERS) * QUARTER)

    def holds(self, minute: Floats) -> Bools:
        return self.left(minute) > 0

    def left(self, minute: Floats) -> Floats:
        """Minutes until its end, for those within it."""
        if self.is_all_day:
            return np.full(len(minute), np.inf)
        return self.length - (minute - self.start) % 1440


class Days:
    """The days of some journeys. A file that begins at midnight has the last hours of the day
    before, which are no day of their own: they stand in for those that its last day lacks."""

    def __init__(self, day: Ints, entry: Floats) -> None:
        self.all = np.unique(day)
        self.whole = np.unique(day[entry < 1440]) if (entry < 1440).any() else self.all
        ends = self.whole[np.diff(self.whole, append=self.whole[-1] + 2) > 1]  # of each run of days
        last = ends[np.minimum(np.searchsorted(ends, self.all), len(ends) - 1)]
        self._counted_as = np.where(np.isin(self.all, self.whole), self.all, last)

    def counted_as(self, day: Ints) -> Ints:
        return self._counted_as[np.searchsorted(self.all, day)]


def clock(minute: float) -> str:
    return "{:02}:{:02}".format(*divmod(int(minute), 60))


def chosen_days(present: Ints, wanted: Sequence[str], option: str = "--days") -> Ints:
    """Weekday names, dates, and ranges of dates. By default the weekdays, if there are any."""
    if not wanted:
        return present[present % 7 < 5] if (present % 7 < 5).any() else present
    labels = np.array([day_label(day) for day in present.tolist()])
    chosen = np.zeros(len(present), bool)
    for name in (each.strip() for each in wanted):
        matches = (np.array(WEEKDAYS)[present % 7] == name[:3].title()) | (labels == name)
        if re.fullmatch(r"\d{4}-\d\d-\d\d:\d{4}-\d\d-\d\d", name):
            matches = (labels >= name[:10]) & (labels <= name[11:])
        if not matches.any():
            raise InputError(f"no journey is on '{name[:40]}'; {option} can name {some(labels, 7)}")
        chosen |= matches
    return present[chosen]


def named_days(wanted: Sequence[str]) -> Ints:
    """Weekday names and dates, with no journeys to choose among. By default the weekdays."""
    days = []
    for name in (each.strip() for each in wanted or WEEKDAYS[:5]):
        try:
            is_named = name[:3].title() in WEEKDAYS
            days.append(
                WEEKDAYS.index(name[:3].title())
                if is_named
                else (date.fromisoformat(name) - FIRST_DATE.date()).days
            )
        except ValueError:
            raise InputError(
                f"--days takes days such as Sat or 2024-03-05, not '{name[:40]}'"
            ) from None
    return np.array(days)
