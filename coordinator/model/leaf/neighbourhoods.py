"""Which points a leaf learns from: its own, and those near enough to leave no seam."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from coordinator.arrays import Ints
from coordinator.model.area import metres
from coordinator.model.leaf.probes import open_ground
from coordinator.model.observations.points import Points
from coordinator.model.tree import LeafCell

_AROUND_CENTRE = 160
_AROUND_EACH = 12
_OF_EACH_CLASS = 12
_ACROSS_GAPS = 6
_MOST = 300
_OWN_SAMPLE = 2000


class Neighbourhoods:
    """An index of all the training points, for finding those around a cell."""

    def __init__(self, points: Points, origin: Ints) -> None:
        self._origin = origin
        self.index = KDTree(metres(points.positions, origin))
        classes = [np.flatnonzero(points.tag == tag) for tag in np.unique(points.tag) if tag]
        self._classes = [(rows, KDTree(self.index.data[rows])) for rows in classes]

    def outside(self, cell: LeafCell, own: Ints) -> Ints:
        """The rows of up to 300 points around a cell's `own` points, nearest first."""
        index, x = self.index, self.index.data
        centre = metres(cell.reference[None], self._origin)
        outline = metres(cell.outline, self._origin)
        sample = x[own[:: len(own) // _OWN_SAMPLE + 1]]
        found = [
            index.query(centre, _AROUND_CENTRE)[1],
            index.query(sample, _AROUND_EACH)[1],
            index.query(np.vstack([outline, open_ground(outline, 12)]), _ACROSS_GAPS)[1],
        ]
        for rows, of_class in self._classes:
            found.append(rows[of_class.query(centre, min(_OF_EACH_CLASS, len(rows)))[1]])
        others = set(np.concatenate(found, axis=None).tolist()).difference(own.tolist())
        near = np.array(sorted(others - {len(x)}), int)  # a short list is padded with len(x)
        distance = cdist(sample, x[near], "sqeuclidean").min(0)
        nearest_first: Ints = near[np.argsort(distance, kind="stable")[:_MOST]]
        return nearest_first

    def nearest(self, cell: LeafCell) -> Ints:
        """(1,): the row of the point nearest to the cell's reference point."""
        found: Ints = self.index.query(metres(cell.reference[None], self._origin))[1]
        return found
