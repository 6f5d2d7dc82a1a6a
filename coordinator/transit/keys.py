"""Tables kept as sorted keys beside their values, which is how a model stores what it learnt."""

import numpy as np

from coordinator.arrays import Floats, Ints


def values_of(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    """Return the value of each wanted key, or 0 for one that the sorted `keys` lack."""
    if not len(values):
        return np.zeros(wanted.shape)
    at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], 0)
