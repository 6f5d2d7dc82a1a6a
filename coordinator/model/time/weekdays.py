"""How each weekday's total departs from the week's. Sites with few weeks follow the others."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.model.time.days import common, huber, median, scatter

_HALF_LIFE_DAYS = 80
_BLOCK_DAYS = 28
# Prior standard deviations: between the two kinds of day, and between days of one kind.
_CITY_SPREADS, _SITE_SPREADS = (0.5, 0.07), (0.3, 0.05)
_LEAST_NOISE = 0.02


def weekday_effects(levels: Floats, days: Ints, rest_day: int) -> tuple[Floats, Floats]:
    """(sites, days) as they were then, and (sites, 7) as they are now."""
    weekday = days % 7
    member = (weekday[:, None] == np.arange(7)) * 1.0
    is_weekend = (rest_day - np.arange(7)) % 7 < 2
    effects = np.zeros((len(levels), 7))
    for _ in range(2):
        departure = levels - _running(levels - effects[:, weekday])
        effects = _Departures(departure, member, is_weekend).around(np.ones(len(days)))
    departures = _Departures(levels - _running(levels - effects[:, weekday]), member, is_weekend)
    then = np.empty(levels.shape)
    for end in range(len(days), 0, -_BLOCK_DAYS):
        block = slice(max(end - _BLOCK_DAYS, 0), end)
        middle = end - 1 if end == len(days) else end - _BLOCK_DAYS // 2
        local = departures.around(0.5 ** (np.abs(days - days[0] - middle) / _HALF_LIFE_DAYS))
        then[:, block] = local[:, weekday[block]]
        effects = local if end == len(days) else effects
    return then, effects


def _running(levels: Floats) -> Floats:
    """Each day's level, from the two weeks around it."""
    running: Floats = pd.DataFrame(levels.T).rolling(15, 1, center=True).mean().to_numpy().T
    return running


class _Departures:
    def __init__(self, departure: Floats, member: Floats, is_weekend: Floats) -> None:
        self._member, self._is_weekend = member, is_weekend
        self._city = common(departure)[None] + np.nan_to_num(median(median(departure, 1)))
        self._own = departure - self._city
        self._noise = [self._noise_of(each) for each in (self._city, self._own)]

    def around(self, nearness: Floats) -> Floats:
        city = self._shrunk(self._city, *self._noise[0], nearness, _CITY_SPREADS)
        own = self._shrunk(self._own, *self._noise[1], nearness, _SITE_SPREADS)
        return city + own

    def _noise_of(self, values: Floats) -> tuple[Floats, Floats]:
        """Each value's weight, and each row's variance."""
        usual = np.column_stack([median(values[:, each > 0], 1) for each in self._member.T])
        errors = values - np.nan_to_num(usual) @ self._member.T
        count = np.isfinite(errors).sum(1, keepdims=True)
        # With few weeks, each weekday's median is too close to its own days.
        spare = np.maximum(count - 7, 0)
        variance = scatter(errors, 1)[:, None] ** 2 * count / np.maximum(spare, 1)
        variance = (spare * variance + 3 * np.median(variance) + _LEAST_NOISE**2) / (spare + 3)
        return np.where(spare > 14, huber(errors), np.isfinite(errors)), variance + 1e-6

    def _shrunk(
        self,
        values: Floats,
        weight: Floats,
        noise: Floats,
        nearness: Floats,
        spreads: tuple[float, float],
    ) -> Floats:
        weight = weight * nearness
        mass, total = weight @ self._member, (weight * np.nan_to_num(values)) @ self._member
        squares = (weight * nearness) @ self._member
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
