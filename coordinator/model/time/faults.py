"""Counters that fell silent, stuck, or jumped to another level."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints, blocks
from coordinator.model.time.days import Days, Scale
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.readings import Readings
from coordinator.model.time.steps import FEWEST_DAYS, find_steps
from coordinator.model.time.weekdays import weekday_effects
from edge.expert.time.holidays import FIRST_LISTED
from edge.units import DAY_MINUTES

OUTAGE, STUCK, STEP = "outage", "stuck", "step"
LEAST_STEP_DAYS = 2 * FEWEST_DAYS
_PERMANENT_DAYS, _LASTING_DAYS = 21, 12


@dataclass(frozen=True)
class Fault:
    """A stretch of time in which one site's counter was out, stuck or at a new level."""

    site: int
    kind: str
    start: int  # minutes, as in the readings
    end: int
    size: float = np.nan  # the value that it stuck at, or the step on the days' scale
    is_clear: bool = True  # False for a step that the season may have caused


def stretches(readings: Readings, rows: Ints, kind: str) -> list[Fault]:
    """A fault of this kind for each unbroken run of these rows of the readings."""
    site, minute, value = readings.site, readings.minute, readings.value
    goes_on = (np.diff(rows) == 1) & (np.diff(site[rows]) == 0)
    goes_on &= (kind != STUCK) | (np.diff(value[rows]) == 0)
    starts, ends = np.r_[rows[:1], rows[1:][~goes_on]], np.r_[rows[:-1][~goes_on], rows[-1:]]
    # After a gap, only the date is known.
    begins, before = minute[starts], np.where(starts, minute[starts - 1], 0)
    begins = np.where(begins - before > DAY_MINUTES, begins - begins % DAY_MINUTES, begins)
    return [
        Fault(
            int(site[first]),
            kind,
            int(begin),
            int(minute[last]) + readings.interval_minutes,
            float(value[first]) if kind == STUCK else np.nan,
        )
        for first, last, begin in zip(starts, ends, begins, strict=True)
    ]


def silences(readings: Readings) -> list[Fault]:
    """An outage for each day or more without a row from a site, while others have rows.

    Only sites that counted on at least 21 days are judged.
    """
    minute, interval, sizes = readings.minute, readings.interval_minutes, readings.sizes()
    lasts = np.cumsum(sizes)[sizes > 0] - 1
    before_gaps = [
        each.start + np.flatnonzero(minute[1:][each] - minute[each] > interval)
        for each in blocks(len(minute) - 1)
    ]
    rows = np.unique(np.concatenate([lasts, *before_gaps]))
    times = np.sort(pd.unique(minute))
    site, start = readings.site[rows], minute[rows] + interval
    end = np.where(np.isin(rows, lasts), times[-1] + interval, minute.take(rows + 1, mode="clip"))
    is_permanent = np.bincount(readings.site_days.site) >= _PERMANENT_DAYS
    others = np.searchsorted(times, end) - np.searchsorted(times, start)
    missed = np.where(readings.sites > 1, others * interval, end - start)
    gaps = np.flatnonzero(is_permanent[site] & (missed >= DAY_MINUTES))
    return [Fault(int(site[i]), OUTAGE, int(start[i]), int(end[i])) for i in gaps]


def plain_levels(days: Days, holidays: Holidays) -> Floats:
    """(sites, days): the levels less each weekday's usual effect, and NaN on holidays."""
    usual = np.where(holidays.kinds(days.days) < FIRST_LISTED, days.levels, np.nan)
    return usual - weekday_effects(usual, days.days, holidays.rest_day)[0]


def steps(readings: Readings, scale: Scale, holidays: Holidays, places: Floats) -> list[Fault]:
    """A fault for each sudden, lasting change of a site's level.

    Each lasts until the site's next step, or its last reading. `places` is (sites, 2), in metres.
    """
    days = Days.of(readings, scale)
    found = find_steps(plain_levels(days, holidays), places)
    last = readings.last_days() + 1
    faults = []
    for step, following in zip(found, [*found[1:], None], strict=False):
        end = (
            days.first + following.at
            if following and following.site == step.site
            else last[step.site]
        )
        faults.append(
            Fault(
                step.site,
                STEP,
                (days.first + step.at) * DAY_MINUTES,
                int(end) * DAY_MINUTES,
                step.size,
                step.is_clear,
            )
        )
    return faults


def later_steps(readings: Readings, found: list[Fault]) -> Floats:
    """For each of the `site_days`, the sum of the steps that its site has taken since.

    A step of the last few days counts only in part, as it may be a festival.
    """
    days, last_days = readings.site_days, readings.last_days()
    shifts: Floats = np.zeros(len(days))
    bounds: Ints = np.searchsorted(days.site, np.arange(readings.sites + 1))
    for step in found:
        day, (first, end) = step.start // DAY_MINUTES, bounds[step.site : step.site + 2]
        trust = min((last_days[step.site] + 1 - day) / _LASTING_DAYS, 1) ** 2
        shifts[first : first + np.searchsorted(days.day[first:end], day)] += trust * step.size
    return shifts
