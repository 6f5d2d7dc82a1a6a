"""The readings of dead and stuck counters."""

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints, blocks, spread_out
from coordinator.model.time.readings import Readings
from coordinator.model.time.weekly import sums_by_cell, weeks_from
from edge.units import DAY_MINUTES

_ALIVE_DAY_TOTAL = 20  # below this, a day of zeros may be chance
_BY_CHANCE = np.log(1e-9)
_SHORTEST_MINUTES = 360
_MISSED_COUNT = 200  # that part of a day would have had, for its zeros to be an outage


def broken_rows(readings: Readings) -> tuple[Ints, Ints]:
    """The zeros of dead counters, and the rows of stuck ones."""
    values, interval = readings.value, readings.interval_minutes
    is_positive = values.min() >= 0
    is_count = is_positive and all(
        np.array_equal(values[rows], np.rint(values[rows])) for rows in blocks(len(values))
    )
    first, length = _runs(readings)
    value, site = values[first], readings.site[first]
    is_long = (length >= 4) & (length * interval >= _SHORTEST_MINUTES)
    dead = np.zeros(0, int)
    if is_count and values.any():
        zeros = is_long & (value == 0)
        dead = readings.site_days.rows(_dead_days(readings))
        dead = np.union1d(dead, _dead_hours(readings, first[zeros], length[zeros]))

    def by_site(weights: Floats) -> Floats:
        return np.bincount(site, weights, readings.sites)

    # How likely a reading is to repeat the last: at its site, at most sites, and for a count.
    # A mean or a share of counts is no whole number, but rests at zero every night as they do.
    may_rest = is_count | (is_positive & (length * interval < DAY_MINUTES))
    counted, is_brief = (value != 0) | ~may_rest, length <= 5
    others, repeats = readings.sizes() - by_site(length), counted * (length - 1)
    rows = others + by_site(counted * length) + 1e-9
    own = by_site(is_brief * repeats) / (others + by_site((counted & is_brief) * length) + 1)
    usual = np.median(by_site(repeats) / rows)
    chance = np.maximum(np.maximum(1.5 * own[site], usual), 1e-3)
    if is_count:
        chance = np.maximum(chance, 0.5 / np.sqrt(np.maximum(value, 1)))
    stuck = (
        is_long
        & counted
        & (length < rows[site] + (usual < 0.5))
        & ((length - 1) * np.log(chance) < _BY_CHANCE)
    )
    return dead, spread_out(first[stuck], length[stuck])[0]


def _runs(readings: Readings) -> tuple[Ints, Ints]:
    """The first row and the length of each run of one value. Of single rows, only the zeros."""
    value, site = readings.value, readings.site
    repeats = np.r_[False, (value[1:] == value[:-1]) & (site[1:] == site[:-1]), False]
    rows = np.flatnonzero(repeats[:-1] | repeats[1:] | (value == 0))
    starts = np.flatnonzero(~repeats[rows])
    return rows[starts], np.diff(starts, append=len(rows))


def _dead_days(readings: Readings) -> Ints:
    """Days of nothing but zeros at a busy site, unless it is closed on that weekday every week."""
    days = readings.site_days
    rates = days.sums(readings.value) / days.sizes
    judged = np.flatnonzero(np.isin(days.site, days.site[rates == 0]))
    site, size, rate = days.site[judged], pd.Series(days.sizes[judged]), pd.Series(rates[judged])
    zero = rate == 0
    usual = rate.where(~zero).groupby(site).transform("median").fillna(np.median(rates[rates > 0]))
    weekday = zero.groupby(7 * site + days.day[judged] % 7)
    closed = weekday.transform("all") & (weekday.transform("size") > 1)
    closed &= zero.groupby(site).transform("mean") < 0.5
    whole = size >= size.groupby(site).transform("max") / 2
    return judged[zero & whole & ~closed & (usual * size >= _ALIVE_DAY_TOTAL)]


def _dead_hours(readings: Readings, first: Ints, length: Ints) -> Ints:
    """Of these runs of zeros, the rows where much was missed and zeros are rare.

    They are not rare where a gate is shut by night.
    """
    rows, run = spread_out(first, length)
    if not len(rows):
        return rows
    mass, total = sums_by_cell(readings)
    usual, cell = weeks_from(mass, total, True).ravel(), readings.cells(rows)
    expected = usual[cell] * _levels_around(readings, usual, rows)
    zeros = np.bincount(readings.cells(readings.value == 0))
    is_rare: Bools = zeros[cell] <= np.maximum(0.25 * mass.ravel()[cell], 1)
    return rows[(np.bincount(run, expected)[run] >= _MISSED_COUNT) & is_rare]


def _levels_around(readings: Readings, usual: Floats, rows: Ints) -> Floats:
    """For each of these rows, its site's week over the `usual` one."""
    days = readings.site_days
    week = np.cumsum(
        (np.diff(days.site, prepend=0) != 0) | (np.diff(days.day // 7, prepend=0) != 0)
    )
    own = week[np.searchsorted(days.first, rows, "right") - 1]
    near = np.isin(week, own)
    part = readings.of_days(near)
    seen, expected = (
        np.bincount(week[near], part.site_days.sums(each))
        for each in (part.value, usual[part.cells()])
    )
    levels: Floats = (seen / (expected + 1e-9))[own]
    return levels
