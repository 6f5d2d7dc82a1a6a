"""The interval at counted sites, from forecasts of days that each trial had not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.covariates.trend import indicator
from coordinator.model.format.encoding import Bounds
from coordinator.model.interval.calibration import fit_bounds, relative_sizes
from coordinator.model.time.forecast import Forecast
from coordinator.model.time.readings import Readings, distinct_days
from coordinator.model.time.year import between_knots
from edge.expert.time.holidays import FIRST_LISTED
from edge.expert.time.year import WIDTH_KNOTS

_HORIZON_DAYS = 14
_RECENT_ORIGINS = (7, 14, 21, 28)  # days before each site's last
_EARLIER_ORIGINS = range(56, 370, 28)
_TRIAL_DAYS = 240
_MOST_READINGS = 100_000  # of an earlier trial
_PRIOR_READINGS = 50


@dataclass(frozen=True)
class Widths:
    """The interval at counted sites: bounds, scaled by a width for each site and season."""

    sites: Ints
    seasons: Floats  # (WIDTH_KNOTS,)
    bounds: Bounds

    @classmethod
    def fit(
        cls, readings: Readings, forecast: Forecast, shipped: Floats, steps: Floats
    ) -> "Widths":
        """Sets the widths so that the interval holds 90% of the readings of a `backtest`.

        `shipped` are the weeks as the experts hold them, and `steps` is as `backtest` takes it.
        """
        asked, predicted = backtest(readings, forecast, shipped - forecast.weeks, steps)
        error, level = asked.value - predicted, np.maximum(predicted, 0)
        of_site = indicator(asked.site, asked.sites)
        days, which = distinct_days(asked.day)
        of_season = sparse.csr_array(between_knots(days, WIDTH_KNOTS))[which]
        sites: Floats = np.ones(asked.sites)
        seasons: Floats = np.ones(WIDTH_KNOTS)
        for _ in range(2):
            slope = fit_bounds(error, level, sites[asked.site] * (of_season @ seasons)).slope
            relative = error / (1 + slope * level)
            sites = relative_sizes(of_site, relative / (of_season @ seasons), _PRIOR_READINGS)
            if forecast.year:
                sizes = relative_sizes(of_season, relative / sites[asked.site], len(error) / 60)
                seasons = np.clip(gaussian_filter1d(sizes, 0.8, mode="wrap"), 0.25, 7)
        cases = len(days) + 25  # the weather of a day is the same at every site
        whole = np.ceil(sites / sites.max() * 16383).astype(int)
        return cls(
            whole,
            seasons,
            fit_bounds(error, level, whole[asked.site] * (of_season @ seasons), cases),
        )


def backtest(
    readings: Readings, forecast: Forecast, loss: Floats, steps: Floats
) -> tuple[Readings, Floats]:
    """Returns some of the readings, and what earlier ones would have predicted for each.

    `loss` is added to each week. `steps` were added to the `site_days`; no trial may foresee them.
    """
    rows, predicted = [], []
    days = readings.site_days
    is_ordinary = forecast.holidays.kinds(days.day) < FIRST_LISTED
    for is_known, is_asked in _trials(readings, forecast.year is not None):
        known, asked = np.flatnonzero(is_known), np.flatnonzero(is_asked)
        asked = asked[np.isin(days.site[asked], days.site[known], kind="table")]
        if len(asked := asked[is_ordinary[asked] | ~is_ordinary[asked].any()]):
            last = days.day[asked].max()
            year = forecast.year and forecast.year.without(
                np.arange(last - _HORIZON_DAYS, last + 14)
            )
            like = replace(forecast, year=year)
            trial = Forecast.fit(readings.of_days(known), forecast.scale, forecast.holidays, like)
            rows.append(days.rows(asked))
            at_origin = np.zeros(readings.sites)
            at_origin[days.site[known]] = steps[known]  # the last of each site stands
            unforeseen = np.repeat(steps[asked] - at_origin[days.site[asked]], days.sizes[asked])
            usual = trial.predict(readings[rows[-1]], trial.weeks + loss)
            predicted.append(forecast.scale.shifted(usual, unforeseen))
    if not rows:  # a single day: only the reading before is there to compare with
        follows = np.flatnonzero(np.diff(readings.site) == 0) + 1
        if not len(follows):
            return readings, np.zeros(len(readings))
        rows, predicted = [follows], [readings.value[follows - 1]]
    return readings[np.concatenate(rows)], np.concatenate(predicted)


def _trials(readings: Readings, has_year: bool) -> Iterator[tuple[Bools, Bools]]:
    """Which of the `site_days` are known, and which are asked."""
    days = readings.site_days
    age = readings.last_days()[days.site] - days.day
    oldest = np.zeros(readings.sites, int)
    np.maximum.at(oldest, days.site, age)
    history = oldest[days.site] + 1
    if history.max() < 14:  # leave out a day at a time
        workday = (days.day % 7 < 5) | (days.day % 7 >= 5).all()
        for turn in range(4):
            yield age % 4 != turn, (age % 4 == turn) & workday & (history > 1)
        return
    stride = days.sizes[age < _TRIAL_DAYS].sum() // _MOST_READINGS + 1
    for back in [*_RECENT_ORIGINS, *(_EARLIER_ORIGINS if has_year else ())]:
        taken = (back in _RECENT_ORIGINS) | ((np.arange(readings.sites) + back // 28) % stride == 0)
        known = taken[days.site] & (age >= back) & (age < back + _TRIAL_DAYS)
        yield known, (age < back) & (age >= back - _HORIZON_DAYS) & (history >= back + 7)
