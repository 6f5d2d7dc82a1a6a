"""Counts are learnt as their square roots, which vary about as much on a lane as on a motorway."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats
from edge.expert.square import FACTOR_BITS
from edge.wire import pack_ints

SECTION_BYTES = 14  # at most
# Of the errors' variance. It is small because quiet roads, where it shows, have the small errors.
_LIFT = 0.1


@dataclass(frozen=True)
class Squaring:
    """mean = factor * max(root, floor)² + lift"""

    floor: float
    factor: float
    lift: float

    @classmethod
    def fit(cls, held_out: Floats, counts: Floats) -> "Squaring":
        """`held_out` are roots, each predicted without its count. The means sum to the counts."""
        floor = float(np.quantile(np.sqrt(counts), 0.01))
        squares = np.maximum(held_out, floor) ** 2
        lift = _LIFT * float(np.mean((np.sqrt(counts) - held_out) ** 2))
        factor = counts.sum() / (squares + lift).sum()
        return cls(floor, factor, factor * lift)

    def of(self, roots: Floats) -> Floats:
        return self.factor * np.maximum(roots, self.floor) ** 2 + self.lift

    def pack(self, root_unit: float, unit: float) -> bytes:
        factor = self.factor * root_unit**2 / unit * 2**FACTOR_BITS
        return pack_ints(map(round, (self.floor / root_unit, factor, self.lift / unit)))
