"""The shape of each site's days, estimated robustly and with most weight on recent weeks."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.model.time.readings import Readings
from edge.units import DAY_MINUTES

_HALF_LIFE_DAYS = 18
_POOL_READINGS = 3  # how much the other weekdays count toward one weekday
_HUBER = 1.5
_MAX_HISTORY_DAYS = 98  # older readings weigh under 3%
_DAY_KIND = np.array([0, 0, 0, 0, 0, 1, 2])


def day_shapes(readings: Readings, weight: Floats, proportional: bool) -> Floats:
    """(sites, 7, slots of a day). The readings are relative to their own day's mean."""
    shape = readings.sites, 7, readings.slots // 7
    if shape[2] == 1:
        return np.full(shape, float(proportional))
    age = readings.last_days()[readings.site] - readings.day
    recent = age < _MAX_HISTORY_DAYS
    readings, weight = readings[recent], (weight * 0.5 ** (age / _HALF_LIFE_DAYS))[recent]
    site, value = readings.site, readings.value
    cell = site * readings.slots + readings.slot
    time_of_day = site * shape[2] + readings.slot % shape[2]
    site_day = pd.factorize(site * 2**20 + readings.day)[0]
    fitted = _median_by(cell, value)
    for _ in range(2):
        miss = np.abs(value - fitted)
        # A slot with one reading misses by 0, so the mean keeps the scale above that.
        scale = 1.48 * np.maximum(
            _median_by(time_of_day, miss), 0.5 * _tame_mean_by(time_of_day, miss)
        )
        ordinary = _ordinary_days(site, readings.day, site_day, miss)
        huber = np.minimum(1, (_HUBER * scale + 1e-12) / (miss + 1e-12))
        weeks = pooled_weeks(readings, weight * ordinary * huber, proportional)
        fitted = weeks.ravel()[cell]
    shapes = weeks.reshape(shape)
    if not proportional:
        return shapes - shapes.mean(2, keepdims=True)
    shapes = np.maximum(shapes, 0) + 1e-9
    return shapes / shapes.mean(2, keepdims=True)


def pooled_weeks(readings: Readings, weight: Floats, proportional: bool) -> Floats:
    """(sites, slots): weighted means, drawn toward the network's shape and the site's like days."""
    shape = (readings.sites, 7, DAY_MINUTES // readings.interval_minutes)
    cell = readings.site * readings.slots + readings.slot
    mass = np.bincount(cell, weight, np.prod(shape)).reshape(shape)
    total = np.bincount(cell, weight * readings.value, np.prod(shape)).reshape(shape)
    guess = _network_guess(mass, total, proportional)
    for kind in np.unique(_DAY_KIND):
        days = kind == _DAY_KIND
        excess = (total - mass * guess)[:, days].sum(1) / (mass[:, days].sum(1) + 1e-9)
        guess[:, days] += excess[:, None]
    weeks: Floats = (total + _POOL_READINGS * guess) / (mass + _POOL_READINGS)
    return weeks.reshape(readings.sites, -1)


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


def _ordinary_days(site: Ints, day: Ints, site_day: Ints, miss: Floats) -> Floats:
    """Less weight for days that are unusual at most sites, such as holidays."""
    first = np.unique(site_day, return_index=True)[1]
    size = np.sqrt(np.bincount(site_day, miss**2) / np.bincount(site_day))
    usual = np.maximum(_median_by(site[first], size), 0.5 * _tame_mean_by(site[first], size))
    oddness = _median_by(day[first], size / (usual + 1e-12))
    weight: Floats = np.maximum(oddness, 1)[site_day] ** -2.0
    return weight


def _median_by(group: Ints, values: Floats) -> Floats:
    medians: Floats = pd.Series(values).groupby(group, sort=False).transform("median").to_numpy()
    return medians


def _tame_mean_by(group: Ints, values: Floats) -> Floats:
    """Cut off at ten times the usual size, so that an outlier cannot set its own scale."""
    groups = pd.Series(np.where(values > 0, values, np.nan)).groupby(group, sort=False)
    values = np.fmin(values, 10 * groups.transform("median").to_numpy())
    return np.bincount(group, values)[group] / np.bincount(group)[group]
