"""Many places' figures over time, in few bytes.

Figures become whole numbers, and those are stored exactly: as a few shapes that all places share,
each place's weights for them, and what that leaves. Only the first step loses anything, so the
error has a bound, however unlike the places are.
"""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats
from leafcast.pages.webmap import packing
from leafcast.pages.webmap.packing import Packed

TOLERANCES = (0, 0.01, 0.02, 0.05, 0.1, 0.25)
_MOST_SHAPES, _SHAPE_SCALE = 32, 4096
_BLOCK_ROWS = 4000
_LARGEST_CODE = 2**24  # leaves the weights room in 32 bits


@dataclass(frozen=True)
class Series:
    """The packed figures of all places at all times, and the most that packing changed them."""

    packed: Packed
    tolerance: float  # a figure is off by this share at most, and one in its last digit

    @classmethod
    def of(cls, figures: Floats, decimals: int, most_bytes: float) -> "Series":
        """Packs figures of the shape (places, kinds, times), as finely as `most_bytes` allows.

        If no tolerance fits, the coarsest is taken.
        """
        flat = figures.reshape(len(figures), -1)
        sample = flat[:: len(flat) // _BLOCK_ROWS + 1]
        largest = max(np.nanmax(flat, initial=0), -np.nanmin(flat, initial=0)) * 10.0**decimals
        for tolerance in TOLERANCES[int(largest > _LARGEST_CODE) :]:
            # A sample's cost is known in a moment, and the whole seldom differs by a tenth.
            share = len(sample) / len(flat)
            is_last = tolerance == TOLERANCES[-1]
            if share < 1 and not is_last:
                guess = packing.size(_packed(sample, decimals, tolerance)) / share
                if guess > 1.1 * most_bytes:
                    continue
            packed = _packed(flat, decimals, tolerance)
            if packing.size(packed) <= most_bytes:
                break
        gaps = packing.integers(np.isnan(figures[:, 0]))
        about = {"gaps": gaps, "times": figures.shape[2], "tolerance": tolerance}
        return cls(packed | about, tolerance)


def _packed(flat: Floats, decimals: int, tolerance: float) -> Packed:
    # Codes are one unit apart near zero, and further out nearly twice the tolerance.
    step = 1.9 * float(np.log1p(tolerance))

    def codes(rows: Floats) -> Floats:
        units = np.nan_to_num(rows) * 10.0**decimals
        return np.rint(np.arcsinh(units * step) / step if tolerance else units)

    sample = codes(flat[:: len(flat) // _BLOCK_ROWS + 1])
    shapes = np.linalg.eigh(sample.T @ sample)[1].T[::-1][: min(_MOST_SHAPES, len(flat) // 8)]
    shapes = np.rint(shapes * _SHAPE_SCALE)
    weights, rests = np.empty((len(flat), len(shapes)), np.int32), np.empty(flat.shape, np.int32)
    for first in range(0, len(flat), _BLOCK_ROWS):
        rows = slice(first, first + _BLOCK_ROWS)
        own = codes(flat[rows])
        weights[rows] = np.rint(own @ shapes.T / _SHAPE_SCALE)
        rests[rows] = own - np.floor(weights[rows] @ shapes / _SHAPE_SCALE + 0.5)
    return {
        "unit": 10.0**-decimals,
        "step": step,
        "scale": _SHAPE_SCALE,
        "shapes": packing.integers(shapes),
        "weights": packing.integers(weights.T),
        "rests": packing.integers(rests),
    }
