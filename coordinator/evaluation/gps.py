"""Three usual ways to make a GP small, as baselines. They see positions only.

They are those that Buschjäger, Liebig and Morik (ICPRAM 2019) compared the Gaussian Model Tree
with.
"""

import numpy as np
from scipy.linalg.blas import strmm

from coordinator.arrays import Floats, Ints
from coordinator.model.paper import KERNEL, gram, solved, whitening_of
from coordinator.model.tree.references import greedy_log_det, most_central

POINTS = 500  # in a subset, and in each expert of a distributed GP
IVM_POINTS = 300
POINT_BYTES = 12  # two coordinates and a weight, in float32
_NOISES = (0.1, 0.5, 2, 8)
_TUNING_POINTS = 400
_BLOCK = 200  # places at once: they stay in the processor's cache


class Gp:
    """An exact GP on standardised values, at positions in metres."""

    def __init__(self, x: Floats, y: Floats, length: float, noise: float) -> None:
        self._x, self._length, self.noise = x / length, length, noise
        whitening = whitening_of(gram(self._x, self._x, KERNEL), noise)
        # The noise keeps the factor well conditioned, so predictions can do with float32.
        self._whitening, self._whitened = whitening.astype(np.float32), whitening @ y
        self.signal = float(np.mean(self._whitened**2))  # the likeliest scale of the covariance

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean, and the variance as a share of the prior's."""
        means, variances = [], []
        for block in np.array_split(x / self._length, len(x) // _BLOCK + 1):
            kernel = gram(block, self._x, KERNEL, np.float32).T
            reach = strmm(1, self._whitening, kernel, lower=True, overwrite_b=True)
            means.append(self._whitened.astype(np.float32) @ reach)
            variances.append(np.maximum(1 - np.einsum("ij,ij->j", reach, reach), 1e-6))
        return np.concatenate(means, dtype=float), np.concatenate(variances, dtype=float)


def tuned(x: Floats, y: Floats) -> tuple[float, float]:
    """The length scale and noise with the least leave-one-out error."""
    x, y = x[:_TUNING_POINTS], y[:_TUNING_POINTS]
    lengths = max(float(np.ptp(x, axis=0).max()), 1) / 2.0 ** np.arange(1, 10)
    errors = {}
    for length in lengths.tolist():
        kernel = gram(x / length, x / length, KERNEL)
        for noise in _NOISES:
            errors[length, noise] = float((solved(kernel, y, noise)[1] ** 2).sum())
    return min(errors, key=errors.__getitem__)


def shuffled(count: int) -> Ints:
    """The numbers below `count` in a random order, which is the same in every run."""
    return np.random.default_rng(0).permutation(count)


def on_subset(x: Floats, y: Floats) -> Gp:
    """A GP on up to `POINTS` of the points, chosen at random."""
    rows = shuffled(len(x))[:POINTS]
    return Gp(x[rows], y[rows], *tuned(x[rows], y[rows]))


def informative_vector_machine(x: Floats, y: Floats) -> Gp:
    """A GP on up to `IVM_POINTS` of the points, each chosen to cut the entropy most.

    With Gaussian noise, that is the greedy log-det choice.
    """
    pool = shuffled(len(x))[:50_000]
    x, y = x[pool], y[pool]
    length, noise = tuned(x, y)
    rows = greedy_log_det(x / length, IVM_POINTS, KERNEL, most_central(x))
    return Gp(x[rows], y[rows], length, noise)


class DistributedGp:
    """Experts on random shares of the data, joined as a robust Bayesian committee machine.

    Deisenroth and Ng, "Distributed Gaussian Processes" (2015).
    """

    def __init__(self, x: Floats, y: Floats, experts: int) -> None:
        order = shuffled(len(x))
        self._settings = tuned(x[order], y[order])
        self._shares = [
            (x[rows[: 4 * POINTS]], y[rows[: 4 * POINTS]])
            for rows in np.array_split(order, min(experts, len(x)))
        ]
        self.noise = self._settings[1]
        self.points = len(self._shares[0][0])
        self.signal = Gp(*self._shares[0], *self._settings).signal

    def opinions(self, x: Floats) -> Floats:
        """(experts, 2, places): what each adds to the precision, and to the weighted mean."""
        found = []
        for share in self._shares:
            mean, variance = Gp(*share, *self._settings).predict(x)
            weight = -0.5 * np.log(variance)
            found.append([weight * (1 / variance - 1), weight * mean / variance])
        return np.array(found)

    @staticmethod
    def join(opinions: Floats) -> tuple[Floats, Floats]:
        """The committee's mean and variance at each place, from its experts' `opinions`."""
        precision, weighted = opinions.sum(0)
        return weighted / (1 + precision), 1 / (1 + precision)

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The committee's mean, and its variance as a share of the prior's, at each place."""
        joined = [
            self.join(self.opinions(block)) for block in np.array_split(x, len(x) // 20_000 + 1)
        ]
        means, variances = zip(*joined, strict=True)
        return np.concatenate(means), np.concatenate(variances)
