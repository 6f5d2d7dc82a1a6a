"""The covariance of the default model: two length scales, streets, and classes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from coordinator.arrays import Floats, Ints

PARTS = ("short", "long", "street", "level")


@dataclass(frozen=True)
class Prior:
    """Each of PARTS has a variance shared by all classes, and one more within a class.

    `short` and `long` are Matérn 1/2 kernels. `street` is two more, drawn out along the two
    directions of the local street grid. `level` is constant over a leaf.
    """

    shared: tuple[float, ...]
    within_class: tuple[float, ...]
    short_metres: float
    long_metres: float
    along_metres: float
    across_metres: float
    effect: float  # of a leaf's departure from each covariate's overall effect
    place_noise: float  # what is particular to a place
    row_noise: float  # between rows at one place

    def shapes(self, bearing: float) -> list[tuple[int, Floats]]:
        """(part, matrix) pairs. A matrix takes metres north and east to length scales."""
        turn = rotation(bearing)
        lengths = np.array([self.along_metres, self.across_metres])
        return [
            (0, np.eye(2) / self.short_metres),
            (1, np.eye(2) / self.long_metres),
            (2, turn / lengths),
            (2, turn / lengths[::-1]),
        ]

    def noise(self, rows: Floats, places: Floats | float = 1) -> Floats:
        return self.place_noise / places + self.row_noise / rows

    @property
    def variance(self) -> float:
        """Of a noise-free value, covariates aside."""
        counted = np.array([1, 1, 2, 1])
        return float(counted @ self.shared + counted @ self.within_class)

    def covariance(self, pairs: "Pairs") -> Floats:
        """Without the covariates' effects."""
        total = np.zeros(pairs.distance.shape, np.float32)
        for shared, within, part in zip(
            self.shared, self.within_class, self.parts(pairs), strict=True
        ):
            total += part * pairs.variance(shared, within)
        return total

    def parts(self, pairs: "Pairs") -> list[Floats | np.float32]:
        first, second = (np.exp(-r) for _, _, r in self.street_distances(pairs))
        return [
            np.exp(pairs.distance * np.float32(-1 / self.short_metres)),
            np.exp(pairs.distance * np.float32(-1 / self.long_metres)),
            first + second,
            np.float32(1),
        ]

    def street_distances(self, pairs: "Pairs") -> list[tuple[Floats, Floats, Floats]]:
        """For each street direction: the squares along and across, and the distance, in scales."""
        found = []
        for along, across in ((pairs.u2, pairs.v2), (pairs.v2, pairs.u2)):
            along = along * np.float32(self.along_metres**-2)
            across = across * np.float32(self.across_metres**-2)
            # Past 60 scales exp gives denormal numbers, which are slow.
            found.append((along, across, np.minimum(np.sqrt(along + across), np.float32(60))))
        return found


class Pairs:
    """The geometry of all pairs from two sets of points, each (n, 2) in metres."""

    def __init__(self, a: Floats, a_tag: Ints, b: Floats, b_tag: Ints, bearing: float) -> None:
        a, b = ((each @ rotation(bearing)).astype(np.float32) for each in (a, b))
        self.u2: Floats = np.square(a[:, :1] - b[:, 0])
        self.v2: Floats = np.square(a[:, 1:] - b[:, 1])
        self.distance: Floats = np.sqrt(self.u2 + self.v2)
        self.same = (a_tag[:, None] == b_tag).astype(np.float32) if b_tag.any() else None

    def variance(self, shared: float, within_class: float) -> Floats | np.float32:
        if self.same is None:
            return np.float32(shared)
        return np.float32(shared) + np.float32(within_class) * self.same


def rotation(bearing: float) -> Floats:
    return np.array([[np.cos(bearing), -np.sin(bearing)], [np.sin(bearing), np.cos(bearing)]])


def street_bearing(x: Floats) -> float:
    """The direction, modulo a right angle, in which neighbouring sites most often line up.

    It uses no values, so leave-one-out errors stay honest where there is no grid.
    """
    if len(x) < 3:
        return 0.0
    _, index = KDTree(x).query(x, min(13, len(x)))
    steps = (x[index] - x[:, None]).reshape(-1, 2)
    steps = steps[steps.any(1)]
    half_degrees = np.floor(np.degrees(np.arctan2(steps[:, 1], steps[:, 0])) * 2).astype(int) % 180
    smooth = gaussian_filter1d(np.bincount(half_degrees, minlength=180) * 1.0, 2.5, mode="wrap")
    return float(np.radians((smooth.argmax() + 0.5) / 2))


def invert(covariance: Floats, noise: Floats) -> tuple[Floats, float]:
    """(K + noise)^-1 and its log determinant."""
    matrix = covariance.astype(float)
    # The jitter outweighs the rounding of float32 kernels, so the factor exists.
    matrix[np.diag_indices(len(matrix))] += noise + 1e-5 * matrix.diagonal().max()
    factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance matrix is not positive definite")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse: Floats = lower + lower.T
    inverse[np.diag_indices(len(inverse))] /= 2
    return inverse, log_determinant
