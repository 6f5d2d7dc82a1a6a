"""The training points of the GP: sites, merged where they are too close to tell apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from coordinator.arrays import Floats, Ints
from coordinator.model.area import metres
from coordinator.model.kernels.pairs import Spots

_TWIN_SHARE = 0.01  # of the distance to the fifth nearest site


@dataclass(frozen=True)
class Points:
    positions: Ints  # (n, 2)
    levels: Ints  # (n, covariates + 1)
    tag: Ints  # (n,): class + 1 of the covariate that the kernel tells apart, else 0
    members: sparse.csr_array | Floats  # (n, table entries of all covariates)
    z: Floats  # (n, fields): standardised values
    rows: Floats  # (n,): observations behind each point
    places: Floats  # (n,): distinct places behind it; 1 unless a leaf was thinned

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, which: Ints) -> "Points":
        members = self.members[which]
        return Points(
            self.positions[which],
            self.levels[which],
            self.tag[which],
            members.toarray() if isinstance(members, sparse.csr_array) else members,
            self.z[which],
            self.rows[which],
            self.places[which],
        )

    def spots(self, origin: Ints) -> Spots:
        return Spots(metres(self.positions, origin), self.tag, self.levels[:, -1])

    def merged(self, group: Ints, one_place: bool) -> "Points":
        """A point for each group, at its mean. A group has one tag, and its first levels."""
        count = len(group)
        rows = np.bincount(group, self.rows)
        mean = sparse.csr_array((self.rows / rows[group], (group, np.arange(count))))
        first = np.unique(group, return_index=True)[1]
        levels = self.levels[first]
        levels[group[self.levels[:, -1] != levels[group, -1]], -1] = 0  # on several streets
        places = np.ones(len(rows)) if one_place else np.bincount(group, self.places)
        positions = np.rint(mean @ self.positions).astype(np.int64)
        return Points(
            positions, levels, self.tag[first], mean @ self.members, mean @ self.z, rows, places
        )


def group_rows(*columns: Ints) -> Ints:
    """Number the distinct rows, in sorted order."""
    table = pd.DataFrame(np.column_stack(columns))
    group: Ints = table.groupby(list(table.columns)).ngroup().to_numpy()
    return group


def twin_groups(positions: Ints, levels: Ints, origin: Ints) -> Ints:
    """Group observations with equal covariates at one place, such as two sides of a street.

    Left apart, each would predict the other, and held-out errors would look too small.
    """
    place = group_rows(positions)
    x = metres(positions[np.unique(place, return_index=True)[1]], origin)
    if len(x) > 5:
        distance, index = KDTree(x).query(x, 6, workers=-1)
        reach = _TWIN_SHARE * distance[:, 5]
        close = distance < np.minimum(reach[:, None], reach[index])
        pairs = (np.nonzero(close)[0], index[close])
        links = sparse.coo_array((np.ones(len(pairs[0])), pairs), (len(x), len(x)))
        place = connected_components(links, directed=False)[1][place]
    return group_rows(place, levels)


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
