"""The times of a map's slider."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.model.model import TimeBase
from edge.units import DAY_MINUTES, WEEK_MINUTES
from leafcast.pages.webmap import Timeline

_MOST_TICKS = 7
_A_MONDAY = pd.Timestamp("2024-01-01")


def week_around(moment: pd.Timestamp, timing: TimeBase) -> pd.DatetimeIndex:
    """Returns the times from Monday to Sunday that include `moment`.

    They are an hour apart, or the model's interval if that is longer.
    """
    minutes = max(timing.interval_minutes, 60)
    step = pd.Timedelta(minutes=minutes)
    monday = moment.normalize() - pd.Timedelta(days=moment.weekday())
    first = monday + (moment - monday) % step
    return pd.date_range(first, periods=-(-WEEK_MINUTES // minutes), freq=step)


def moment_text(moment: pd.Timestamp, timing: TimeBase) -> str:
    """Returns a time such as `Mon 5 May 2025, 08:00`, without the clock for daily counts."""
    clock = f", {moment:%H:%M}" if timing.interval_minutes < DAY_MINUTES else ""
    return f"{moment:%a} {moment.day} {moment:%b %Y}{clock}"


def timeline_of(times: pd.DatetimeIndex, start: int, timing: TimeBase) -> Timeline:
    """Returns a slider over these times, which begins at the index `start`.

    Ticks are at the days' first times, or within a single day at its times.
    """
    firsts = np.flatnonzero(~times.normalize().duplicated())
    form = "%a" if (times[-1] - times[0]).days < 7 else "%d %b"
    if len(firsts) == 1:
        firsts, form = np.arange(len(times)), "%H:%M"
    ticks = firsts[:: -(-len(firsts) // _MOST_TICKS)].tolist()
    labels = [moment_text(each, timing) for each in times]
    return Timeline(labels, start, [(at, times[at].strftime(form)) for at in ticks])


def mean_week(minutes: pd.Index, start: int, timing: TimeBase) -> Timeline:
    """Returns a slider over minutes of the week, whose labels have a weekday but no date."""
    times = _A_MONDAY + pd.to_timedelta(minutes, "min")
    form = "%As, %H:%M" if timing.interval_minutes < DAY_MINUTES else "%As"
    return replace(timeline_of(times, start, timing), labels=times.strftime(form).tolist())
