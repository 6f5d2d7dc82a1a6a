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
    """The way back from a predicted root to a count: factor * max(root, floor)² + lift."""

    floor: float
    factor: float
    lift: float

    @classmethod
    def fit(cls, held_out: Floats, counts: Floats) -> "Squaring":
        """The squaring under which the predictions sum to the counts.

        `held_out` are roots, each predicted without its count.
        """
        floor = float(np.quantile(np.sqrt(counts), 0.01))
        squares = np.maximum(held_out, floor) ** 2
        lift = _LIFT * float(np.mean((np.sqrt(counts) - held_out) ** 2))
        factor = counts.sum() / (squares + lift).sum()
        return cls(floor, factor, factor * lift)

    def of(self, roots: Floats) -> Floats:
        """The mean count that each predicted root stands for."""
        return self.factor * np.maximum(roots, self.floor) ** 2 + self.lift

    def pack(self, root_unit: float, unit: float) -> bytes:
        """The expert's section, for roots stored in `root_unit` and counts in `unit`."""
        factor = self.factor * root_unit**2 / unit * 2**FACTOR_BITS
        return pack_ints(map(round, (self.floor / root_unit, factor, self.lift / unit)))
