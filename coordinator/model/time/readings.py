"""Counts with time, as arrays, and the days that they fall into."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coordinator.arrays import Bools, Floats, Ints, blocks, remainder
from edge.units import DAY_MINUTES, WEEK_MINUTES


@dataclass(frozen=True)
class SiteDays:
    """An item for each day on which a site has readings."""

    site: Ints
    day: Ints
    sizes: Ints  # how many readings

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def first(self) -> Ints:
        """The row of each one's first reading."""
        return np.cumsum(self.sizes) - self.sizes

    def sums(self, values: Floats) -> Floats:
        """The sum for each of these days, from a value for each reading."""
        return np.add.reduceat(values, self.first)

    def spread(self, values: Floats) -> Floats:
        """Repeats each day's value for each of its readings."""
        return np.repeat(values, self.sizes)

    def rows(self, chosen: Ints | Bools) -> Ints:
        """The rows of all the readings of the chosen days."""
        sizes = self.sizes[chosen]
        rows = np.repeat(self.first[chosen] - np.cumsum(sizes) + sizes, sizes)
        for each in blocks(len(rows)):
            rows[each] += np.arange(each.start, each.stop)
        return rows


@dataclass(frozen=True)
class Readings:
    """A series of counts, as arrays with an item for each reading.

    Whatever goes by site or by day needs them in order of site and time.
    """

    site: Ints
    minute: Ints  # local, from a Monday at 0:00
    value: Floats
    sites: int
    interval_minutes: int

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Readings":
        part = replace(self, site=self.site[rows], minute=self.minute[rows], value=self.value[rows])
        if "slot" in vars(self):
            vars(part)["slot"] = self.slot[rows]
        return part

    def of_days(self, chosen: Ints | Bools) -> "Readings":
        """The readings of the chosen `site_days`."""
        days = self.site_days
        part = self[days.rows(chosen)]
        vars(part)["site_days"] = SiteDays(days.site[chosen], days.day[chosen], days.sizes[chosen])
        return part

    def with_values(self, value: Floats) -> "Readings":
        """A copy with other values, which keeps what is known of the sites and times."""
        other = copy.copy(self)
        vars(other)["value"] = value
        return other

    @cached_property
    def day(self) -> Ints:
        """Each reading's local day, counted from the Monday before 1970."""
        return self.minute // DAY_MINUTES

    @cached_property
    def slot(self) -> Ints:
        """Each reading's interval of the week, where 0 starts on Monday at 0:00."""
        found = np.empty(len(self), np.int16)
        for rows in blocks(len(self)):
            found[rows] = remainder(self.minute[rows] // self.interval_minutes, self.slots)
        return found

    @property
    def slots(self) -> int:
        """The number of intervals in a week."""
        return WEEK_MINUTES // self.interval_minutes

    def cells(self, rows: Ints | Bools | slice = slice(None)) -> Ints:
        """Where these rows fall in a flat array of (sites, slots)."""
        found: Ints = np.multiply(self.site[rows], self.slots, dtype=np.intp)
        found += self.slot[rows]
        return found

    @cached_property
    def site_days(self) -> SiteDays:
        """The runs of readings that share a site and a day."""
        starts = [np.zeros(min(len(self), 1), int)]
        for rows in blocks(len(self) - 1):
            pairs = slice(rows.start, rows.stop + 1)
            site, day = self.site[pairs], self.minute[pairs] // DAY_MINUTES
            is_new = (day[1:] != day[:-1]) | (site[1:] != site[:-1])
            starts.append(np.flatnonzero(is_new) + rows.start + 1)
        first = np.concatenate(starts)
        site, day = self.site[first].astype(int), self.minute[first].astype(int) // DAY_MINUTES
        return SiteDays(site, day, np.diff(first, append=len(self)))

    def sizes(self) -> Ints:
        """The number of readings of each site."""
        return np.diff(np.searchsorted(self.site, np.arange(self.sites + 1, dtype=self.site.dtype)))

    def means(self) -> Floats:
        """Each site's mean value; 0 for one with no reading."""
        days = self.site_days
        totals = np.bincount(days.site, days.sums(self.value), self.sites)
        return totals / np.maximum(self.sizes(), 1)

    def last_days(self) -> Ints:
        """The day of each site's last reading; 0 for one with no reading."""
        last = np.zeros(self.sites, int)
        np.maximum.at(last, self.site_days.site, self.site_days.day)
        return last


def distinct_days(days: Ints) -> tuple[Ints, Ints]:
    """The distinct days in order, and each item's index among them, without a sort."""
    first = days.min() if days.size else 0
    is_there = np.bincount(days - first) > 0
    return first + np.flatnonzero(is_there), (np.cumsum(is_there) - 1)[days - first]
