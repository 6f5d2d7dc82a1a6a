"""Each site's usual week, estimated robustly and with most weight on recent weeks."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.model.readings import Readings
from edge.units import DAY_MINUTES

_HALF_LIFE_DAYS = 28
_LEVEL_HALF_LIFE_DAYS = 10
_LEVEL_TRUST = 0.7  # how much of a site's recent change of level is expected to last
_POOL_READINGS = 1.5  # how much the other weekdays count toward one weekday
_HUBER = 1.5
_MAX_HISTORY_DAYS = 182  # older readings weigh under 1%
_DAY_KIND = np.array([0, 0, 0, 0, 0, 1, 2])
_MAX_ORIGINS = 4
_HORIZON_DAYS = 14


def usual_weeks(readings: Readings, proportional: bool) -> Floats:
    """(sites, slots of the week). Slots that a site lacks follow the other sites."""
    last_day = np.zeros(readings.sites, int)
    np.maximum.at(last_day, readings.site, readings.day)
    readings = readings[last_day[readings.site] - readings.day < _MAX_HISTORY_DAYS]
    site, value, day = readings.site, readings.value, readings.day
    age = last_day[site] - day
    cell = site * readings.slots + readings.slot
    per_day = readings.slots // 7
    time_of_day = site * per_day + readings.slot % per_day
    site_day = pd.factorize(site * 2**20 + day)[0]
    recency = 0.5 ** (age / _HALF_LIFE_DAYS)
    fitted = _median_by(cell, value)
    for _ in range(2):
        miss = np.abs(value - fitted)
        # A slot with one reading misses by 0, so the mean keeps the scale above that.
        scale = 1.48 * np.maximum(
            _median_by(time_of_day, miss), 0.5 * _tame_mean_by(time_of_day, miss)
        )
        ordinary = _ordinary_days(site, day, site_day, miss)
        huber = np.minimum(1, (_HUBER * scale + 1e-12) / (miss + 1e-12))
        weeks = _pooled(readings, cell, recency * ordinary * huber, proportional)
        fitted = weeks.ravel()[cell]
    if proportional:
        weight = ordinary * 0.5 ** (age / _LEVEL_HALF_LIFE_DAYS) * fitted
        weeks *= _recent_levels(readings, site_day, fitted, weight)[:, None]
    return np.maximum(weeks, 0) if value.min() >= 0 else weeks


def backtest(readings: Readings, proportional: bool) -> tuple[Readings, Floats]:
    """Readings, each with what its site's earlier readings would have predicted."""
    day = readings.day
    last_day, first_day = np.zeros(readings.sites, int), np.full(readings.sites, day.max())
    np.maximum.at(last_day, readings.site, day)
    np.minimum.at(first_day, readings.site, day)
    age, history = last_day[readings.site] - day, (last_day - first_day + 1)[readings.site]
    splits = [
        (age >= back, (age < back) & (age >= back - _HORIZON_DAYS) & (history - back >= 7))
        for back in range(7, 7 * _MAX_ORIGINS + 1, 7)
    ]
    if not splits[0][1].any():  # under two weeks: leave out a day at a time
        workday = (day % 7 < 5) | (day % 7 >= 5).all()
        splits = [
            (age % 4 != turn, (age % 4 == turn) & workday & (history > 1)) for turn in range(4)
        ]
    rows, predicted = [], []
    for known, asked in splits:
        asked = asked & np.isin(readings.site, readings.site[known])
        if asked.any():
            weeks = usual_weeks(readings[known], proportional)
            rows.append(np.flatnonzero(asked))
            predicted.append(weeks[readings.site[asked], readings.slot[asked]])
    if not rows:  # a single day: only the reading before is there to compare with
        follows = np.flatnonzero(np.diff(readings.site) == 0) + 1
        rows, predicted = [follows], [readings.value[follows - 1]]
    return readings[np.concatenate(rows)], np.concatenate(predicted)


def _pooled(readings: Readings, cell: Ints, weight: Floats, proportional: bool) -> Floats:
    """A slot's weighted mean, drawn toward the network's shape and the site's like days."""
    shape = (readings.sites, 7, DAY_MINUTES // readings.interval_minutes)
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


def _recent_levels(readings: Readings, site_day: Ints, fitted: Floats, weight: Floats) -> Floats:
    """Each site's recent days over its usual ones, as a mean of the middle 40%."""
    ratio = np.bincount(site_day, readings.value * fitted) / (
        np.bincount(site_day, fitted**2) + 1e-9
    )
    site = readings.site[np.unique(site_day, return_index=True)[1]]
    days = pd.DataFrame(
        {"site": site, "ratio": ratio, "weight": np.bincount(site_day, np.abs(weight))}
    )
    days = days.sort_values(["site", "ratio"], kind="stable")
    share = days["weight"] / (days.groupby("site")["weight"].transform("sum") + 1e-12)
    upto = share.groupby(days["site"]).cumsum()
    middle = (upto.clip(0.3, 0.7) - (upto - share).clip(0.3, 0.7)) / 0.4
    change = np.bincount(days["site"], middle * (days["ratio"] - 1), readings.sites)
    levels: Floats = 1 + _LEVEL_TRUST * change
    return levels


def _median_by(group: Ints, values: Floats) -> Floats:
    medians: Floats = pd.Series(values).groupby(group, sort=False).transform("median").to_numpy()
    return medians


def _tame_mean_by(group: Ints, values: Floats) -> Floats:
    """Cut off at ten times the usual size, so that an outlier cannot set its own scale."""
    groups = pd.Series(np.where(values > 0, values, np.nan)).groupby(group, sort=False)
    values = np.fmin(values, 10 * groups.transform("median").to_numpy())
    return np.bincount(group, values)[group] / np.bincount(group)[group]
