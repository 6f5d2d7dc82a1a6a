"""The interval that each count covers: its length, its start, and sums into longer ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints, blocks, remainder
from coordinator.errors import InputError
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from coordinator.tables.columns.times.zones import is_repeated, is_skipped
from coordinator.tables.counts.parts import (
    collapsed,
    groups,
    second_time_round,
    seconds_of,
    site_keys,
)
from edge.units import DAY_MINUTES, DAY_SECONDS

GAPS_OF_A_DAY = 20  # so many alike show that day's interval
_TELLING_GAPS = 8  # a site with more has a length of its own
_MOST = 0.8  # of the stamps; a counter may cut an interval short
_HOUR = pd.Timedelta(hours=1)


def steps(counts: pd.DataFrame) -> Floats:
    """For each row, the usual seconds between its site's readings; NaN if no site has two."""
    site, seconds = groups(counts, site_keys(counts)), seconds_of(counts["time"])
    order = np.lexsort((seconds, site))
    day = seconds // DAY_SECONDS
    gaps = pd.DataFrame({"site": site[order][1:], "gap": np.diff(seconds[order])})
    gaps["day"] = day[order][:-1]
    gaps = gaps[(np.diff(site[order]) == 0) & (gaps["gap"] > 0)]
    if gaps.empty:
        return np.full(len(counts), np.nan)
    uses = gaps.groupby(["site", "gap"]).size().reset_index(name="uses")
    usual = uses.groupby("gap")["uses"].sum().idxmax()
    uses = uses[uses.groupby("site")["uses"].transform("sum") > _TELLING_GAPS]
    own = uses.loc[uses.groupby("site")["uses"].idxmax()].set_index("site")["gap"]
    step = np.asarray(own.reindex(site).fillna(usual), float)
    # A counter may have been changed for one with another interval.
    days = gaps.groupby(["site", "day"])["gap"].agg(["min", "median", "size"])
    even = days["min"][(days["size"] >= GAPS_OF_A_DAY) & (days["min"] == days["median"])]
    daily = even.reindex(pd.MultiIndex.from_arrays([site, day])).to_numpy(float)
    return np.where(np.isnan(daily), step, daily)


def shortest_sum(*seconds: float) -> int | None:
    """The fewest minutes that divide a day and that readings of all these lengths add up to."""
    for minutes in range(1, DAY_MINUTES + 1):
        parts = [60 * minutes / each for each in seconds]
        if not DAY_MINUTES % minutes and all(abs(each - round(each)) < 1e-9 for each in parts):
            return minutes
    return None


def at_starts(
    counts: pd.DataFrame,
    marks: str | None,
    is_named_end: bool,
    source: str,
    zone: Callable[[], str],
) -> pd.DataFrame:
    """Moves times that mark the end of their interval to its start.

    They are known by `marks`, by their column's name, or by falling on an interval's last minute or
    second.
    """
    if marks == "start" or counts.empty:
        return counts
    seconds = seconds_of(counts["time"])
    lasts = sum(_lasts(seconds[rows]) for rows in blocks(len(seconds)))
    may_be_last = lasts / len(seconds) >= _MOST
    if not (marks or is_named_end or may_be_last):
        return counts
    step = steps(counts)
    if np.isnan(step).any() and marks:
        raise InputError(
            f"{source}: no site has two readings, so their length is unknown; "
            "write each one's start, and leave out --time-marks"
        )
    left = step - seconds % step
    if may_be_last and ((left == 1) | ((left == 60) & (step >= 300))).mean() >= _MOST:
        reason = "the times are the last moment of each interval"
        times = counts["time"] - (seconds % step).astype("m8[s]")
    elif marks or (is_named_end and np.median(step) < DAY_SECONDS):
        reason = "by its name, the time ends each interval"
        times = _one_earlier(counts, step, zone())
    else:
        return counts
    if not marks:
        log.warning(f"{source}: {reason}, so they move to its start; --time-marks start keeps them")
    return counts.assign(time=times)


def _lasts(seconds: Ints) -> int:
    """How many are the last second of a minute, or the last minute of five."""
    return int(np.count_nonzero((remainder(seconds, 60) == 59) | (remainder(seconds, 300) == 240)))


def _one_earlier(counts: pd.DataFrame, step: Floats, zone: str) -> "pd.Series":
    """The clocks may change within an interval."""
    ends = counts["time"]
    starts = ends - step.astype("m8[s]")
    is_short = step <= _HOUR.total_seconds()
    put_back = is_short & second_time_round(counts, zone) & ~is_repeated(starts, zone)
    starts = starts.where(~put_back, starts + _HOUR)
    if (put_forward := is_short & is_skipped(starts, zone)).any():
        # A logger that knows no summer time has the hour before as well.
        site = groups(counts, site_keys(counts))
        before = pd.MultiIndex.from_arrays([site, starts - _HOUR])
        put_forward &= ~before.isin(pd.MultiIndex.from_arrays([site, starts]))
    return starts.where(~put_forward, starts - _HOUR)


def sum_per(counts: pd.DataFrame, minutes: int, source: str) -> pd.DataFrame:
    """Sum each site's readings into longer intervals, and leave out those with a part missing."""
    if "time" not in counts:
        raise InputError(
            f"{source} has no time to sum over; name it with --time, or leave out --per"
        )
    if minutes < 1 or DAY_MINUTES % minutes:
        raise InputError(f"--per is {minutes}; give minutes that divide a day, such as 60")
    site = groups(counts, site_keys(counts))
    step = steps(counts) / 60
    if np.isnan(step).any():
        raise InputError(
            f"{source}: no site has two readings, so their length is unknown; leave out --per"
        )
    if (minutes % (lengths := np.unique(step))).any():
        nearest = shortest_sum(*60 * lengths)
        remedy = (
            f"give --per {nearest}"
            if nearest
            else "no other length does either, so leave out --per"
        )
        raise InputError(
            f"{source}: readings {lengths[minutes % lengths > 0][0]:g} minutes apart do not add up "
            f"to {minutes}; {remedy}"
        )
    fold = counts.groupby([site, "time"]).cumcount() * (minutes <= 60)
    start = counts["time"].dt.floor(f"{minutes}min")
    group = counts.groupby([site, start, fold], sort=False).ngroup().to_numpy()
    whole = np.bincount(group)[group] >= minutes / step
    summed = collapsed(counts.assign(time=start), group, np.bincount(group, counts["value"]))
    kept = whole[~pd.Series(group).duplicated()]
    if not kept.all():
        log.warning(
            f"{source}: left out {number_of((~whole).sum(), 'row')} in "
            f"{number_of((~kept).sum(), 'interval')} of "
            f"{minutes} minutes that {agreeing((~kept).sum(), 'is', 'are')} partly missing"
        )
    return summed[kept]
