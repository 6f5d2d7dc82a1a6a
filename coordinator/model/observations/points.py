"""The training points of the GP: sites, merged where they are too close to tell apart."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.area import metres
from coordinator.model.kernels.pairs import Spots


@dataclass(frozen=True)
class Points:
    """What a GP is fitted to, as arrays with a row for each point."""

    positions: Ints  # (n, 2)
    levels: Ints  # (n, covariates + 1)
    tag: Ints  # (n,): class + 1 of the covariate that the kernel tells apart, else 0
    z: Floats  # (n, fields): standardised values
    rows: Floats  # (n,): observations behind each point
    places: Floats  # (n,): distinct places behind it; 1 unless a leaf was thinned

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, which: Ints) -> "Points":
        return Points(
            self.positions[which],
            self.levels[which],
            self.tag[which],
            self.z[which],
            self.rows[which],
            self.places[which],
        )

    def spots(self, origin: Ints) -> Spots:
        """The points as a kernel sees them, in metres from the position `origin`."""
        return Spots(metres(self.positions, origin), self.tag, self.levels[:, -1])

    def means(self, group: Ints, values: Floats) -> Floats:
        """(groups, columns): each group's mean of `values`, which has a row for each point.

        A point weighs as much as the observations behind it.
        """
        rows = np.bincount(group, self.rows)
        sums = [np.bincount(group, self.rows * column) for column in values.T]
        return np.reshape(sums, (-1, len(rows))).T / rows[:, None]

    def merged(self, group: Ints, one_place: bool) -> "Points":
        """A point for each group, at its mean. A group has one tag, and its first levels."""
        rows = np.bincount(group, self.rows)
        first = np.unique(group, return_index=True)[1]
        levels = self.levels[first]
        levels[group[self.levels[:, -1] != levels[group, -1]], -1] = 0  # on several streets
        places = np.ones(len(rows)) if one_place else np.bincount(group, self.places)
        positions = np.rint(self.means(group, self.positions)).astype(np.int64)
        return Points(positions, levels, self.tag[first], self.means(group, self.z), rows, places)


def thinning_groups(points: Points, most: int) -> Ints:
    """Groups of near points of one class, about `most` in all, for a leaf too full for one GP."""
    x = metres(points.positions, points.positions[0])
    group = np.zeros(len(points), int)
    pending = [np.flatnonzero(points.tag == tag) for tag in np.unique(points.tag)]
    size, count = 1.5 * len(points) / most, 0
    while pending:
        rows = pending.pop()
        if len(rows) <= max(size, 2):
            group[rows] = count
            count += 1
        else:
            order = np.argsort(x[rows, np.ptp(x[rows], axis=0).argmax()], kind="stable")
            pending += np.array_split(rows[order], 2)
    return group
