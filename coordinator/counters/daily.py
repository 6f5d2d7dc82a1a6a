"""Counts as a history, and as one figure for each site and day."""

import pandas as pd

from coordinator.errors import InputError
from coordinator.model.observations.censoring import with_implied_drawn
from coordinator.model.quantity import Quantity
from coordinator.model.time.days import date_of, day_levels
from coordinator.model.time.history import History
from coordinator.model.time.region import Calendar
from coordinator.model.time.series import TimeSeries
from coordinator.progress import quietly


def history_of(
    counts: pd.DataFrame, holidays: str | Calendar | None = None
) -> tuple[History, Quantity]:
    """The cleaned history of a counts table, and its quantity. It must be a time series."""
    counts = with_implied_drawn(counts)
    series = TimeSeries.of(counts) if "time" in counts else None
    with quietly():
        interval = series and series.interval()
    if not (series and interval):
        raise InputError(
            "these counts are no time series; they need a time, and a row a day or more for a site"
        )
    calendar, quantity = Calendar.chosen(holidays), Quantity.of(counts, series)
    return History.of(series, interval, calendar, quantity.is_count), quantity


def daily_means(history: History) -> pd.DataFrame:
    """A row for each site and day, with its `mean` reading and the `share` that was counted.

    The other columns are `site`, `day` and `date`. Missing hours are made up by the site's usual
    day.
    """
    days = history.readings.site_days
    levels, shares = day_levels(history.readings, history.scale)
    columns = {
        "site": days.site,
        "day": days.day,
        "date": date_of(days.day),
        "mean": history.scale.value(levels),
        "share": shares,
    }
    return pd.DataFrame(columns)
