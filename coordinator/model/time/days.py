"""Each site's days as one number each, on a scale where seasons, weather and holidays add up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from coordinator.arrays import Floats, Ints, blocks
from coordinator.model.covariates.effects import is_proportional
from coordinator.model.format.encoding import spread_of
from coordinator.model.time.readings import Readings
from coordinator.model.time.weekly import pooled_weeks
from edge.expert.time import ONE
from edge.units import DAY_MINUTES

SHIFTS = ONE / np.log(2)  # of an expert, to 1 on this scale
EPOCH_DAY = 3  # readings count their days from the Monday before 1970
LONGEST_HISTORY_DAYS = 1100
_LEAST_SHARE = 0.3  # of a day's usual total, that its readings must stand for


@dataclass(frozen=True)
class Scale:
    """The scale on which the effects on a day add up.

    It takes logarithms of what varies in proportion to its size, and otherwise divides the values
    by `unit`.
    """

    unit: float  # 0 for logarithms
    floor: float  # keeps a day of zeros finite

    @classmethod
    def of(cls, readings: Readings, is_count: bool = False) -> "Scale":
        """Chooses logarithms for counts and readings like them, and else a plain scale."""
        values = readings.value
        if not ((is_count and values.any()) or is_proportional(values)):
            return cls(3 * spread_of(values), 0)
        one_a_day = readings.interval_minutes / DAY_MINUTES
        return cls(0, one_a_day if is_count else 0.01 * float(values.mean()))

    @property
    def is_proportional(self) -> bool:
        """Whether it takes logarithms, so that effects multiply the values."""
        return not self.unit

    def measure(self, values: Floats) -> Floats:
        """Puts values on this scale."""
        return values / self.unit if self.unit else np.log(np.maximum(values, 0) + self.floor)

    def value(self, measure: Floats) -> Floats:
        """Takes numbers on this scale back to the values' own unit."""
        return measure * self.unit if self.unit else np.maximum(np.exp(measure) - self.floor, 0)

    def change(self, by: Floats) -> Floats:
        """A difference on this scale as a share (0.1 is 10% more), or in the values' unit."""
        return by * self.unit if self.unit else np.expm1(by)

    def shifted(self, values: Floats, by: Floats) -> Floats:
        """The values, in their own unit, moved `by` a difference on this scale."""
        return values + by * self.unit if self.unit else values * np.exp(by)


@dataclass(frozen=True)
class Days:
    """A table of each site's mean reading on each day, on a `Scale`.

    `first` is the day of its first column. Days count from the Monday before 1970.
    """

    first: int
    levels: Floats  # (sites, days); NaN where too little was counted
    shares: Floats  # of each day that was counted
    scale: Scale

    @classmethod
    def of(cls, readings: Readings, scale: Scale, longest: int = LONGEST_HISTORY_DAYS) -> "Days":
        """The table of the last `longest` days. A site's usual day makes up missing hours."""
        return cls.from_levels(readings, *day_levels(readings, scale), scale, longest)

    @classmethod
    def from_levels(
        cls, readings: Readings, levels: Floats, shares: Floats, scale: Scale, longest: int
    ) -> "Days":
        """As `of`, from what `day_levels` has already returned for these readings."""
        site, day = readings.site_days.site, readings.site_days.day
        first = max(int(day.min()), int(day.max()) - longest + 1)
        rows = day >= first
        table = np.full((2, readings.sites, int(day.max()) - first + 1), np.nan)
        for each, values in zip(table, (levels, shares), strict=True):
            each[site[rows], day[rows] - first] = values[rows]
        most = np.fmax.reduce(table[1], axis=1, keepdims=True)
        table[0][~(table[1] >= _LEAST_SHARE * most)] = np.nan
        return cls(first, table[0], np.nan_to_num(table[1]), scale)

    @property
    def days(self) -> Ints:
        """The number of the day that each column stands for."""
        return self.first + np.arange(self.levels.shape[1])


def day_levels(readings: Readings, scale: Scale) -> tuple[Floats, Floats]:
    """For each of the `site_days`: its level, and the share of it that was counted."""
    days, per_day = readings.site_days, readings.slots // 7
    weeks = pooled_weeks(readings, None, scale.is_proportional)
    whole = weeks.reshape(readings.sites, 7, per_day).mean(2)[days.site, days.day % 7]
    seen, usual = days.sums(readings.value) / days.sizes, np.empty(len(days))
    for some in blocks(len(days), per_day):
        first = days.first[some]
        cells = readings.cells(slice(first[0], first[-1] + days.sizes[some][-1]))
        usual[some] = np.add.reduceat(weeks.take(cells), first - first[0])
    usual, shares = usual / days.sizes, np.minimum(days.sizes / per_day, 1)
    if not scale.is_proportional:
        return scale.measure(seen - usual + whole), shares
    part = (np.maximum(usual, 0) + scale.floor) / (np.maximum(whole, 0) + scale.floor)
    return scale.measure(seen / part), np.minimum(shares * part, 1)


def date_of(day: Ints) -> pd.DatetimeIndex:
    """The dates of days that are counted from the Monday before 1970."""
    return pd.to_datetime(day - EPOCH_DAY, unit="D")


def median(values: Floats, axis: int | None = None) -> Floats:
    """The median of the values that are not NaN; NaN if all are."""
    if axis is None:
        values, axis = np.ravel(values), 0
    if not values.shape[axis]:
        return np.full(np.delete(values.shape, axis), np.nan)[()]
    # np.nanmedian gives the same, through masked arrays that cost ten times as much.
    ordered = np.array(np.moveaxis(values, axis, -1), order="C")
    ordered.sort()
    rows = ordered.reshape(-1, ordered.shape[-1])
    each, known = np.arange(len(rows)), rows.shape[1] - np.count_nonzero(np.isnan(rows), axis=1)
    middles = (rows[each, (known - 1) // 2] + rows[each, known // 2]) / 2
    found: Floats = middles.reshape(ordered.shape[:-1])[()]
    return found


def scatter(values: Floats, axis: int | None = None) -> Floats:
    """A robust standard deviation about 0, from the median size of the known values."""
    return np.nan_to_num(1.4826 * median(np.abs(values), axis))


def common(levels: Floats) -> Floats:
    """(days,): what the sites of a (sites, days) table share, apart from each one's size.

    It is a median polish, so a few odd sites do not move it.
    """
    shared = np.zeros(levels.shape[1])
    for _ in range(3):
        own = levels - median(levels - shared, 1)[:, None]
        shared = median(own, 0)
    rest = own - shared
    limit = 1.5 * scatter(rest, 0)
    clipped = np.clip(rest, -limit, limit)
    found: Floats = shared + np.nansum(clipped, 0) / np.maximum(np.isfinite(rest).sum(0), 1)
    return found


def smoothed(levels: Floats, days: float) -> Floats:
    """A running mean along the last axis, which bridges gaps and gives outliers less say.

    `days` is the standard deviation of its Gaussian window.
    """
    known = np.isfinite(levels)
    weight, values = known * 1.0, np.nan_to_num(levels)
    for _ in range(2):
        total, mass = (
            gaussian_filter1d(each, days, mode="constant") for each in (weight * values, weight)
        )
        found: Floats = np.divide(total, mass, out=np.full(mass.shape, np.nan), where=mass > 1e-9)
        weight = huber(levels - found)
    return found


def huber(errors: Floats) -> Floats:
    """Huber's weight for each error: 1 for a usual one, less for an outlier, 0 for NaN.

    What is usual is judged along the last axis.
    """
    limit = 1.5 * scatter(errors, -1)[..., None] + 1e-9
    return np.nan_to_num(np.minimum(1, limit / (np.abs(errors) + 1e-12)))
