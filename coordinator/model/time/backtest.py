"""The interval at counted sites, from forecasts of days that each trial had not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.covariates.trend import indicator
from coordinator.model.encoding import Bounds
from coordinator.model.interval.calibration import fit_bounds, relative_sizes
from coordinator.model.time.forecast import Forecast
from coordinator.model.time.readings import Readings
from coordinator.model.time.year import between_knots
from edge.time.holidays import FIRST_LISTED
from edge.time.year import WIDTH_KNOTS

_HORIZON_DAYS = 14
_RECENT_ORIGINS = (7, 14, 21, 28)  # days before each site's last
_EARLIER_ORIGINS = range(56, 370, 28)
_TRIAL_DAYS = 240
_MOST_READINGS = 100_000  # of an earlier trial
_PRIOR_READINGS = 50


@dataclass(frozen=True)
class Widths:
    sites: Ints
    seasons: Floats  # (WIDTH_KNOTS,)
    bounds: Bounds

    @classmethod
    def fit(
        cls, readings: Readings, forecast: Forecast, shipped: Floats, steps: Floats
    ) -> "Widths":
        """`shipped` are the weeks as the experts hold them; `steps` as `backtest` takes them."""
        asked, predicted = backtest(readings, forecast, shipped - forecast.weeks, steps)
        error, level = asked.value - predicted, np.maximum(predicted, 0)
        of_site = indicator(asked.site, asked.sites)
        days, which = np.unique(asked.day, return_inverse=True)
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
    """Readings, each with what earlier ones would have predicted.

    `loss` is added to each week. `steps` were added to the readings, and no trial may foresee them.
    """
    rows, predicted = [], []
    is_ordinary = forecast.holidays.kinds(readings.day) < FIRST_LISTED
    for known, asked in _trials(readings, forecast.year is not None):
        asked = (
            asked & (np.bincount(readings.site[known], minlength=readings.sites) > 0)[readings.site]
        )
        if (asked := asked & (is_ordinary | ~is_ordinary[asked].any())).any():
            last = readings.day[asked].max()
            year = forecast.year and forecast.year.without(
                np.arange(last - _HORIZON_DAYS, last + 14)
            )
            like = replace(forecast, year=year)
            trial = Forecast.fit(readings[known], forecast.scale, forecast.holidays, like)
            rows.append(np.flatnonzero(asked))
            at_origin = np.zeros(readings.sites)
            at_origin[readings.site[known]] = steps[known]  # the last of each site stands
            unforeseen = steps[asked] - at_origin[readings.site[asked]]
            predicted.append(
                forecast.scale.shifted(
                    trial.predict(readings[asked], trial.weeks + loss), unforeseen
                )
            )
    if not rows:  # a single day: only the reading before is there to compare with
        follows = np.flatnonzero(np.diff(readings.site) == 0) + 1
        if not len(follows):
            return readings, np.zeros(len(readings))
        rows, predicted = [follows], [readings.value[follows - 1]]
    return readings[np.concatenate(rows)], np.concatenate(predicted)


def _trials(readings: Readings, has_year: bool) -> Iterator[tuple[Bools, Bools]]:
    """What is known, and what is asked."""
    age = readings.last_days()[readings.site] - readings.day
    oldest = np.zeros(readings.sites, int)
    np.maximum.at(oldest, readings.site, age)
    history = oldest[readings.site] + 1
    if history.max() < 14:  # leave out a day at a time
        workday = (readings.day % 7 < 5) | (readings.day % 7 >= 5).all()
        for turn in range(4):
            yield age % 4 != turn, (age % 4 == turn) & workday & (history > 1)
        return
    stride = (age < _TRIAL_DAYS).sum() // _MOST_READINGS + 1
    for back in [*_RECENT_ORIGINS, *(_EARLIER_ORIGINS if has_year else ())]:
        taken = (back in _RECENT_ORIGINS) | ((readings.site + back // 28) % stride == 0)
        known = taken & (age >= back) & (age < back + _TRIAL_DAYS)
        yield known, (age < back) & (age >= back - _HORIZON_DAYS) & (history - back >= 7)
