"""A GP's errors at its own points, had it not seen them: Rasmussen and Williams (2006), 5.12."""

import numpy as np

from coordinator.arrays import Floats, Ints

_TWIN_METRES, _TWIN_SHARE = 30, 0.2  # and of the distance to the fifth nearest point


class Hidden:
    """The points to hide along with each of a leaf's own, so that its error is honest."""

    def __init__(self, distance: Floats, nearest: Ints, street: Ints) -> None:
        """`distance` is from those to all the points, and `nearest` has the first few by it."""
        self._own = own = len(distance)
        fifth = distance[np.arange(own), nearest[:, :6][:, -1], None]
        # Twins are so near that they count the same road, and would give it away.
        near = distance < np.minimum(_TWIN_METRES, _TWIN_SHARE * fifth)
        self._twins = {i: np.flatnonzero(near[i]) for i in np.flatnonzero(near.sum(1) > 1)}
        mates = (street[:own, None] == street) & (street > 0)
        self._has_mates = (mates & ~near & (distance > 0)).any(1)
        self._streets = [
            np.flatnonzero(street == key) for key in set(street[:own][self._has_mates])
        ]

    def errors(self, inverse: Floats, alpha: Floats) -> Floats:
        """(2, own): the GP's error at each of the leaf's own points, had it not seen it.

        The first row hides the point and its twins. The second hides its whole street, and is NaN
        where the street has no other point. `inverse` is that of the covariance with noise, and
        `alpha` is that times the values.
        """

        def without(rows: Ints) -> Floats:
            return np.linalg.solve(inverse[rows[:, None], rows], alpha[rows])

        alone, off_street = alpha / inverse.diagonal(), np.zeros(len(alpha))
        for i, rows in self._twins.items():
            alone[i] = without(rows)[rows == i][0]
        for rows in self._streets:
            off_street[rows] = without(rows)
        own = self._own
        return np.array([alone[:own], np.where(self._has_mates, off_street[:own], np.nan)])
