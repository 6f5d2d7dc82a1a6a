"""A timetable, as how often each pattern's trains come through the day."""

from functools import lru_cache

import numpy as np

from coordinator.arrays import Floats, Ints, spread_out
from coordinator.errors import InputError
from coordinator.tables.transit.days import day_label
from coordinator.tables.transit.plan import Timetable
from coordinator.transit.service.calendar import Calendar
from coordinator.transit.service.runs import MAX_RIDES

# A train takes those who came since the last one. After a longer pause, they come shortly before.
_LONGEST_GAP, _SHORTLY_BEFORE = 60, 30
# Some come earlier, and a last train may be late. That faint chance serves where nothing else does.
_LATE_MINUTES, _FAINT = 10, 1e-4
_WAKING_MINUTES = 18 * 60


class Timetabled:
    """Lists the rides that a timetable offers, as `Runs`."""

    has_times = True

    def __init__(self, timetable: Timetable) -> None:
        hops, departures = timetable.hops, timetable.departures
        self.link, self._pattern = hops["link"].to_numpy(), hops["pattern"].to_numpy()
        reached = np.rint(hops["minute"].to_numpy()).clip(0).astype(int)
        self._longest = int(reached.max())
        # Where in the tables a train is that leaves each hop at midnight.
        self._origin = self._pattern * (self._longest + 1440) + self._longest - reached
        boarded = np.flatnonzero(hops["boards"])
        onward = np.searchsorted(self._pattern, self._pattern[boarded], "right") - boarded
        if onward.sum() > MAX_RIDES:
            raise InputError(
                f"the trips offer over {MAX_RIDES:,} different rides, the limit; "
                "keep the rail lines only"
            )
        last, which = spread_out(boarded, onward)
        alights = hops["alights"].to_numpy(bool)[last]
        self.first = self.source = boarded[which][alights]
        self.size = last[alights] - self.first + 1

        self._trains = [
            departures[name].to_numpy() for name in ("pattern", "service", "onward", "minute")
        ]
        self._calendar = Calendar(timetable)
        # Yesterday's trains may run today, and tomorrow's first are awaited tonight.
        reach = departures["minute"].max() + self._longest + _LONGEST_GAP
        self._days_around = range(-int(reach // 1440) - 1, 2)
        self._like: dict[int, int] = {}
        self._example: dict[bytes, int] = {}
        self._tables = lru_cache(16)(self._through_the_day)
        days = np.mean(
            [
                each[departures["service"]] & each[departures["onward"]]
                for each in self._calendar.week
            ],
            0,
        )
        trains = np.bincount(departures["pattern"], days, self._pattern.max() + 1)
        self.usual = trains[self._pattern] / _WAKING_MINUTES

    def like_day(self, day: int) -> int:
        """Return the first day asked about that has the same trains as this, and around it."""
        if day not in self._like:
            running = b"".join(self._calendar.running(day + i).tobytes() for i in self._days_around)
            self._like[day] = self._example.setdefault(running, day)
        return self._like[day]

    def frequency(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return each source's trains a minute, for someone who comes to the platform then."""
        return self._tables(day)[0].take(self._origin[source] + minute)

    def next_train(self, source: Ints, day: int, minute: Ints) -> Floats:
        """Return the minutes until each source's next listed train; NaN if none is soon."""
        return self._tables(day)[1].take(self._origin[source] + minute)

    def note(self, days: Ints) -> str:
        """Warn if any of these days lies beyond the feed's dates; else return an empty text."""
        calendar = self._calendar
        beyond = days[(days >= 7) & ~calendar.covers(days)]
        if not len(beyond):
            return ""
        return (
            f"the feed runs from {day_label(calendar.first)} to {day_label(calendar.last)}; "
            f"journeys on other days, such as {day_label(int(beyond[0]))}, "
            "get its usual trains of their weekday"
        )

    def _through_the_day(self, day: int) -> tuple[Floats, Floats]:
        """Frequencies, and minutes to the next train.

        Both are (patterns, minutes) at a pattern's start, from `_longest` before midnight.
        """
        pattern, service, onward, minute = self._trains
        running = (self._calendar.running(day + i) for i in self._days_around)
        today = [np.flatnonzero(each[service] & each[onward]) for each in running]
        minute = np.concatenate(
            [minute[rows] + 1440 * i for rows, i in zip(today, self._days_around, strict=True)]
        )
        pattern = pattern[np.concatenate(today)]
        order = np.lexsort((minute, pattern))
        pattern, leaves = pattern[order], np.ceil(minute[order]).astype(int) + self._longest
        # Trains of one minute share those who came for it.
        starts = np.flatnonzero(
            (np.diff(pattern, prepend=-1) != 0) | (np.diff(leaves, prepend=0) != 0)
        )
        trains, pattern, leaves = (
            np.diff(starts, append=len(pattern)),
            pattern[starts],
            leaves[starts],
        )
        gap = np.where(np.diff(pattern, prepend=-1) == 0, np.diff(leaves, prepend=0), 1440)
        span = np.where(gap > _LONGEST_GAP, _SHORTLY_BEFORE, gap)
        width = self._longest + 1440

        def during(start: Ints, end: Ints, height: Ints | Floats | float) -> Floats:
            steps = np.zeros((self._pattern.max() + 1, width + 1))
            np.add.at(steps, (pattern, start.clip(0, width)), height)
            np.add.at(steps, (pattern, end.clip(0, width)), -np.asarray(height))
            return steps.cumsum(1)[:, :width].round(9).astype(np.float32)

        near = during(leaves - _LONGEST_GAP, leaves + _LATE_MINUTES, 1) > 0
        frequency = np.maximum(
            during(leaves - span, leaves, trains / span), np.float32(_FAINT) * near
        )
        # A minute stands for its middle.
        wait = (
            during(leaves - np.minimum(gap, _LONGEST_GAP), leaves, leaves)
            - np.arange(width, dtype="f4")
            - 0.5
        )
        return frequency, np.where(wait > 0, wait, np.nan)
