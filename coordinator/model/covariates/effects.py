"""How the covariates shift a value, and scale its spread."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.covariates.levels import interpolated, term_keys


@dataclass(frozen=True)
class Effects:
    """What the covariates do to one field, as tables of offsets and of gains.

    A value is centre + scale * gains * (base + offsets + pairs + z). What is left, z, has a
    variance near 1, and is what the leaves' GPs learn.
    """

    centre: float
    scale: float
    base: float
    offsets: list[Floats]  # for each covariate, (count + 1,)
    pairs: Floats  # (entries, entries), counting through all the tables
    gains: list[Floats]
    shares: list[Floats]  # of the sites, for each entry but the last

    @property
    def sizes(self) -> list[int]:
        """The number of entries in each covariate's table."""
        return [len(table) for table in self.offsets]

    @property
    def starts(self) -> list[int]:
        """Where each covariate's entries begin, counting through all the tables."""
        return list(accumulate(self.sizes, initial=0))[:-1]

    def line(self, levels: Ints) -> tuple[Floats, Floats]:
        """The intercept and slope for each row, such that value = intercept + slope * z."""
        slope = self.scale * interpolated(self.gains, levels).prod(0)
        singly = interpolated(self.offsets, levels).sum(0)
        together = self.together(term_keys(self.starts, levels))
        return self.centre + slope * (self.base + singly + together), slope

    def together(self, keys: Ints) -> Floats:
        """What the pairs of each row's covariates add, from its `term_keys`."""
        total: Floats = self.pairs[keys[:, 1:] >> 8, keys[:, 1:] & 255].sum(1)
        return total


def is_proportional(values: Floats) -> bool:
    """Whether values behave like counts, which vary in proportion to their size."""
    return bool(values.min() >= 0 and values.std() > 0.3 * values.mean())


def pool(offsets: Floats, gains: Floats, shares: Floats) -> Floats:
    """Set the last offset so that an unknown class gets the mean answer of the known ones."""
    return np.append(offsets[:-1], (shares * gains * offsets).sum() / gains[-1])
