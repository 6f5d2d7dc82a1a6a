"""Turns a short count into an annual average, by what permanent sites like it did on its days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from coordinator.arrays import Floats, Ints
from coordinator.model.time.history import History
from coordinator.model.time.weekly import pooled_weeks
from edge.units import SIGMAS

_NEAREST = 40
_TRIAL_WEEKS = (0, -1, 1, -2, 2, -4, 4)
_LONE_DOUBT = 0.2  # with too few permanent sites to try on
_OTHER_YEAR_DOUBT = 0.1


@dataclass(frozen=True)
class Factored:
    """A site's annual mean reading, and each weekday's, as estimated from a short count."""

    level: float  # on the history's scale
    weekdays: Floats
    doubt: float  # a standard deviation on that scale


class Permanents:
    """The sites that counted for most of the year, against which short counts are scaled.

    `weekdays` is (all sites, 7) of annual mean readings, and `first` is the year's first date.
    """

    def __init__(
        self,
        history: History,
        daily: pd.DataFrame,
        sites: Ints,
        weekdays: Floats,
        first: pd.Timestamp,
    ) -> None:
        self._scale = scale = history.scale
        self._sites, self._places, self._weekdays = sites, history.places, weekdays[sites]
        self._levels = scale.measure(self._weekdays.mean(1))
        whole = daily[daily["site"].isin(sites) & (daily["share"] >= 0.9)]
        table = whole.pivot(index="site", columns="day", values="mean").reindex(sites)
        self._days, self._means = (
            table.columns,
            np.column_stack([table, np.full(len(sites), np.nan)]),
        )
        self._first_day = int(daily["day"].iloc[0] + (first - daily["date"].iloc[0]).days)
        readings = history.readings
        weeks = pooled_weeks(readings, None, scale.is_proportional)
        days = weeks.reshape(readings.sites, 7, -1)
        means = days.mean(2, keepdims=True)
        self._shapes = (
            np.sqrt(np.maximum(days, 0) / (means + 1e-9))
            if scale.is_proportional
            else (days - means) / scale.unit
        )

    def factor(self, site: int, counted: pd.DataFrame) -> Factored | None:
        """A site's annual average, from its `counted` rows of `daily_means`.

        It is None if no other permanent site has those days, or the like days of the year.
        """
        distance = np.hypot(*(self._places[self._sites] - self._places[site]).T)
        rows = np.argsort(distance, kind="stable")[:_NEAREST]
        rows, days, doubt = rows[self._sites[rows] != site], counted["day"].to_numpy(), 0.0
        if not len(rows):
            return None
        if np.isnan(factors := self._factors(rows, days)).all():
            years = (days - self._first_day) // 365
            days = days - np.rint(years * 365.25 / 7).astype(int) * 7
            factors, doubt = (
                self._factors(rows, days),
                _OTHER_YEAR_DOUBT * np.abs(years).max() ** 0.5,
            )
            if np.isnan(factors).all():
                return None
        likeness = self._likeness(np.r_[site, self._sites[rows]], days % 7)
        own = self._scale.measure(np.array(counted["mean"].mean()))
        level = float(own - self._middle(factors, likeness[0, 1:]))
        weights = likeness[0, 1:] / likeness[0, 1:].sum()
        pattern = self._scale.shifted(self._weekdays[rows], (level - self._levels[rows])[:, None])
        weekdays = weights @ pattern
        weekdays = self._scale.shifted(weekdays, level - self._scale.measure(weekdays.mean()))
        return Factored(level, weekdays, np.hypot(doubt, self._doubt(rows, days, likeness[1:, 1:])))

    def _factors(self, rows: Ints, days: Ints) -> Floats:
        """How far each stood from its annual average on these days."""
        means = self._means[np.ix_(rows, self._days.get_indexer(days))]
        seen = np.isfinite(means).sum(1)
        mean = np.nansum(means, 1) / np.where(seen > 0.7 * len(days), seen, np.nan)
        return self._scale.measure(mean) - self._levels[rows]

    def _likeness(self, sites: Ints, weekdays: Ints) -> Floats:
        """By the shape of those days, which tells commuters from leisure, and by nearness."""
        shapes = self._shapes[sites][:, np.unique(weekdays)].mean(1)
        found = np.ones((len(sites), len(sites)))
        for points, weight in ((shapes, 2.0), (self._places[sites], 1.0)):
            apart = np.linalg.norm(points[:, None] - points, axis=2)
            found *= (0.3 + apart / (np.median(apart) + 1e-9)) ** -weight
        return found

    def _doubt(self, rows: Ints, days: Ints, likeness: Floats) -> float:
        """From factoring each permanent site by the others, on these days and in weeks around."""
        errors = []
        for weeks in _TRIAL_WEEKS:
            factors = self._factors(rows, days + 7 * weeks)
            if np.isfinite(factors).sum() > 1:
                errors += [factors - self._middle(factors, likeness * (1 - np.eye(len(rows))))]
        known = np.abs(np.array(errors)[np.isfinite(errors)])
        if len(rows) < 3 or not len(known):
            return _LONE_DOUBT
        return float(np.quantile(known, 0.9) * stats.t.ppf(0.95, len(rows)) / SIGMAS**2)

    def _middle(self, factors: Floats, weights: Floats) -> Floats:
        """Their weighted mean without the outer tenths, for each row of weights."""
        order = np.argsort(factors)[: np.isfinite(factors).sum()]
        shares = weights[..., order] / (weights[..., order].sum(-1, keepdims=True) + 1e-300)
        upto = shares.cumsum(-1)
        kept = (upto.clip(0.1, 0.9) - (upto - shares).clip(0.1, 0.9)) / 0.8
        if self._scale.is_proportional:
            return np.log(kept @ np.exp(factors[order]) + 1e-300)
        return kept @ factors[order]
