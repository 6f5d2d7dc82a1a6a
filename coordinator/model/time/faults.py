"""Counters that fell silent, stuck, or jumped to another level."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.time.days import Days, Scale
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.readings import Readings, dead_rows
from coordinator.model.time.steps import FEWEST_DAYS, find_steps
from coordinator.model.time.weekdays import weekday_effects
from coordinator.model.time.weekly import pooled_weeks
from edge.time.holidays import FIRST_LISTED
from edge.units import DAY_MINUTES

OUTAGE, STUCK, STEP = "outage", "stuck", "step"
LEAST_STEP_DAYS = 2 * FEWEST_DAYS
_BY_CHANCE = np.log(1e-9)
_SHORTEST_MINUTES = 360
_MISSED_COUNT = 200  # that part of a day would have had, for its zeros to be an outage
_PERMANENT_DAYS, _LASTING_DAYS = 21, 12


@dataclass(frozen=True)
class Fault:
    site: int
    kind: str
    start: int  # minutes, as in the readings
    end: int
    size: float = np.nan  # the value that it stuck at, or the step on the days' scale
    is_clear: bool = True  # False for a step that the season may have caused


def broken_rows(readings: Readings) -> tuple[Bools, Bools]:
    """The zeros of dead counters, and the rows of stuck ones, in order of site and time."""
    value, site = readings.value, readings.site
    repeats = np.r_[False, (np.diff(value) == 0) & (np.diff(site) == 0)]
    run = np.cumsum(~repeats)
    length = np.bincount(run)[run]
    is_long = (length >= 4) & (length * readings.interval_minutes >= _SHORTEST_MINUTES)
    dead = dead_rows(readings)
    is_count = value.min() >= 0 and not (value % 1).any()
    if is_count and (zeros := is_long & (value == 0) & ~dead).any():
        dead |= (
            zeros
            & (np.bincount(run, _expected(readings))[run] >= _MISSED_COUNT)
            & _is_rare(readings)
        )
    # How likely a reading is to repeat the last: at its site, at most sites, and for a count.
    # A mean or a share of counts is no whole number, but rests at zero every night as they do.
    may_rest = is_count | ((value.min() >= 0) & (length * readings.interval_minutes < DAY_MINUTES))
    counted = (value != 0) | ~may_rest
    rows = np.bincount(site, counted, readings.sites) + 1e-9
    brief = np.bincount(site, counted & repeats & (length <= 5), readings.sites)
    own = brief / (np.bincount(site, counted & (length <= 5), readings.sites) + 1)
    usual = np.median(np.bincount(site, counted & repeats, readings.sites) / rows)
    chance = np.maximum(np.maximum(1.5 * own[site], usual), 1e-3)
    if is_count:
        chance = np.maximum(chance, 0.5 / np.sqrt(np.maximum(value, 1)))
    stuck = (
        is_long
        & counted
        & (length < rows[site] + (usual < 0.5))
        & ((length - 1) * np.log(chance) < _BY_CHANCE)
    )
    return dead, stuck


def stretches(readings: Readings, rows: Bools, kind: str) -> list[Fault]:
    """Each unbroken run of these rows."""
    same = np.r_[False, (np.diff(readings.site) == 0) & rows[1:] & rows[:-1]]
    same &= (kind != STUCK) | np.r_[False, np.diff(readings.value) == 0]
    starts, ends = np.flatnonzero(rows & ~same), np.flatnonzero(rows & ~np.r_[same[1:], False])
    # After a gap, only the date is known.
    minute = readings.minute
    begins = np.where(np.diff(minute, prepend=0) > DAY_MINUTES, readings.day * DAY_MINUTES, minute)
    return [
        Fault(
            int(readings.site[first]),
            kind,
            int(begins[first]),
            int(readings.minute[last]) + readings.interval_minutes,
            float(readings.value[first]) if kind == STUCK else np.nan,
        )
        for first, last in zip(starts, ends, strict=True)
    ]


def silences(readings: Readings) -> list[Fault]:
    """A day or more with no row, at a site that counts for weeks, while others have rows."""
    site, start = readings.site, readings.minute + readings.interval_minutes
    is_last = np.r_[np.diff(site) > 0, True]
    end = np.where(is_last, start.max(), np.roll(readings.minute, -1))
    first = np.unique(readings.site * 2**20 + readings.day, return_index=True)[1]
    is_permanent = np.bincount(site[first], minlength=readings.sites) >= _PERMANENT_DAYS
    times = np.unique(readings.minute)
    others = np.searchsorted(times, end) - np.searchsorted(times, start)
    missed = np.where(readings.sites > 1, others * readings.interval_minutes, end - start)
    gaps = np.flatnonzero(is_permanent[site] & (missed >= DAY_MINUTES))
    return [Fault(int(site[i]), OUTAGE, int(start[i]), int(end[i])) for i in gaps]


def plain_levels(days: Days, holidays: Holidays) -> Floats:
    """Without holidays, and without what each weekday usually does."""
    usual = np.where(holidays.kinds(days.days) < FIRST_LISTED, days.levels, np.nan)
    return usual - weekday_effects(usual, days.days, holidays.rest_day)[0]


def steps(readings: Readings, scale: Scale, holidays: Holidays, places: Floats) -> list[Fault]:
    """Each lasts until the site's next, or its last reading."""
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
    """For each reading, the sum of its site's steps since. A young one may yet be a festival."""
    shifts: Floats = np.zeros(len(readings))
    bounds: Ints = np.searchsorted(readings.site, np.arange(readings.sites + 1))
    last_days = readings.last_days()
    for step in found:
        trust = min((last_days[step.site] + 1 - step.start // DAY_MINUTES) / _LASTING_DAYS, 1) ** 2
        first, end = bounds[step.site : step.site + 2]
        shifts[first : first + np.searchsorted(readings.minute[first:end], step.start)] += (
            trust * step.size
        )
    return shifts


def _expected(readings: Readings) -> Floats:
    """The site's usual week, at the level of the rows around."""
    usual = pooled_weeks(readings, np.ones(len(readings)), True)[readings.site, readings.slot]
    block = pd.factorize(readings.site * 2**20 + readings.day // 7)[0]
    expected: Floats = (
        usual * (np.bincount(block, readings.value) / (np.bincount(block, usual) + 1e-9))[block]
    )
    return expected


def _is_rare(readings: Readings) -> Bools:
    """Whether zeros are rare in each row's slot, as they are not where a gate is shut by night."""
    cell = readings.site * readings.slots + readings.slot
    zeros = np.bincount(cell, readings.value == 0)[cell]
    rare: Bools = zeros <= np.maximum(0.25 * np.bincount(cell)[cell], 1)
    return rare
