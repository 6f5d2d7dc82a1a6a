"""Counts with time, made ready: their sites, their holidays, and what is broken in them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints, blocks, compacted, looked_up
from coordinator.errors import InputError, some
from coordinator.model.area import Area, metres
from coordinator.model.observations.spikes import without_spikes
from coordinator.model.time import faults
from coordinator.model.time.broken import broken_rows
from coordinator.model.time.days import Scale, date_of
from coordinator.model.time.faults import OUTAGE, STUCK, Fault
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.medians import Groups
from coordinator.model.time.readings import Readings
from coordinator.model.time.region import NONE, Calendar
from coordinator.model.time.series import TimeSeries
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from coordinator.tables.counts.parts import seconds_of
from coordinator.tables.transit.days import NAMED_WEEK

_BLIP = 3
_STRAY_GAP, _MOST_STRAYS = pd.Timedelta(days=183), 10


@dataclass(frozen=True)
class History:
    """The sound readings of a series of counts, and the faults that were found in it."""

    sites: pd.DataFrame  # each one's latest row, by its name
    readings: Readings  # without those that are surely broken
    by_position: bool
    calendar: Calendar
    scale: Scale
    broken: list[tuple[str, Fault]]  # by the site's name, as a site may have no other reading

    @classmethod
    def of(
        cls, series: TimeSeries, interval_minutes: int, calendar: Calendar | None, is_count: bool
    ) -> "History":
        """Leaves out dead and stuck counters and stray dates, and clips spikes.

        It overwrites the arrays of `series`. Without a `calendar`, the holidays are those of where
        the sites are.
        """
        counts = series.counts
        if (recent := _without_strays(counts)) is not counts:
            series = TimeSeries.of(recent)
        sites, readings = series.latest_rows(), series.readings(interval_minutes)
        dead, stuck = broken_rows(readings)
        found = faults.stretches(readings, dead, OUTAGE) + faults.stretches(readings, stuck, STUCK)
        broken = [(sites.index[each.site], each) for each in found + faults.silences(readings)]
        for rows, what in (
            (dead, "zeros, taken for a dead counter"),
            (stuck, "one repeated value, taken for a stuck counter"),
        ):
            if len(rows):
                days = readings[rows].site_days
                names = some(sites.index[np.unique(days.site)])
                log.warning(
                    f"left out {number_of(len(rows), 'row')} of {what} (on "
                    f"{number_of(len(days), 'day')}; at {names})"
                )
        is_sound = np.ones(len(readings), bool)
        is_sound[dead] = is_sound[stuck] = False
        if not is_sound.any():
            raise InputError("every counter is dead or stuck; check the column of counts")
        site, minute, value = (
            compacted(each, is_sound) for each in (series.site, series.minute, series.value)
        )
        readings = Readings(site, minute, value, len(sites), interval_minutes)
        if not (alive := readings.sizes() > 0).all():
            site = looked_up(np.cumsum(alive, dtype=site.dtype) - 1, site)
            readings = replace(readings, site=site, sites=int(alive.sum()))
        readings = readings.with_values(_tamed(readings.value))
        calendar = calendar or _usual_calendar(sites, counts["time"])
        scale = Scale.of(readings, is_count)
        return cls(sites.iloc[alive], readings, "sensor_id" not in counts, calendar, scale, broken)

    @property
    def last_time(self) -> pd.Timestamp:
        """The local time of the latest row of any site."""
        return self.sites["time"].max()

    @cached_property
    def holidays(self) -> Holidays:
        """The calendar's holidays over these readings and beyond, with nothing learnt yet."""
        days = self.readings.site_days.day
        return Holidays.of(self.calendar, int(days.min()), int(days.max()))

    @cached_property
    def places(self) -> Floats:
        """(sites, 2): metres north and east of the middle of the sites."""
        area = Area.around(self.sites["lat"], self.sites["lon"])
        return metres(area.positions(self.sites["lat"], self.sites["lon"]), area.centre)

    @cached_property
    def steps(self) -> list[Fault]:
        """The sudden, lasting changes of level at single sites."""
        return faults.steps(self.readings, self.scale, self.holidays, self.places)

    @cached_property
    def later_steps(self) -> Floats:
        """For each of the readings' `site_days`, the sum of its site's clear steps since."""
        return faults.later_steps(self.readings, [each for each in self.steps if each.is_clear])

    def at_present_levels(self) -> Readings:
        """The readings as if each counter that stepped had been at its new level all along.

        A single reading far above its neighbours is replaced by the usual one.
        """
        if steps := [each for each in self.steps if each.is_clear]:
            names = self.sites.index[[each.site for each in steps]].unique()
            latest = date_of(np.array([max(each.start for each in steps) // 1440]))[0]
            log.warning(
                f"{number_of(len(names), 'site')} stepped to another level, the last on "
                f"{latest:%Y-%m-%d}, "
                f"and {agreeing(len(names), 'is learnt at its', 'are learnt at their')} new one "
                f"({some(names)}); `leafcast check` lists the steps"
            )
        value, days = _without_blips(self.readings), self.readings.site_days
        moved = self.later_steps != 0
        rows, by = days.rows(moved), np.repeat(self.later_steps[moved], days.sizes[moved])
        value[rows] = self.scale.shifted(value[rows], by)
        return self.readings.with_values(value)


def _without_strays(counts: pd.DataFrame) -> pd.DataFrame:
    """A few rows long after all the others have a wrong date, and would pass for the present."""
    times = counts["time"]
    seconds = seconds_of(times)
    if (
        np.count_nonzero(seconds > seconds.max() - _STRAY_GAP // pd.Timedelta(seconds=1))
        > _MOST_STRAYS
    ):
        return counts
    latest = times.nlargest(len(times) // 1000 + 1)
    gaps = np.flatnonzero(latest.diff(-1) > _STRAY_GAP)
    if not len(gaps) or gaps[-1] >= _MOST_STRAYS:
        return counts
    log.warning(
        f"left out {number_of(gaps[-1] + 1, 'row')} dated up to {times.max():%Y-%m-%d}, "
        "over half a year after all the others"
    )
    return counts[times <= latest.iloc[gaps[-1] + 1]]


def _tamed(value: Floats) -> Floats:
    """An overflow stands alone, or repeats one value. A festival rises and falls."""

    def is_sustained(rows: Ints, median: float) -> Bools:
        own, beside = value[rows], value.take([rows - 1, rows + 1], mode="wrap")
        return np.any((beside != own) & (np.abs(beside - own) < 0.8 * np.abs(own - median)), 0)

    return without_spikes(value, is_sustained)


def _without_blips(readings: Readings) -> Floats:
    """One reading far above those beside it, and above its slot's usual, must not lift its day."""
    value = readings.value.copy()
    if value.min() < 0 or readings.slots == 7:
        return value
    slack, pieces = 0.2 * readings.means(), blocks(len(value))
    # Few readings are so far above even the one before.
    rows = np.concatenate(
        [
            each.start + np.flatnonzero(value[each] > _BLIP * _before(value, each) + 5)
            for each in pieces
        ]
    )
    beside = value.take([rows - 1, rows + 1], mode="wrap").max(0)
    stands_out = value[rows] > _BLIP * (beside + slack[readings.site[rows]]) + 5
    if not len(rows := rows[stands_out]):
        return value
    is_suspect = np.zeros(readings.sites * readings.slots, bool)
    is_suspect[readings.cells(rows)] = True
    alike = np.concatenate([is_suspect[readings.cells(each)] for each in pieces])
    medians = Groups(readings.cells(alike)).medians(value[alike])
    usual = np.maximum(medians[readings.cells(rows)], beside[stands_out])
    is_blip = value[rows] > _BLIP * (usual + slack[readings.site[rows]]) + 5
    value[rows[is_blip]] = usual[is_blip]
    return value


def _before(value: Floats, rows: slice) -> Floats:
    return np.r_[value[rows.start - 1], value[rows][:-1]]


def _usual_calendar(sites: pd.DataFrame, times: "pd.Series") -> Calendar:
    # Loads that `transit` made from names of weekdays have this week for their dates.
    if (
        sites["time"].max() < (end := NAMED_WEEK + pd.Timedelta(days=8))
        and times.between(NAMED_WEEK, end, "left").all()
    ):
        return Calendar()
    calendar = Calendar.at(sites["lat"], sites["lon"])
    if calendar.name == NONE:
        log.warning(
            "no holidays are known for where the sites are; `train --holidays FILE` takes their "
            "dates, as do `check` and `compare`"
        )
    return calendar
