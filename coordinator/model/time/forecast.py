"""Each site's future, as its usual week times the year's curve, the level and the kind of day."""

from dataclasses import dataclass, replace

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.time.days import (
    LONGEST_HISTORY_DAYS,
    Days,
    Scale,
    common,
    day_levels,
    median,
    scatter,
    smoothed,
)
from coordinator.model.time.holidays import RESTS, Holidays
from coordinator.model.time.level import Level
from coordinator.model.time.readings import Readings, distinct_days
from coordinator.model.time.weekdays import weekday_effects
from coordinator.model.time.weekly import day_shapes
from coordinator.model.time.year import Year
from edge.expert.time.holidays import FIRST_LISTED, ORDINARY

_REFIT_DAYS = 300
_TELLING_ROWS, _TELLING_COUNT = 50, 10_000
_UNSEEN_SEASONS = np.array([1, 2, 4, 4, 2, 1])
_MISFIT_EVIDENCE = 25  # a day's worth, for each share by which the fit gets worse


@dataclass(frozen=True)
class Forecast:
    """The fitted parts of time, which together predict any site at any time."""

    scale: Scale
    weeks: Floats  # (sites, slots), at the normal level
    year: Year | None
    level: Level
    holidays: Holidays

    @classmethod
    def fit(
        cls,
        readings: Readings,
        scale: Scale,
        holidays: Holidays,
        like: "Forecast | None" = None,
        with_year: bool = True,
    ) -> "Forecast":
        """Learns each site's week and level, the holidays, and if it can the year's curve.

        `like` lends its curves, holidays and memory, for a trial on part of its readings.
        """
        levels, shares = day_levels(readings, scale)
        longest = _REFIT_DAYS if like else LONGEST_HISTORY_DAYS
        days = Days.from_levels(readings, levels, shares, scale, longest)
        kinds = holidays.kinds(days.days)
        is_usual = _is_usual(holidays, kinds)
        usual = np.where(is_usual, days.levels, np.nan)
        # A site that was counted only on holidays has nothing better.
        usual = np.where(np.isfinite(usual).any(1, keepdims=True), usual, days.levels)
        then, now = weekday_effects(usual, days.days, holidays.rest_day)
        year = like.year if like else Year.fit(usual - then, days.days) if with_year else None
        known = then + (year.at(days.days) if year else 0)
        shapes = _shapes(readings, levels, shares, scale, holidays)
        if not like and (kinds != ORDINARY).any():
            normal = smoothed(usual - known, 6) + known - then
            noise = float(np.nanquantile(np.abs(common(usual - normal - then)), 0.95)) / 2
            evidence = _Evidence(readings, days, shapes, normal, then, holidays.rest_day)
            holidays = holidays.learnt(days.days, evidence, noise)
        known += holidays.shifts[kinds] * is_usual
        swings = year.swing(np.r_[days.days, days.days[-1] + 7]) if year else None
        level = Level.fit(
            usual - known, int(days.days[-1]), swings, like.level.memory if like else None
        )
        if not (year or scale.is_proportional):  # a summer's spread says little of the winter
            level = replace(level, doubts=level.doubts * _UNSEEN_SEASONS)
        long_ago = scale.measure(readings.means())  # for a site with no count in the history
        normal = np.where(np.isfinite(usual).any(1), level.normal[1:], long_ago)
        weeks = _weeks(scale, shapes, normal[:, None] + now)
        return cls(scale, weeks.reshape(readings.sites, -1), year, level, holidays)

    def shifts(self, sites: Ints, days: Ints) -> Floats:
        """What the level, holidays and year add on the scale, for each site and its day.

        A site of -1 is the city as a whole.
        """
        distinct, which = distinct_days(days)
        found = self.level.at(sites + 1, days) + self.holidays.shifts[self.holidays.kinds(days)]
        if self.year:
            found += self.year.at(distinct, with_city=True)[sites + 1, which]
        return found

    def predict(self, asked: Readings, weeks: Floats | None = None, own: bool = True) -> Floats:
        """The expected value for the site and time of each of the `asked` readings.

        `weeks` takes the place of the fitted ones. Unless `own`, the level and the year are the
        city's, as for places with no count.
        """
        weeks, per_day = self.weeks if weeks is None else weeks, asked.slots // 7
        at_rest = weeks[asked.site, self.holidays.rest_day * per_day + asked.slot % per_day]
        rest = self.holidays.rests[self.holidays.kinds(asked.day)]
        usual = (1 - rest) * weeks[asked.site, asked.slot] + rest * at_rest
        return self.scale.shifted(usual, self.shifts(np.where(own, asked.site, -1), asked.day))


def explained(readings: Readings, scale: Scale) -> Floats:
    """Each reading as its site's usual shape gives it, at the level of its own day."""
    levels, shares = day_levels(readings, scale)
    shapes = _shapes(readings, levels, shares, scale).take(readings.cells())
    return _weeks(scale, shapes[:, None], readings.site_days.spread(levels))[:, 0]


def _is_usual(holidays: Holidays, kinds: Ints) -> Floats:
    """Days beside a holiday still tell the level. All do, if there are no others."""
    is_usual = kinds < FIRST_LISTED
    return is_usual | ~is_usual.any()


def _weeks(scale: Scale, shapes: Floats, levels: Floats) -> Floats:
    means = scale.value(levels)[..., None]
    return shapes * means if scale.is_proportional else shapes + means


def _shapes(
    readings: Readings,
    levels: Floats,
    shares: Floats,
    scale: Scale,
    holidays: Holidays | None = None,
) -> Floats:
    days, weight = readings.site_days, np.minimum(2 * shares, 1) + 1e-6
    if holidays:
        weight *= np.where(holidays.kinds(days.day) < FIRST_LISTED, 1, 1e-3)
    if not scale.is_proportional:
        return day_shapes(readings, scale.value(levels), weight, False)
    # A quiet day shows little of the shape.
    means = np.exp(levels)
    usual = np.bincount(days.site, means * days.sizes)[days.site] / readings.sizes()[days.site]
    return day_shapes(readings, means, weight * np.sqrt(np.minimum(means / usual, 1)), True)


class _Evidence:
    """How well each share of the rest day explains a day's readings."""

    def __init__(
        self,
        readings: Readings,
        days: Days,
        shapes: Floats,
        normal: Floats,
        weekdays: Floats,
        rest_day: int,
    ) -> None:
        self._readings = readings
        self._days, self._shapes, self._rest_day = days, shapes, rest_day
        self._normal, self._weekdays = normal, weekdays
        self._usual_scatter = scatter(
            days.levels - normal - weekdays - common(days.levels - normal - weekdays)
        )

    def __call__(self, day: int) -> Floats | None:
        days, scale, at = self._days, self._days.scale, day - self._days.first
        chosen = np.flatnonzero(self._readings.site_days.day == day)
        is_known = np.isfinite(days.levels[:, at] + self._normal[:, at])
        rows = self._readings.of_days(chosen[is_known[self._readings.site_days.site[chosen]]])
        rests = np.flatnonzero(days.days % 7 == self._rest_day)
        if not len(rows) or not len(rests):
            return None
        slot, sites = rows.slot % self._shapes.shape[2], rows.site_days
        own, at_rest = (
            _weeks(
                scale,
                self._shapes[:, weekday],
                self._normal[:, at] + self._weekdays[:, column],
            )[rows.site, slot]
            for weekday, column in (
                (day % 7, at),
                (self._rest_day, rests[np.abs(rests - at).argmin()]),
            )
        )

        def by_site(values: Floats) -> Floats:
            return sites.sums(values) / sites.sizes

        weight = min(len(rows) / _TELLING_ROWS, 1)
        if scale.is_proportional and np.array_equal(rows.value, np.rint(rows.value)):
            weight = min(weight, rows.value.sum() / _TELLING_COUNT)  # few vehicles show no shape
        seen, rest = by_site(rows.value), RESTS[:, None]
        shifts = scale.measure(seen) - scale.measure(
            (1 - rest) * by_site(own) + rest * by_site(at_rest)
        )
        shift = median(shifts, 1)
        misses = [
            by_site(np.abs(rows.value - scale.shifted((1 - share) * own + share * at_rest, by)))
            for share, by in zip(RESTS, shift, strict=True)
        ]
        misfit = np.log(np.array(misses) + 0.01 * (scale.unit or seen + scale.floor)).mean(1)
        extra = scatter(shifts - shift[:, None], 1) ** 2 - self._usual_scatter**2
        return np.array([misfit * _MISFIT_EVIDENCE * weight, shift, np.sqrt(np.maximum(extra, 0))])
