"""The days on which a feed's services run."""

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.tables.transit.gtfs.files import DAY_NAMES, File

_EVERY_DAY, _FOR_EVER = 2**7 - 1, 10**6


def read_calendar(
    calendar: File, dates: File, trips: File
) -> tuple[Ints, pd.DataFrame, pd.DataFrame]:
    """Return each trip's service, and a `Timetable`'s weeks and exceptions.

    A feed of one service needs no calendar, and then runs daily.
    """
    if not len(calendar) and not len(dates) and trips.text("service_id").nunique() == 1:
        always = {"service": [0], "weekdays": _EVERY_DAY, "first": 0, "last": _FOR_EVER}
        none = pd.DataFrame({"service": [], "day": [], "runs": []}, dtype=int)
        return np.zeros(len(trips), int), pd.DataFrame(always), none
    of_trips, services = pd.factorize(trips.text("service_id"))
    weekdays = sum((calendar.numbers(name) == 1) << bit for bit, name in enumerate(DAY_NAMES))
    weeks = pd.DataFrame(
        {
            "service": services.get_indexer(calendar.text("service_id")),
            "weekdays": weekdays,
            "first": calendar.days("start_date"),
            "last": calendar.days("end_date"),
        }
    )
    kinds = dates.numbers("exception_type")
    dates.refuse(~np.isin(kinds, [1, 2]), "exception_type", "is neither 1 nor 2; mend the feed")
    exceptions = pd.DataFrame(
        {
            "service": services.get_indexer(dates.text("service_id")),
            "day": dates.days("date"),
            "runs": kinds == 1,
        }
    )
    undated = ~np.isin(of_trips, np.r_[weeks["service"], exceptions["service"]])
    if undated.all():
        trips.refuse(undated, "service_id", "is in no calendar; add calendar.txt")
    trips.sheet.sift({"a service_id that is in no calendar": undated})
    return of_trips, weeks[weeks["service"] >= 0], exceptions[exceptions["service"] >= 0]
