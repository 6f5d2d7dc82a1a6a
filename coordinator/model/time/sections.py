"""Fits the model of time, and shares each expert's bytes among its sections."""

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.format.encoding import Bounds
from coordinator.model.time.backtest import Widths
from coordinator.model.time.days import EPOCH_DAY, date_of
from coordinator.model.time.forecast import Forecast
from coordinator.model.time.history import History
from coordinator.model.time.holidays import Holidays
from coordinator.model.time.profiles import WEEK_SHARE, LeafWeek, Profiles
from coordinator.model.time.readings import Readings, distinct_days
from coordinator.model.time.region import Calendar
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from edge.expert.decoder import HOLIDAYS, LEVEL, WEEK, YEAR
from edge.expert.time.holidays import FIRST_LISTED
from edge.expert.time.year import WIDTH_KNOTS

_HOLIDAYS_SHARE, _YEAR_SHARE = 0.1, 0.08  # of an expert's bytes
_LEAST_BYTES_FOR_YEAR = 512
_RECENT_DAYS, _RECENT_READINGS = 56, 200_000
_SECTION_BYTES = 3


class TimeModel:
    """All that training learns of time from a history, for experts of `max_bytes`."""

    def __init__(self, history: History, max_bytes: int) -> None:
        self.history, self._max_bytes = history, max_bytes
        self._readings = readings = history.at_present_levels()
        self._last_days = readings.last_days()
        days = distinct_days(readings.site_days.day)[0]
        first, last, holidays = int(days[0]), int(days[-1]), history.holidays
        self._reach = holidays.reach(first, last, int(_HOLIDAYS_SHARE * max_bytes))
        if holidays.listed and not self._reach:
            log.warning("holidays are left out, as the experts have no room; raise --max-bytes")
            holidays = Holidays.of(Calendar(), first, last)
        with_year = max_bytes >= _LEAST_BYTES_FOR_YEAR
        self.forecast = Forecast.fit(readings, history.scale, holidays, with_year=with_year)
        self.profiles = Profiles(history, self.forecast, max_bytes)
        if len(np.unique(days % 7)) < 7:
            log.warning(
                "some weekdays were never counted; they follow the others, with a wide interval"
            )
        if (holidays.kinds(days) >= FIRST_LISTED).all():
            log.warning("every counted day is a holiday, so working days are a guess")
        if not self.forecast.year:
            cause = "that takes a year of counts, with four months missing at most"
            if last - first > 330 and not with_year:
                cause = f"that takes --max-bytes {_LEAST_BYTES_FOR_YEAR} or more"
            log.warning(
                f"the seasons are not learnt, as {cause}; the interval widens with time instead"
            )

    @property
    def holidays_until(self) -> str | None:
        """The date up to which the experts hold holidays, as YYYY-MM-DD; else None."""
        if not self._reach:
            return None
        until = f"{date_of(np.array(self._reach))[1]:%Y-%m-%d}"
        dates = self.history.calendar.dates
        return min(until, f"{dates[-1][0].year}-12-31") if dates else until

    def sections(
        self, sites: dict[int, Ints], rooms: list[int], unit: float
    ) -> list[dict[int, bytes]]:
        """For each leaf, its packed sections of week, level, year and holidays, by tag.

        `sites` has the sites in each leaf, and `rooms` the bytes that each has free.
        """
        profiles, none = self.profiles, np.zeros(0, int)
        blank = Widths(none, np.ones(WIDTH_KNOTS), Bounds())
        empty = self._pack(profiles.of_leaf(none, 0), unit, blank)
        fixed = sum(len(each) + _SECTION_BYTES for each in empty.values()) - profiles.shared.size
        weeks = []
        for leaf, room in enumerate(rooms):
            own = sites.get(leaf, none)
            curves = len(self._year(own, blank)) - len(self._year(own, blank, 0))
            weeks.append(profiles.of_leaf(own, int(room * WEEK_SHARE) - fixed - curves))
        if left_out := self._readings.sites - sum(len(week.sites) for week in weeks):
            log.warning(
                f"{number_of(left_out, 'site has', 'sites have')} no room for a term of "
                f"{agreeing(left_out, 'its', 'their')} own; raise --experts or --max-bytes"
            )
        widths = Widths.fit(
            self._readings, self.forecast, profiles.shipped(weeks), self.history.later_steps
        )
        return [self._pack(week, unit, widths) for week in weeks]

    def elsewhere(self, field_values: Floats) -> tuple[Readings, Floats]:
        """Recent readings, and what these fields predict for them where no site is known."""
        readings, days = self._readings, self._readings.site_days
        recent = days.rows(self._last_days[days.site] - days.day < _RECENT_DAYS)
        sample = readings[np.random.default_rng(0).permutation(recent)[:_RECENT_READINGS]]
        return sample, self.forecast.predict(
            sample, self.profiles.from_fields(field_values), own=False
        )

    def _pack(self, week: LeafWeek, unit: float, widths: Widths) -> dict[int, bytes]:
        forecast, sites = self.forecast, week.sites
        ages = np.r_[0, forecast.level.last_day - self._last_days[sites]]
        span = round(forecast.scale.unit * np.log(2) / unit)
        found = {
            WEEK: self.profiles.pack(week, unit, widths.sites, widths.bounds),
            LEVEL: forecast.level.pack(np.r_[0, sites + 1], ages, span, EPOCH_DAY),
            YEAR: self._year(sites, widths),
            HOLIDAYS: forecast.holidays.pack(*self._reach) if self._reach else b"",
        }
        return {tag: section for tag, section in found.items() if section}

    def _year(self, sites: Ints, widths: Widths, share: float = _YEAR_SHARE) -> bytes:
        year = self.forecast.year
        return year.pack(sites, widths.seasons, int(share * self._max_bytes)) if year else b""
