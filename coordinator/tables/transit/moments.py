"""A column of times: minutes, hours, clock times, spans of the day or timestamps."""

import re
from dataclasses import dataclass, replace

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.progress import log
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.layout import Layout
from coordinator.tables.transit.cells import Cells
from coordinator.tables.transit.days import DAY_START_MINUTE, read_stamps
from coordinator.tables.transit.numerals import are_dates, read_numerals

MAX_MINUTES = 300  # of a journey
_NO_DATE = r"^1899-12-3[01][ T]"  # which spreadsheets put before a time alone
_DASH = re.compile(r"\s*(?:-|–|—|~|to|bis)\s*")


@dataclass(frozen=True)
class Moments:
    """Holds a column's times, as minutes."""

    minutes: Floats  # of each row, from midnight; or from FIRST_DATE if dated
    is_dated: bool = False
    span: float = 0  # where the cells themselves are intervals

    def within_days(self) -> tuple[Ints, Floats]:
        """Return the day of each timestamp, and the minutes from that day's midnight."""
        day = np.nan_to_num((self.minutes - DAY_START_MINUTE) // 1440).astype(int)
        return day, self.minutes - 1440 * day

    def until(self, leaving: "Moments") -> Floats:
        """Return the minutes from each time to its row's time of leaving, over midnight too."""
        minutes = leaving.minutes - self.minutes
        if self.is_dated and leaving.is_dated:
            return minutes
        wrapped = minutes % 1440  # past midnight, a clock starts again
        is_mixed = self.is_dated != leaving.is_dated
        minutes = np.where((wrapped <= MAX_MINUTES) | is_mixed, wrapped, minutes)
        minutes[(leaving.minutes == 0) & (minutes < 0)] = np.nan
        return minutes


def read_moments(cells: Cells, layout: Layout, partner: Cells | None = None) -> Moments:
    """Read a column of times in whichever form it has. `partner` is the journeys' other time."""
    text, span = cells.text, 0.0
    if not cells.known.any():
        return Moments(np.full(len(cells.codes), np.nan))
    if (elapsed := cells.sheet.frame[cells.column]).dtype.kind == "m":
        return Moments(elapsed.dt.total_seconds().to_numpy(float) / 60)
    if cells.are_numbers and not are_dates(cells, layout):
        minutes, are_hours = read_numerals(cells, partner, layout)
        if are_hours:
            minutes = _starts_of_hours(cells, minutes)
            span = next(each for each in (60, 30, 15) if not np.nansum(minutes % each))
    else:
        text = text.str.replace(_NO_DATE, "", regex=True).str.replace("[—~]", "-", regex=True)
        first = text[cells.known].head(200)
        are_clocks = not cells.are_numbers and first.map(clock_seconds).notna().mean() >= 0.5
        if not are_clocks and first.str.len().median() >= 6 and first.str.contains(r"\d").any():
            return Moments(read_stamps(cells, layout), True)
        minutes = np.array([clock_seconds(each) for each in text.tolist()]) / 60
    if (wrong := np.isnan(minutes) & cells.known & ~(cells.numbers < 0)).any():
        raise cells.error(wrong, "is no time; write minutes, 08:15 or 2024-03-04 08:15")
    if not cells.are_numbers:
        span = _length(replace(cells, text=text), minutes)
    return Moments(minutes[cells.codes], span=span)


def _starts_of_hours(cells: Cells, minutes: Floats) -> Floats:
    if "ending" in cells.words:
        return (minutes - 60) % 1440
    if (np.nanmin(cells.numbers), np.nanmax(cells.numbers)) != (1, 24):
        return minutes
    log.warning(
        f"{cells.sheet.source}: {cells.column} runs from 1 to 24, so 1 is taken as 00:00-01:00"
    )
    return minutes - 60


def _length(cells: Cells, starts: Floats) -> float:
    """Of spans such as 07:00-08:00 or 07:00-07:59; 0 if the cells are none."""
    if not cells.text.str.contains(_DASH.pattern).any():
        return 0
    ends = np.array([clock_seconds(_DASH.split(each.lower())[-1]) for each in cells.text]) / 60
    lengths = np.ceil((ends - starts) % 1440)
    lengths += lengths % 5 == 4
    rows = lengths[cells.codes]
    usual = int(np.bincount(rows[rows >= 0].astype(int), minlength=1).argmax())
    if (other := cells.known & (lengths != usual)).any():
        raise cells.error(
            other, f"is not {usual} minutes long, as most are; give each length a file of its own"
        )
    return usual
