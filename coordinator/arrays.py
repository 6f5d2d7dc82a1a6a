"""Names for the array types used throughout, and ranges of unequal length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names are for readers: numpy's stubs mistake the type of too many results, such as bincount's.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]


def spread_out(first: Ints, count: Ints) -> tuple[Ints, Ints]:
    """The ranges from each `first` of length `count`, joined, and which each item belongs to."""
    which = np.repeat(np.arange(len(first)), count)
    return np.arange(len(which)) + (first - np.cumsum(count) + count)[which], which
