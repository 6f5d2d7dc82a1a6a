"""Names for the array types used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names are for readers: numpy's stubs mistake the type of too many results, such as bincount's.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
