"""What kernel parts see of two sets of points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import circulant

from coordinator.arrays import Floats, Ints

_LINED_UP = 12  # neighbours of each site
# A bell curve over the half degrees of a right angle.
_SMOOTHING = circulant(np.exp(-0.5 * (np.minimum(np.r_[:180], np.r_[180:0:-1]) / 2.5) ** 2) + 1e-9)


@dataclass(frozen=True)
class Spots:
    """Places as a kernel sees them: metres north and east, a class's tag and a street."""

    x: Floats  # (n, 2), metres
    tag: Ints
    street: Ints  # 0 for none

    def __getitem__(self, rows: Ints) -> "Spots":
        return Spots(self.x[rows], self.tag[rows], self.street[rows])


class Pairs:
    """The distances between all pairs from two sets of spots, as (a, b) matrices.

    `u2` and `v2` are the squared metres along the two directions of streets at this `bearing`.
    `same` is 1 for a pair of one class, and None if there are no classes.
    """

    def __init__(self, a: Spots, b: Spots, bearing: float) -> None:
        ours, theirs = ((each.x @ rotation(bearing)).astype(np.float32) for each in (a, b))
        self.u2: Floats = np.square(ours[:, :1] - theirs[:, 0])
        self.v2: Floats = np.square(ours[:, 1:] - theirs[:, 1])
        self.distance: Floats = np.sqrt(self.u2 + self.v2)
        self.same = (a.tag[:, None] == b.tag).astype(np.float32) if b.tag.any() else None
        self._streets = a.street, b.street

    @cached_property
    def on_one_street(self) -> Floats:
        """1 for each pair on the same named street, and 0 for the others."""
        ours, theirs = self._streets
        return (ours[:, None] == np.where(theirs, theirs, -1)).astype(np.float32)

    def variance(self, shared: float, within_class: float) -> Floats | np.float32:
        """A part's variance for each pair: `shared`, plus `within_class` in one class."""
        if self.same is None:
            return np.float32(shared)
        return np.float32(shared) + np.float32(within_class) * self.same


def rotation(bearing: float) -> Floats:
    """The (2, 2) matrix from north and east to along and across a bearing in radians."""
    return np.array([[np.cos(bearing), -np.sin(bearing)], [np.sin(bearing), np.cos(bearing)]])


def street_bearing(x: Floats) -> float:
    """The direction in which neighbouring sites most often line up, in radians.

    It lies between 0 and a right angle. It uses no values, so leave-one-out errors stay honest
    where there is no grid.
    """
    if len(x) < 3:
        return 0.0
    north, east = (each[:, None] - each for each in x.T.astype(np.float32, order="C"))
    distance, last = north * north + east * east, min(_LINED_UP, len(x) - 1)
    near = (distance <= np.partition(distance, last)[:, last, None]) & (distance > 0)
    pairs = np.flatnonzero(near)
    angles = np.arctan2(east.take(pairs), north.take(pairs))
    half_degrees = np.floor(np.degrees(angles) * 2).astype(int) % 180
    smooth = _SMOOTHING @ np.bincount(half_degrees, minlength=180)
    return float(np.radians((smooth.argmax() + 0.5) / 2))
