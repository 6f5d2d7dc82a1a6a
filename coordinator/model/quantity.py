"""What a model's values are: counts, which add up over time, or levels, such as a temperature."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.arrays import Floats
from coordinator.model.format.encoding import STANDARD_BITS, spread_of
from coordinator.model.time.series import TimeSeries
from edge import Expert
from edge.units import DAY_MINUTES, FEWEST_DECIMALS, MAX_READING, MOST_DECIMALS, WEEK_MINUTES

_SAMPLE = 200_000
_HEADROOM = 16  # times the largest value seen, that a reading may reach
_STEPS_PER_SPREAD = 100  # for values that were never rounded
_WIDE = 4  # counts differ at least so much between a quiet and a busy place or hour
_BUSY = 100  # from here on, fractions are taken for averages of counts
# Counts scatter with a variance of at least their mean. Between sites, much more.
_CALM_IN_TIME, _CALM_IN_SPACE = 0.4, 2
_COUNTS_EXPONENT = -13  # a standard deviation of 2


@dataclass(frozen=True)
class Quantity:
    """Whether the values are counts, how finely they are given, and how noisy they are."""

    is_count: bool
    decimals: int  # that the values have; -1 is steps of ten
    noise: float  # a reading's usual miss, in the values' unit

    @classmethod
    def of(cls, counts: pd.DataFrame, series: TimeSeries | None = None) -> "Quantity":
        """Judges the quantity from the values of a counts table.

        `series` is that of the same table, and saves sorting it again.
        """
        series = series or (TimeSeries.of(counts) if "time" in counts else None)
        values = np.sort(counts["value"].to_numpy(float))  # the order of rows changes nothing
        decimals, in_time = decimals_of(values), _noise(series) if series else None
        low, middle, high = (_quantile(values, each) for each in (0.01, 0.5, 0.99))
        wide = high >= _WIDE * low
        if decimals > 0:
            is_count = wide and middle >= _BUSY
        elif in_time is None:
            is_count = wide or values.var() >= _CALM_IN_SPACE * values.mean() or not values.var()
        else:
            is_count = wide or in_time**2 >= _CALM_IN_TIME * values.mean() or not values.var()
        noise = spread_of(values) / 4 if in_time is None else in_time
        return cls(bool(is_count and values.min() >= 0), decimals, noise)

    @classmethod
    def of_expert(cls, expert: Expert, site_means: Floats) -> "Quantity":
        """Guesses the quantity of a model of format 1, whose file does not state it."""
        spread = spread_of(site_means) if expert.exact else expert.unit * 2**STANDARD_BITS
        is_count = expert.non_negative and expert.exponent >= _COUNTS_EXPONENT
        decimals = _fitting(_finest(spread), float(np.abs(site_means).max()) + spread)
        return cls(is_count, decimals, spread / 4)

    def __str__(self) -> str:
        return "counts" if self.is_count else f"levels in steps of {10.0**-self.decimals:g}"


def decimals_of(values: Floats) -> int:
    """The fewest decimals that hold nearly every value, as a sheet may have averaged a few."""
    values = values[:: len(values) // _SAMPLE + 1]
    finest, decimals = max(_finest(spread_of(values)), 0), 0
    while decimals < finest + 1:
        scaled = values * 10.0**decimals
        if np.mean(np.abs(scaled - np.rint(scaled)) <= 2e-7 * np.abs(scaled)) >= 0.99:
            break
        decimals += 1
    return _fitting(decimals, float(np.quantile(np.abs(values), 0.999)))


def _finest(spread: float) -> int:
    return math.ceil(math.log10(_STEPS_PER_SPREAD / spread))


def _fitting(decimals: int, largest: float) -> int:
    """No more decimals than leave room for the largest readings."""
    most = math.floor(math.log10(MAX_READING / _HEADROOM / max(largest, 1e-20)))
    return max(min(decimals, most, MOST_DECIMALS), FEWEST_DECIMALS)


def _quantile(ordered: Floats, share: float) -> float:
    below, part = divmod(share * (len(ordered) - 1), 1)
    return float(np.quantile(ordered[int(below) : int(below) + 2], part))


def _noise(series: TimeSeries) -> float | None:
    """From the reading before, or that of a day or a week before: whichever is nearest."""
    values, spreads = series.value, []
    rows = np.arange(1, len(values), len(values) // _SAMPLE + 1)
    site, minute = series.site[rows], series.minute[rows]
    last_gap = np.where(series.site[rows - 1] == site, minute - series.minute[rows - 1], 0)
    for lag in (last_gap, DAY_MINUTES, WEEK_MINUTES):
        before = series.find(site, minute - lag)
        found = (series.minute[before] == minute - lag) & (lag > 0) & (lag <= WEEK_MINUTES)
        if found.sum() >= max(len(rows) / 4, 1):
            misses = np.abs(values[rows] - values[before])[found]
            spreads.append(misses.mean() * math.sqrt(math.pi) / 2)  # as for a normal law
    return float(min(spreads)) if spreads else None
