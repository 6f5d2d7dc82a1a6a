"""The classes of a map: about as many rows in each, between round numbers."""

import math
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd

from coordinator.arrays import Floats

_CLASSES = 6
_SIZES_OF_CHANGE = 3  # each way; the smallest share one class
_LEEWAY = 0.3  # of a class's rows, by which a break may move to be rounder
_FINEST = 12  # digits


@dataclass(frozen=True)
class Band:
    """One class of a legend: the values above `lower`, up to and including `upper`."""

    lower: float
    upper: float
    label: str
    position: float  # in the scale: from 0 to 1, or for a change from -1 to 1


@dataclass(frozen=True)
class Legend:
    """The classes by which a map colours one column, from the lowest to the highest."""

    column: str
    bands: list[Band]
    is_change: bool
    has_gaps: bool  # rows with no figure


def legend(column: str, values: "pd.Series", is_share: bool = False) -> Legend | None:
    """Divides a column's values into up to six classes; None if it holds no number.

    A column named `change` gets classes that are symmetric about 0. If `is_share`, labels are
    percentages.
    """
    if values.dtype.kind not in "iuf":
        return None
    numbers = values.to_numpy(float, na_value=np.nan)
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return None
    if is_change := column == "change":
        sizes = [each for each in _edges(np.abs(known), _SIZES_OF_CHANGE)[1:] if each]
        edges = [*(-each for each in reversed(sizes)), *sizes] or [Decimal(0)] * 2
    else:
        edges = _edges(known, _CLASSES)
    count, middle = len(edges) - 1, 0 if is_change else 0.5
    positions = np.linspace(-1 if is_change else 0, 1, count) if count > 1 else [middle]
    bands = [
        Band(float(lower), float(upper), _label(lower, upper, is_share, is_change), float(position))
        for (lower, upper), position in zip(pairwise(edges), positions, strict=True)
    ]
    return Legend(column, bands, is_change, len(known) < len(numbers))


def _edges(values: Floats, classes: int) -> list[Decimal]:
    """Rising, around all the values. No class is empty."""
    values = np.sort(values)
    least, most = float(values[0]), float(values[-1])
    if least == most:
        return [Decimal(repr(least))] * 2
    # A value that most rows have, such as 0, must not use up the classes.
    is_tied = np.unique(values, return_counts=True)[1].max() > 2 * len(values) / classes
    spread = np.unique(values) if is_tied else values
    breaks, below = [], 0
    for i in range(1, classes):
        low, high = np.quantile(spread, [(i - _LEEWAY) / classes, (i + _LEEWAY) / classes])
        edge = _roundest(float(low), float(high))
        if below < (rows := int(values.searchsorted(float(edge), "right"))) < len(values):
            breaks.append(edge)
            below = rows
    inner = [float(each) for each in breaks] or [least / 2 + most / 2]
    first = _roundest(least - (inner[0] - least) / 2, least)
    return [first, *breaks, _roundest(most, most + (most - inner[-1]) / 4)]


def _roundest(low: float, high: float) -> Decimal:
    """The number from low to high with the fewest digits, best ending in 5 or an even one."""
    if low <= 0 <= high:
        return Decimal(0)
    start, end = Decimal(repr(low)), Decimal(repr(high))
    largest = max(abs(start), abs(end)).adjusted()
    for exponent in range(largest, largest - _FINEST, -1):
        for unit in (10, 5, 2):
            step = Decimal(unit).scaleb(exponent)
            first, last = math.ceil(start / step), math.floor(end / step)
            if first <= last:
                return (first + last) // 2 * step
    return start if low == high else end


def _label(lower: Decimal, upper: Decimal, is_share: bool, has_sign: bool) -> str:
    def shown(number: Decimal) -> str:
        number = (number * 100 if is_share else number).normalize()
        sign = "+" * bool(has_sign and number)
        form = ",f" if -9 < number.adjusted() < 16 else "e"
        return f"{number:{sign}{form}}" + "%" * is_share

    return shown(upper) if lower == upper else f"{shown(lower)} to {shown(upper)}"
