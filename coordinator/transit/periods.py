"""The hours and the days that a user asks about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, some
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.transit.days import DAY_START_MINUTE, FIRST_DATE, WEEKDAYS, day_label
from coordinator.tables.transit.moments import MAX_MINUTES

QUARTER = 15
QUARTERS = (2 * 1440 + MAX_MINUTES) // QUARTER + 1  # a day's journeys may run far past midnight
_MOST_DAYS = 28  # of a range for which paths are listed
_STRAY_SHARE, _THIN_SHARE = 0.05, 0.5  # of a usual day's riders


@dataclass(frozen=True)
class Span:
    """A span is the same minutes of every day. It may run over midnight."""

    start: float = 0
    length: float = 1440

    @classmethod
    def of(cls, text: str | None, option: str) -> "Span":
        """Read a text such as 07:00-10:00; with none, all day. An error names `option`."""
        if not text:
            return cls()
        start, end = (
            clock_seconds(each) / 60 for each in str(text).replace("–", "-").partition("-")[::2]
        )
        length = end - start + 1440 * (end < start)
        if not length > 0 or not cls(start, length).quarters.any():
            raise InputError(f"{option} takes a span such as 07:00-10:00, not '{text!s:.40}'")
        return cls(start, min(length, 1440))

    def __str__(self) -> str:
        end = self.start + self.length
        return f"{clock(self.start)}-{clock(end - 1440 * (end > 1440 > self.start))}"

    @property
    def is_all_day(self) -> bool:
        """Tell whether the span leaves out no hour."""
        return self.length >= 1440

    @cached_property
    def quarters(self) -> Bools:
        """Tell which of a day's QUARTERS start within the span."""
        return self.holds(np.arange(QUARTERS) * QUARTER)

    def holds(self, minute: Floats) -> Bools:
        """Tell whether each minute, counted from midnight, lies within the span."""
        return self.left(minute) > 0

    def left(self, minute: Floats) -> Floats:
        """Return the minutes until the span ends, which are above 0 only within it."""
        if self.is_all_day:
            return np.full(len(minute), np.inf)
        return self.length - (minute - self.start) % 1440


class Days:
    """Tells which days some journeys are on, and which of them make a mean day.

    A file that begins or ends at another hour than its days do has a night's hours of one day more.
    They stand in for those that its last day lacks. A day with hardly any riders is a stray.
    """

    def __init__(self, day: Ints, entry: Floats, count: Floats) -> None:
        self.all, which = np.unique(day, return_inverse=True)
        is_night = np.bincount(which, (entry >= DAY_START_MINUTE) & (entry < 1440)) == 0
        is_night &= np.isin(self.all - 1, self.all[~is_night]) | np.isin(
            self.all + 1, self.all[~is_night]
        )
        self.riders = np.bincount(which, count)
        usual = np.quantile(self.riders, 0.5, weights=self.riders, method="inverted_cdf")
        is_stray = self.riders < _STRAY_SHARE * usual
        self.whole, self.strays = self.all[~is_night & ~is_stray], self.all[~is_night & is_stray]
        if not len(self.whole):  # a night service
            is_night, self.whole = np.zeros_like(is_night), self.all[~is_stray]
        ends = self.whole[np.diff(self.whole, append=self.whole[-1] + 2) > 1]  # of each run of days
        last = ends[np.minimum(np.searchsorted(ends, self.all - 1), len(ends) - 1)]
        self._counted_as = np.where(is_night, last, self.all)

    def counted_as(self, day: Ints) -> Ints:
        """Return the day that each counts toward: itself, unless it is only a night's hours."""
        return self._counted_as[np.searchsorted(self.all, day)]

    def chosen(
        self, wanted: Sequence[str], option: str = "--days", among: Ints | None = None
    ) -> Ints:
        """Return the days that weekday names, dates or ranges of dates stand for.

        With none, they are the weekdays, if there are any. `among` limits the choice.
        """
        whole = self.whole if among is None else among
        if not wanted:
            return whole[whole % 7 < 5] if (whole % 7 < 5).any() else whole
        found = []
        for name in (each.strip() for each in wanted):
            days = _called(name, whole)
            found.append(days if len(days) or among is not None else _called(name, self.strays))
            if not len(found[-1]):
                labels = some(map(day_label, whole.tolist()), 7)
                raise InputError(f"no journey is on '{name[:40]}'; {option} can name {labels}")
        return np.unique(np.concatenate(found))

    def caveats(self, chosen: Ints) -> list[str]:
        """Return sentences on the strays that were left out, and the thin days that were not."""
        riders = self.riders[np.searchsorted(self.all, chosen)]
        thin = chosen[
            (riders < _THIN_SHARE * riders.max()) & ((chosen % 7 < 5) | (chosen % 7 >= 5).all())
        ]
        return [
            sentence.format(some(map(day_label, days.tolist())))
            for days, sentence in (
                (
                    np.setdiff1d(self.strays, chosen),
                    "The mean day leaves out {}, with hardly any journeys.",
                ),
                (thin, "The mean day includes {}, with under half the journeys of another day."),
            )
            if len(days)
        ]


def _called(name: str, days: Ints) -> Ints:
    labels = np.array([day_label(day) for day in days.tolist()], str)
    if re.fullmatch(r"\d{4}-\d\d-\d\d:\d{4}-\d\d-\d\d", name):
        return days[(labels >= name[:10]) & (labels <= name[11:])]
    return days[(np.array(WEEKDAYS)[days % 7] == name[:3].title()) | (labels == name)]


def clock(minute: float) -> str:
    """Write minutes from midnight as 07:30. The hours go on past 24."""
    return "{:02}:{:02}".format(*divmod(int(minute), 60))


def named_days(wanted: Sequence[str]) -> Ints:
    """Return the days that names, dates or ranges stand for; by default Monday to Friday.

    Unlike `Days.chosen`, it needs no journeys to choose among.
    """
    found = []
    for name in (each.strip() for each in wanted or WEEKDAYS[:5]):
        start = pd.to_datetime(name[:10], format="%Y-%m-%d", errors="coerce")
        near = np.arange(7) if pd.isna(start) else (start - FIRST_DATE).days + np.arange(_MOST_DAYS)
        found.append(_called(name, near))
        if not len(found[-1]):
            raise InputError(f"--days takes days such as Sat or 2024-03-05, not '{name[:40]}'")
    return np.concatenate(found)
