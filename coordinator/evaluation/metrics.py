"""Measures of error."""

import math

import numpy as np
from numpy.typing import ArrayLike

from coordinator.arrays import Floats


def smse(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The mean squared error over the variance: 1 is no better than the mean."""
    predicted, actual = np.asarray(predicted, float), np.asarray(actual, float)
    if len(actual) < 2 or not actual.var():
        return np.nan
    return float(np.mean((predicted - actual) ** 2) / actual.var())


def geh(a: ArrayLike, b: ArrayLike, interval_minutes: int = 60) -> Floats:
    """Traffic engineers' distance between two counts, as hourly flows. Under 5 is a match."""
    a, b = (np.maximum(np.asarray(each, float), 0) * 60 / interval_minutes for each in (a, b))
    distance: Floats = np.sqrt(2 * (a - b) ** 2 / np.maximum(a + b, 1e-12))
    return distance


def percent_rmse(predicted: ArrayLike, actual: ArrayLike) -> float:
    """The root mean squared error over the mean count, by which travel models are validated."""
    predicted, actual = np.asarray(predicted, float), np.asarray(actual, float)
    mean = actual.mean()
    return float(100 * np.sqrt(np.mean((predicted - actual) ** 2)) / mean) if mean > 0 else np.nan


def typical_miss(predicted: ArrayLike, actual: ArrayLike, is_count: bool) -> float:
    """The median error. For counts it is a percentage of the count, taken as at least 1."""
    predicted, actual = np.asarray(predicted, float), np.asarray(actual, float)
    misses = np.abs(predicted - actual) * (100 / np.maximum(actual, 1) if is_count else 1)
    return float(np.quantile(misses, 0.5, method="higher")) if len(misses) else np.nan


def within(miss: float, is_count: bool, unit: str | None = None) -> str:
    """A `typical_miss` in words, such as "within 12%", rounded up so that they are true."""
    if is_count:
        return f"within {math.ceil(round(miss, 9)):,}%"
    step = 10.0 ** (math.floor(math.log10(miss)) - 1) if miss else 1
    return f"within {math.ceil(round(miss / step, 9)) * step:,.10g} {unit or ''}".strip()
