"""How each weekday's total departs from the week's. Sites with few weeks follow the others."""

import numpy as np
from scipy.ndimage import correlate1d

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.time.days import common, huber, median, scatter

_HALF_LIFE_DAYS = 80
_BLOCK_DAYS = 28
# Prior standard deviations: between the two kinds of day, and between days of one kind.
_CITY_SPREADS, _SITE_SPREADS = (0.5, 0.07), (0.3, 0.05)
_LEAST_NOISE = 0.02


def weekend(rest_day: int) -> Bools:
    """For each weekday from Monday, whether it is the day of rest or the day before."""
    return (rest_day - np.arange(7)) % 7 < 2


def weekday_effects(levels: Floats, days: Ints, rest_day: int) -> tuple[Floats, Floats]:
    """What the weekday adds to each site's level: on each past day, and at present.

    The first is (sites, days), as `levels` is. The second is (sites, 7), from Monday.
    """
    is_counted = np.asarray(np.isfinite(levels).any(1))
    levels, weekday = levels[is_counted], days % 7
    member = (weekday[:, None] == np.arange(7)) * 1.0
    is_weekend = weekend(rest_day)

    def beside(effects: Floats) -> _Departures:
        departure = levels - _running(levels - effects[:, weekday])
        return _Departures(departure, is_counted, member, is_weekend)

    effects = np.zeros((len(levels), 7))
    for _ in range(2):
        effects = beside(effects).around(np.ones(len(days)))[is_counted]
    departures = beside(effects)
    then = np.empty((len(is_counted), len(days)))
    for end in range(len(days), 0, -_BLOCK_DAYS):
        block = slice(max(end - _BLOCK_DAYS, 0), end)
        middle = end - 1 if end == len(days) else end - _BLOCK_DAYS // 2
        local = departures.around(0.5 ** (np.abs(days - days[0] - middle) / _HALF_LIFE_DAYS))
        then[:, block] = local[:, weekday[block]]
        effects = local if end == len(days) else effects
    return then, effects


def _running(levels: Floats) -> Floats:
    """Each day's level, from the two weeks around it."""
    known = np.isfinite(levels)
    total, count = (
        correlate1d(each, np.ones(15), mode="constant")
        for each in (np.where(known, levels, 0), known * 1.0)
    )
    running: Floats = total / np.maximum(count, 1)
    return running


class _Departures:
    """`departure` has a row for each site that `is_counted`. The others follow the city."""

    def __init__(
        self, departure: Floats, is_counted: Bools, member: Floats, is_weekend: Floats
    ) -> None:
        self._is_counted, self._member, self._is_weekend = is_counted, member, is_weekend
        city = common(departure)[None] + np.nan_to_num(median(median(departure, 1)))
        self._of_city = self._noise_of(city, 0)
        self._of_sites = self._noise_of(departure - city, int((~is_counted).sum()))

    def around(self, nearness: Floats) -> Floats:
        found = self._shrunk(*self._of_city, nearness, _CITY_SPREADS).repeat(
            len(self._is_counted), 0
        )
        found[self._is_counted] += self._shrunk(*self._of_sites, nearness, _SITE_SPREADS)
        return found

    def _noise_of(self, values: Floats, empty_rows: int) -> tuple[Floats, Floats, Floats]:
        """The weighted values, each one's weight, and each row's variance."""
        usual = np.column_stack([median(values[:, each > 0], 1) for each in self._member.T])
        errors = values - np.nan_to_num(usual) @ self._member.T
        count = np.isfinite(errors).sum(1, keepdims=True)
        # With few weeks, each weekday's median is too close to its own days.
        spare = np.maximum(count - 7, 0)
        variance = scatter(errors, 1)[:, None] ** 2 * count / np.maximum(spare, 1)
        typical = np.median(np.r_[variance[:, 0], np.zeros(empty_rows)])
        variance = (spare * variance + 3 * typical + _LEAST_NOISE**2) / (spare + 3)
        weight = np.where(spare > 14, huber(errors), np.isfinite(errors))
        return np.where(np.isnan(values), 0, weight * values), weight, variance + 1e-6

    def _shrunk(
        self,
        weighted: Floats,
        weight: Floats,
        noise: Floats,
        nearness: Floats,
        spreads: tuple[float, float],
    ) -> Floats:
        near = nearness[:, None] * self._member
        mass, total, squares = weight @ near, weighted @ near, weight @ (nearness[:, None] * near)
        found = np.zeros(mass.shape)
        kinds = (self._is_weekend[:, None] == self._is_weekend) * 1.0
        for group, spread in zip((kinds, np.eye(7)), spreads, strict=True):
            pooled = mass @ group + 1e-12
            mean = (total - mass * found) @ group / pooled
            doubt = noise * (squares @ group + 1e-9) / pooled**2
            # A departure far beyond the prior, such as a closed day, is real.
            prior = np.maximum(
                spread**2 * (1 + 8 * self._is_weekend * (group[0, 1] == 0)), mean**2 - 4 * doubt
            )
            found += mean * prior / (prior + doubt)
        return found
