"""Which of a timetable's services run on a day."""

from collections import Counter

import numpy as np

from coordinator.arrays import Bools, Ints
from coordinator.tables.transit.plan import Timetable

_DAYS_LOOKED_AT = 400  # from each service's start, for the usual week
_FULL_DAY = 0.5  # of the most trips that its weekday has


class Calendar:
    """Tells which of a timetable's services run on a day.

    A weekday's name, or a date beyond the feed's, gets the usual services of that weekday.
    """

    def __init__(self, timetable: Timetable) -> None:
        self._weeks, self._exceptions = weeks, exceptions = timetable.weeks, timetable.exceptions
        services = (each["service"] for each in (weeks, exceptions, timetable.departures))
        self._size = int(np.concatenate(list(services)).max()) + 1
        added = exceptions["day"][exceptions["runs"] == 1].to_numpy()
        ends = np.r_[weeks["first"], weeks["last"], added]
        self.first, self.last = (int(ends.min()), int(ends.max())) if len(ends) else (0, 0)
        ahead = np.unique(weeks["first"])[:, None] + np.arange(_DAYS_LOOKED_AT)
        days = np.union1d(ahead, np.r_[added, self.first + np.arange(7)])
        trips = np.bincount(timetable.departures["service"], minlength=self._size)
        self.week = [self._commonest(days[days % 7 == weekday], trips) for weekday in range(7)]

    def covers(self, days: Ints) -> Bools:
        """Tell whether each day lies within the feed's dates."""
        return (days >= self.first) & (days <= self.last)

    def running(self, day: int) -> Bools:
        """Tell whether each service runs on this day."""
        return self._stated(day) if self.first <= day <= self.last else self.week[day % 7]

    def _stated(self, day: int) -> Bools:
        weeks, running = self._weeks, np.zeros(self._size, bool)
        service, weekdays, first, last = (weeks[name].to_numpy() for name in weeks)
        running[service[(first <= day) & (day <= last) & (weekdays >> day % 7 & 1 == 1)]] = True
        service, days, runs = (self._exceptions[name].to_numpy() for name in self._exceptions)
        running[service[days == day]] = runs[days == day]
        return running

    def _commonest(self, days: Ints, trips: Ints) -> Bools:
        found = Counter(self._stated(day).tobytes() for day in days.tolist())
        options = np.array([np.frombuffer(each, bool) for each, _ in found.most_common()])
        size = options @ trips
        return options[np.argmax(size >= _FULL_DAY * size.max())]
