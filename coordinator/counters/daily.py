"""Counts as a history, and as one figure for each site and day."""

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.model.censoring import with_implied_drawn
from coordinator.model.quantity import Quantity
from coordinator.model.time.days import date_of, day_levels
from coordinator.model.time.history import History
from coordinator.model.time.readings import interval_of
from coordinator.model.time.region import Calendar
from coordinator.progress import quietly


def history_of(
    counts: pd.DataFrame, holidays: str | Calendar | None = None
) -> tuple[History, Quantity]:
    counts = with_implied_drawn(counts)
    with quietly():
        interval = interval_of(counts)
    if not interval:
        raise InputError(
            "these counts are no time series; they need a time, and a row a day or more for a site"
        )
    calendar, quantity = Calendar.chosen(holidays), Quantity.of(counts)
    return History.of(counts, interval, calendar, quantity.is_count), quantity


def daily_means(history: History) -> pd.DataFrame:
    """site, day, date, the day's `mean` reading, and the `share` of the day that was counted."""
    readings = history.readings
    levels, shares = day_levels(readings, history.scale)
    first = np.unique(readings.site * 2**20 + readings.day, return_index=True)[1]
    columns = {
        "site": readings.site[first],
        "day": readings.day[first],
        "date": date_of(readings.day[first]),
        "mean": history.scale.value(levels[first]),
        "share": shares[first],
    }
    return pd.DataFrame(columns)
