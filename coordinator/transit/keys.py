"""Keys name paths and corridors. Each is a sum of its links' codes, and tables are sorted by it."""

import numpy as np

from coordinator.arrays import Floats, Ints


def range_sums(values: Floats, first: Ints, end: Ints) -> Floats:
    """Return the sum of `values[first:end]` for each range. Sums of integers are exact."""
    sums = np.r_[0, np.cumsum(values)]
    return sums[end] - sums[first]


def values_of(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    """Return the value of each wanted key, or 0 for one that the sorted `keys` lack."""
    if not len(values):
        return np.zeros(wanted.shape)
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], 0)
