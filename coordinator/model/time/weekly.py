"""The shape of each site's days, estimated robustly and with most weight on recent weeks."""

import math

import numpy as np

from coordinator.arrays import Floats, Ints, blocks, whole_blocks
from coordinator.model.time.medians import Groups
from coordinator.model.time.readings import Readings

_HALF_LIFE_DAYS = 18
_POOL_READINGS = 3  # how much the other weekdays count toward one weekday
_HUBER = 1.5
_MAX_HISTORY_DAYS = 98  # older readings weigh under 3%
_DAY_KIND = np.array([0, 0, 0, 0, 0, 1, 2])


def day_shapes(readings: Readings, means: Floats, weight: Floats, proportional: bool) -> Floats:
    """(sites, 7, slots of a day): each weekday's usual shape, relative to the day's mean.

    A shape has the mean 1 if `proportional`, and else 0. `means` and `weight` are for each of the
    `site_days`.
    """
    shape = readings.sites, 7, readings.slots // 7
    if shape[2] == 1:
        return np.full(shape, float(proportional))
    days = readings.site_days
    age = readings.last_days()[days.site] - days.day
    recent = np.flatnonzero(age < _MAX_HISTORY_DAYS)
    weight = weight[recent] * 0.5 ** (age[recent] / _HALF_LIFE_DAYS)
    pieces = whole_blocks(days.site[recent], shape[2])
    batches = [
        _Batch(readings.of_days(recent[each]), means[recent[each]], proportional) for each in pieces
    ]
    weeks = np.zeros(shape)
    for batch in batches:
        weeks[batch.sites] = batch.medians()
    for _ in range(2):
        trusts, misses = zip(*(each.misses(weeks[each.sites]) for each in batches), strict=True)
        ordinary = weight * _ordinary_days(
            days.site[recent], days.day[recent], np.concatenate(misses)
        )
        sums = np.zeros((2, *shape))
        for batch, trust, piece in zip(batches, trusts, pieces, strict=True):
            sums[:, batch.sites] = batch.sums(trust, ordinary[piece])
        weeks = weeks_from(sums[0], sums[1], proportional).reshape(shape)
    if not proportional:
        return weeks - weeks.mean(2, keepdims=True)
    weeks = np.maximum(weeks, 0) + 1e-9
    return weeks / weeks.mean(2, keepdims=True)


class _Batch:
    """A few sites' readings, relative to their own day's mean."""

    def __init__(self, readings: Readings, means: Floats, proportional: bool) -> None:
        self._days = days = readings.site_days
        first, per_day = days.site[0], readings.slots // 7
        self.sites = slice(first, days.site[-1] + 1)
        self._shape = self.sites.stop - first, 7, per_day
        mean = days.spread(means)
        self._value = readings.value / mean if proportional else readings.value - mean
        self._cell = readings.cells() - first * readings.slots
        self._time_of_day = self._cell - days.spread(
            (6 * (days.site - first) + days.day % 7) * per_day
        )
        self._at_like_times = Groups(self._time_of_day)

    def medians(self) -> Floats:
        found = Groups(self._cell).medians(self._value)
        return np.r_[found, np.zeros(math.prod(self._shape) - len(found))].reshape(self._shape)

    def misses(self, weeks: Floats) -> tuple[Floats, Floats]:
        """Huber's weight for each reading, and each day's root mean square."""
        miss = np.abs(self._value - weeks.take(self._cell))
        limit = _HUBER * 1.48 * self._at_like_times.scales(miss) + 1e-12
        trust = np.minimum(1, limit.take(self._time_of_day) / (miss + 1e-12))
        return trust, np.sqrt(self._days.sums(miss**2) / self._days.sizes)

    def sums(self, trust: Floats, of_days: Floats) -> list[Floats]:
        """As `sums_by_cell`, with a weight for each reading and one for each day."""
        weight, cells = trust * self._days.spread(of_days), math.prod(self._shape)
        return [
            np.bincount(self._cell, each, cells).reshape(self._shape)
            for each in (weight, weight * self._value)
        ]


def pooled_weeks(readings: Readings, weight: Floats | None, proportional: bool) -> Floats:
    """(sites, slots): each site's mean week, from a weight for each reading or for none.

    A slot with few readings is drawn toward the network's shape and the site's like days.
    """
    return weeks_from(*sums_by_cell(readings, weight), proportional)


def sums_by_cell(readings: Readings, weight: Floats | None = None) -> tuple[Floats, Floats]:
    """The sums of the weights, and of the weighted values, for each site and slot.

    Both are (sites, 7, slots of a day).
    """
    mass, total = np.zeros((2, readings.sites * readings.slots))
    for rows in blocks(len(readings)):
        cell, value = readings.cells(rows), readings.value[rows]
        np.add.at(mass, cell, 1.0 if weight is None else weight[rows])
        np.add.at(total, cell, value if weight is None else weight[rows] * value)
    return mass.reshape(readings.sites, 7, -1), total.reshape(readings.sites, 7, -1)


def weeks_from(mass: Floats, total: Floats, proportional: bool) -> Floats:
    """(sites, slots): the `pooled_weeks` that the two sums of `sums_by_cell` give."""
    guess = _network_guess(mass, total, proportional)
    for kind in np.unique(_DAY_KIND):
        days = kind == _DAY_KIND
        excess = (total - mass * guess)[:, days].sum(1) / (mass[:, days].sum(1) + 1e-9)
        guess[:, days] += excess[:, None]
    weeks: Floats = (total + _POOL_READINGS * guess) / (mass + _POOL_READINGS)
    return weeks.reshape(len(mass), -1)


def _network_guess(mass: Floats, total: Floats, proportional: bool) -> Floats:
    """Each site's level with the week of the whole network."""
    site_mass = mass.sum((1, 2), keepdims=True) + 1e-9
    level = total.sum((1, 2), keepdims=True) / site_mass
    for _ in range(3):
        if proportional:
            week = _filled(total.sum(0), (mass * level).sum(0))
            level = total.sum((1, 2), keepdims=True) / (
                (mass * week).sum((1, 2), keepdims=True) + 1e-9
            )
        else:
            week = _filled((total - mass * level).sum(0), mass.sum(0))
            level = (total - mass * week).sum((1, 2), keepdims=True) / site_mass
    guess: Floats = level * week if proportional else level + week
    return guess


def _filled(total: Floats, mass: Floats) -> Floats:
    """(7, slots a day) of total / mass. Gaps take like days, then any day, then nearby hours."""
    hours = np.flatnonzero(mass.sum(0) > 0)
    per_day = mass.shape[1]
    if not len(hours):
        return np.ones(mass.shape)
    any_day = np.interp(
        np.arange(per_day), hours, total.sum(0)[hours] / mass.sum(0)[hours], period=per_day
    )
    week = np.empty(mass.shape)
    for days in (slice(0, 5), slice(5, 7)):
        like = mass[days].sum(0)
        week[days] = np.divide(total[days].sum(0), like, out=any_day.copy(), where=like > 0)
    return np.divide(total, mass, out=week, where=mass > 0)


def _ordinary_days(site: Ints, day: Ints, miss: Floats) -> Floats:
    """Less weight for days that are unusual at most sites, such as holidays."""
    usual, day = Groups(site).scales(miss)[site], day - day.min()
    weight: Floats = (np.maximum(Groups(day).medians(miss / (usual + 1e-12)), 1) ** -2.0)[day]
    return weight
