"""A kernel's parts, with the covariates' effects and the noise."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from scipy.linalg import lapack

from coordinator.arrays import Floats
from coordinator.model.kernels.pairs import Pairs
from coordinator.model.kernels.parts import AnyPart, starting_parts


@dataclass(frozen=True)
class Prior:
    """The hyperparameters of one field's GP, which all leaves share."""

    parts: tuple[AnyPart, ...]
    effect: float  # of a leaf's departure from each covariate's overall effect
    place_noise: float  # what is particular to a place
    row_noise: float  # between rows at one place

    @classmethod
    def start(cls, spacing_metres: float, has_classes: bool, has_streets: bool = False) -> Self:
        """The prior that fitting starts from, for sites about this far apart."""
        return cls(starting_parts(spacing_metres, has_classes, has_streets), 0.03, 0.2, 0.1)

    def logs(self) -> Floats:
        """The logarithms of all fitted parameters: each part's, and then its own three."""
        values = [value for part in self.parts for value in part.fitted().values()]
        return np.log([*values, self.effect, self.place_noise, self.row_noise])

    def with_logs(self, logs: Floats) -> "Prior":
        """A copy with other parameters, given in the form and order of `logs`."""
        values = iter(np.exp(logs).tolist())
        parts = [
            replace(part, **{name: next(values) for name in part.fitted()}) for part in self.parts
        ]
        return Prior(tuple(parts), *values)

    def covariance(self, pairs: Pairs) -> Floats:
        """The sum of the parts for each pair, without the covariates' effects or noise."""
        total = np.zeros(pairs.distance.shape, np.float32)
        for part in self.parts:
            total += part.correlation(pairs) * pairs.variance(part.shared, part.within_class)
        return total

    def noise(self, rows: Floats, places: Floats | float = 1) -> Floats:
        """The noise variance of points that each average so many rows and places."""
        return self.place_noise / places + self.row_noise / rows

    def derivatives(self, pairs: Pairs, effects: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The covariance with the covariates' effects, and (logs, n, n) of its derivatives."""
        covariances, by_parts = zip(*(part.derivatives(pairs) for part in self.parts), strict=True)
        by_effect = np.float32(self.effect) * effects
        noises = np.full(len(rows), self.place_noise), self.row_noise / rows
        by_noises = [np.diag(each.astype(np.float32)) for each in noises]
        return sum(covariances, by_effect), np.array([*chain(*by_parts), by_effect, *by_noises])

    @property
    def variance(self) -> float:
        """The variance of a value at one place, without the covariates' effects or noise."""
        return sum(part.variance for part in self.parts)

    def lengths(self) -> dict[str, float]:
        """The length scales of all the parts in metres, by name."""
        return {name: metres for part in self.parts for name, metres in part.lengths().items()}


def invert(covariance: Floats, noise: Floats) -> tuple[Floats, float]:
    """The inverse of K + noise, and the log determinant of K + noise."""
    matrix = covariance.astype(float)
    # The jitter outweighs the rounding of float32 kernels, so the factor exists.
    diagonal = np.einsum("ii->i", matrix)
    diagonal += noise + 1e-5 * diagonal.max()
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance matrix is not positive definite")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse: Floats = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, log_determinant
