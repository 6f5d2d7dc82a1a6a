"""Counts with time, made ready: their sites, their holidays, and what is broken in them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.arrays import Floats
from coordinator.errors import InputError, some
from coordinator.model.area import Area, metres
from coordinator.model.spikes import without_spikes
from coordinator.model.time import faults
from coordinator.model.time.days import Scale, date_of
from coordinator.model.time.faults import OUTAGE, STUCK, Fault
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.readings import Readings, gather
from coordinator.model.time.region import NONE, Calendar
from coordinator.progress import log
from coordinator.tables.transit.days import NAMED_WEEK

_BLIP = 3
_STRAY_GAP, _MOST_STRAYS = pd.Timedelta(days=183), 10


@dataclass(frozen=True)
class History:
    sites: pd.DataFrame  # each one's latest row, by its name
    readings: Readings  # without those that are surely broken
    by_position: bool
    calendar: Calendar
    scale: Scale
    broken: list[tuple[str, Fault]]  # by the site's name, as a site may have no other reading

    @classmethod
    def of(
        cls, counts: pd.DataFrame, interval_minutes: int, calendar: Calendar | None, is_count: bool
    ) -> "History":
        sites, readings = gather(_without_strays(counts), interval_minutes)
        dead, stuck = faults.broken_rows(readings)
        found = faults.stretches(readings, dead, OUTAGE) + faults.stretches(readings, stuck, STUCK)
        broken = [(sites.index[each.site], each) for each in found + faults.silences(readings)]
        for rows, what in (
            (dead, "zeros, taken for a dead counter"),
            (stuck, "one repeated value, taken for a stuck counter"),
        ):
            if rows.any():
                days = len(np.unique(readings.site[rows] * 2**20 + readings.day[rows]))
                names = some(sites.index[np.unique(readings.site[rows])])
                log.warning(
                    f"left out {rows.sum():,} rows of {what} (on {days:,} days; at {names})"
                )
        if not len(readings := readings[~(dead | stuck)]):
            raise InputError("every counter is dead or stuck; check the column of counts")
        alive, site = np.unique(readings.site, return_inverse=True)
        readings = replace(readings, site=site, sites=len(alive), value=_tamed(readings))
        calendar = calendar or _usual_calendar(sites, counts["time"])
        scale = Scale.of(readings, is_count)
        return cls(sites.iloc[alive], readings, "sensor_id" not in counts, calendar, scale, broken)

    @property
    def last_time(self) -> pd.Timestamp:
        return self.sites["time"].max()

    @cached_property
    def holidays(self) -> Holidays:
        days = self.readings.day
        return Holidays.of(self.calendar, int(days.min()), int(days.max()))

    @cached_property
    def places(self) -> Floats:
        """In metres."""
        area = Area.around(self.sites["lat"], self.sites["lon"])
        return metres(area.positions(self.sites["lat"], self.sites["lon"]), area.centre)

    @cached_property
    def steps(self) -> list[Fault]:
        return faults.steps(self.readings, self.scale, self.holidays, self.places)

    @cached_property
    def later_steps(self) -> Floats:
        return faults.later_steps(self.readings, [each for each in self.steps if each.is_clear])

    def at_present_levels(self) -> Readings:
        """As if each counter that stepped had been at its new level all along."""
        if steps := [each for each in self.steps if each.is_clear]:
            names = self.sites.index[[each.site for each in steps]].unique()
            latest = date_of(np.array([max(each.start for each in steps) // 1440]))[0]
            log.warning(
                f"{len(names):,} sites stepped to another level, the last on {latest:%Y-%m-%d}, "
                f"and are learnt at their new one ({some(names)}); `leafcast check` lists the steps"
            )
        return replace(
            self.readings, value=self.scale.shifted(_without_blips(self.readings), self.later_steps)
        )


def _without_strays(counts: pd.DataFrame) -> pd.DataFrame:
    """A few rows long after all the others have a wrong date, and would pass for the present."""
    times = counts["time"]
    latest = times.nlargest(len(times) // 1000 + 1)
    gaps = np.flatnonzero(latest.diff(-1) > _STRAY_GAP)
    if not len(gaps) or gaps[-1] >= _MOST_STRAYS:
        return counts
    log.warning(
        f"left out {gaps[-1] + 1:,} rows dated up to {times.max():%Y-%m-%d}, "
        "over half a year after all the others"
    )
    return counts[times <= latest.iloc[gaps[-1] + 1]]


def _tamed(readings: Readings) -> Floats:
    """An overflow stands alone, or repeats one value. A festival rises and falls."""
    value = readings.value
    before, after = np.roll(value, 1), np.roll(value, -1)
    is_sustained = np.zeros(len(value), bool)
    for other in (before, after):
        is_sustained |= (other != value) & (
            np.abs(other - value) < 0.8 * np.abs(value - np.median(value))
        )
    return without_spikes(value, is_sustained)


def _without_blips(readings: Readings) -> Floats:
    """One reading far above those beside it, and above its slot's usual, must not lift its day."""
    value = readings.value
    if value.min() < 0 or readings.slots == 7:
        return value
    slack = 0.2 * (np.bincount(readings.site, value) / np.bincount(readings.site))[readings.site]
    beside = np.maximum(np.roll(value, 1), np.roll(value, -1))
    cell = readings.site * readings.slots + readings.slot
    rows = np.flatnonzero(np.isin(cell, cell[value > _BLIP * (beside + slack) + 5]))
    usual = np.maximum(pd.Series(value[rows]).groupby(cell[rows]).transform("median"), beside[rows])
    value = value.copy()
    value[rows] = np.where(value[rows] > _BLIP * (usual + slack[rows]) + 5, usual, value[rows])
    return value


def _usual_calendar(sites: pd.DataFrame, times: "pd.Series") -> Calendar:
    # Loads that `transit` made from names of weekdays have this week for their dates.
    if times.between(NAMED_WEEK, NAMED_WEEK + pd.Timedelta(days=8), "left").all():
        return Calendar()
    calendar = Calendar.at(sites["lat"], sites["lon"])
    if calendar.name == NONE:
        log.warning(
            "no holidays are known for where the sites are; `train --holidays FILE` takes their "
            "dates, as do `check` and `compare`"
        )
    return calendar
