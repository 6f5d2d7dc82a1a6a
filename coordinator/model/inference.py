"""`edge.Expert.predict` for many rows at once, from the same decoded bytes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.model.covariates.levels import tags, term_keys
from coordinator.model.format.support import EXACT_POINT, Support, on_grid
from edge import Expert
from edge.expert.covariates import FRACTION_BITS, ONE, WIDTH_BITS, Covariate, name_key
from edge.expert.exact import ExactField, correlation
from edge.expert.field import GAIN_BITS, Field
from edge.expert.interval import SPREAD_KNOTS, Interval
from edge.expert.kernel.table import FAR
from edge.expert.square import FACTOR_BITS
from edge.expert.terms import WIDENING_BITS, Terms
from edge.expert.time import Timing
from edge.expert.week import PROFILE_BITS, UNSEEN_WIDENING, Week
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES


@dataclass(frozen=True)
class Batch:
    """Queries as arrays of integers, with a row for each."""

    positions: Ints  # (n, 2)
    levels: Ints  # (n, covariates + 1): the last is the street's key
    minutes: Ints  # (n,), local, from a Monday at 0:00
    site_keys: Ints  # (n,), -1 for none

    def __getitem__(self, rows: Ints) -> "Batch":
        return Batch(
            self.positions[rows], self.levels[rows], self.minutes[rows], self.site_keys[rows]
        )


def levels_of(covariate: Covariate, values: "pd.Series") -> Ints:
    """Each value's place in a decoded covariate's tables, as a board would find it."""
    codes, distinct = pd.factorize(values)
    levels = [covariate.level(value) for value in [*distinct.tolist(), None]]
    return np.array(levels)[codes]  # a missing value has code -1


def keys_of(names: "pd.Series") -> Ints:
    """The number by which experts know each site's name; -1 for a missing name."""
    codes, distinct = pd.factorize(names)
    return np.array([*(name_key(str(name).strip()) for name in distinct), -1])[codes]


def predict(expert: Expert, queries: Batch) -> Floats:
    """(n, 3): the mean and the bounds of the 90% interval, for queries in the expert's cell."""
    cell, week = expert.cell, expert.week
    offsets = queries.positions - np.array([cell.lat_e6, cell.lon_e6])
    if week is None:
        value, nearest = first_field(expert, offsets, queries.levels)
        width = _width(expert, nearest, queries.levels)
        return _around(expert, expert.interval, value * expert.unit, width)

    # Rows mostly repeat a few places at many times.
    place = pd.DataFrame(np.column_stack([offsets, queries.levels, queries.site_keys]))
    which = place.groupby(list(place.columns), sort=False).ngroup().to_numpy()
    first = np.unique(which, return_index=True)[1]
    levels = queries.levels[first]
    fields = [first_field(expert, offsets[first], levels)]
    fields += [_field(field, offsets[first], levels) for field in expert.fields[1:]]
    weights = np.zeros((len(first), week.profile_count), np.int64)
    weights[:, : len(fields)] = np.column_stack([value for value, _ in fields])
    width = _width(expert, fields[0][1], levels)
    row = np.array([week.sites.get(key, -1) for key in queries.site_keys[first].tolist()])
    for i in np.flatnonzero(row >= 0):
        weights[i], width[i] = week.weights_of(row[i]), week.site_widths[row[i]]
    minutes, row = queries.minutes % WEEK_MINUTES, row[which] + 1
    value, width = _weekly(week, weights, which, minutes), width[which] * _widening(week, minutes)
    if timing := expert.timing:
        days = _days(timing, row, (queries.minutes - EPOCH_MINUTE_OF_WEEK) // DAY_MINUTES)
        at_rest = _weekly(
            week, weights, which, days["rest_day"] * DAY_MINUTES + minutes % DAY_MINUTES
        )
        value = timing.shifted(value + ((at_rest - value) * days["rest"] >> 8), days["shift"])
        width = width * days["widening"]
    answers = np.where(
        row[:, None] > 0,
        _around(expert, week.site_interval, value * expert.unit, width),
        _around(expert, expert.interval, value * expert.unit, width),
    )
    if timing:
        mean, lower, upper = answers.T
        below, above = timing.doubts(np.maximum(mean, 0), days["doubt"], expert.unit)
        lower = np.maximum(
            mean - np.hypot(mean - lower, below), 0 if expert.non_negative else -np.inf
        )
        answers = np.column_stack([mean, lower, mean + np.hypot(upper - mean, above)])
    return answers


def _days(timing: Timing, rows: Ints, days: Ints) -> dict[str, Any]:
    """Each field of edge.expert.time.Day as an array, from the decoder itself."""
    which, distinct = pd.factorize(days * 2**20 + rows)
    found = [vars(timing.day(key % 2**20, key >> 20)) for key in distinct.tolist()]
    return {name: np.array([each[name] for each in found])[which] for name in found[0]}


def look_up(table: Ints | list[int] | tuple[int, ...], levels: Ints) -> Ints:
    """A covariate's table at each level, interpolated in integers as on a board."""
    entries = np.append(table, 0).astype(np.int64)
    index = levels >> FRACTION_BITS
    rise = entries[index + 1] - entries[index]
    values: Ints = entries[index] + (rise * (levels & (ONE - 1)) >> FRACTION_BITS)
    return values


def terms_total(terms: Terms, levels: Ints) -> Ints:
    """For each row of levels, the sum of the offsets for its street and covariate pairs."""
    distinct, which = np.unique(term_keys(terms.starts, levels), return_inverse=True)
    weights = np.array([terms.weights.get(key, 0) if key else 0 for key in distinct.tolist()])
    total: Ints = weights[which].reshape(len(levels), -1).sum(1) << terms.shift
    return total


def first_field(expert: Expert, offsets: Ints, levels: Ints) -> tuple[Ints | Floats, Ints]:
    """The first field's value in the expert's unit, and the grid steps to its nearest point.

    `offsets` is (n, 2): millionths of a degree from the cell's reference point. The value includes
    the terms, and is squared if the expert learnt roots.
    """
    terms = terms_total(expert.terms, levels) if expert.terms else 0
    value, nearest = _field(expert.fields[0], offsets, levels, terms)
    if square := expert.square:
        # Floats hold more than 64-bit integers would, and agree with the board to a unit.
        squared = np.maximum(value, square.floor).astype(float) ** 2
        value = np.floor(squared * square.factor / 2**FACTOR_BITS) + square.lift
    return value, nearest


def _field(
    field: Field | ExactField, offsets: Ints, levels: Ints, terms: Ints | int = 0
) -> tuple[Ints | Floats, Ints]:
    """The field's value in units, and the distance that sets the interval."""
    if isinstance(field, ExactField):
        return _exact_field(field, offsets)
    support = Support.of(field)
    xy = on_grid(offsets, field.lat_step, field.lon_step)
    tag = tags(levels, field.tagged)
    standard = field.base + terms + (support.total(xy, tag) >> field.shift)
    gain: Ints = np.full(len(xy), field.gain)
    for i, level in enumerate(levels.T[:-1]):
        standard += look_up(field.offsets[i], level)
        gain = gain * look_up(field.gains[i], level) >> GAIN_BITS
    return field.centre + (standard * gain >> GAIN_BITS), support.nearest(xy, tag)


def _exact_field(field: ExactField, offsets: Ints) -> tuple[Floats, Ints]:
    points = np.frombuffer(field.points, EXACT_POINT)
    values, nearest = [], []
    for block in np.array_split(offsets, len(offsets) * len(points) // 1_000_000 + 1):
        dy, dx = block[:, :1] - points["north"], block[:, 1:] - points["east"]
        r = np.hypot(dy * field.north_scale, dx * field.east_scale)
        values.append(field.centre + correlation(field.kernel, r, np.exp) @ points["weight"])
        nearest.append(np.minimum((np.abs(dx) + np.abs(dy)).min(1) // field.step, FAR))
    return np.concatenate(values), np.concatenate(nearest)


def _width(expert: Expert, nearest: Ints, levels: Ints) -> Ints:
    knots, spread = np.array(SPREAD_KNOTS), np.array(expert.spread)
    i = np.maximum(np.searchsorted(knots, nearest), 1)
    rise = (spread[i] - spread[i - 1]) * (nearest - knots[i - 1])
    width: Ints = spread[i - 1] + rise // (knots[i] - knots[i - 1])
    for covariate, level in zip(expert.covariates, levels.T[:-1], strict=True):
        width = width * look_up(covariate.widths, level) >> WIDTH_BITS
    if terms := expert.terms:
        is_known = np.isin(levels[:, -1], list(terms.weights))
        width = np.where(is_known, width, width * terms.widening >> WIDENING_BITS)
    return width


def _weekly(week: Week, weights: Ints, place: Ints, minutes: Ints) -> Ints:
    profiles = np.frombuffer(week.profiles, np.uint8).reshape(week.knots, -1).astype(np.int64) - 128
    span = 2 * week.stride
    knot, part = np.divmod(2 * (minutes // week.interval_minutes) + 1 - week.stride, span)
    before, after = (
        np.einsum("ij,ij->i", weights[place], profiles[at % week.knots]) >> PROFILE_BITS
        for at in (knot, knot + 1)
    )
    value: Ints = before + (after - before) * part // span
    return value


def _widening(week: Week, minutes: Ints) -> Ints:
    if not week.unseen:
        return np.ones(len(minutes), int)
    unseen = np.unpackbits(np.frombuffer(week.unseen, np.uint8), bitorder="little")
    return np.where(unseen[minutes // (week.interval_minutes * week.stride)], UNSEEN_WIDENING, 1)


def _around(expert: Expert, interval: Interval, mean: Floats, width: Ints) -> Floats:
    if expert.non_negative:
        mean = np.maximum(mean, 0)
    middle = np.sqrt(mean) if expert.square else mean
    size = width * (1 + interval.slope * np.maximum(middle, 0))
    lower, upper = middle - interval.below * size, middle + interval.above * size
    if expert.non_negative:
        lower = np.maximum(lower, 0)
    if expert.square:
        lower, upper = np.minimum(lower**2, mean), np.maximum(upper**2, mean)
    return np.column_stack([mean, lower, upper])
