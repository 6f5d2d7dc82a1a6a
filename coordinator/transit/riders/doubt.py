"""What the shares of paths may really be, as many draws.

A draw gives riders tastes that the rule of choice knows nothing of, and the links other minutes
than the fitted ones. Both are shared among the pairs that use a link, so that their errors add up
as real ones would. Each pair's draws then move toward what its own durations show, by an ensemble
Kalman step. Where durations cannot tell paths apart, they stay as wide as the tastes.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from coordinator.arrays import Bools, Floats, Ints
from coordinator.transit.laws import PathLaw
from coordinator.transit.paths import PLAIN_SHARE, Paths

DRAWS = 100
# Of utility. Together they let two like paths with nothing in common split from 5/95 to 95/5.
_TASTE_OF_PATH, _TASTE_OF_LINK, _TASTE_OF_LINE = 0.9, 0.6, 0.6
_TASTE_OF_MINUTE, _TASTE_OF_CHANGE, _TASTE_OF_INTERCHANGE = 0.1, 0.4, 0.8
# Of minutes, however many journeys there are.
_LINK_DOUBT, _CHANGE_DOUBT, _PATH_DOUBT = 0.1, 0.4, 0.25
_JOURNEYS_A_MEASUREMENT = 2  # a journey's time is shared among its links
_CHANGE_MINUTES = 3
_MISFIT = 0.03  # durations follow no law exactly
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_PAIRS_AT_ONCE = 4000


class Normals:
    """Gives rows of standard normal draws from a pool, which is faster than making new ones.

    The pool holds each row's negative too, so that a sum of many rows has the right variance.
    """

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        half = self.rng.standard_normal((2048, DRAWS), np.float32)
        self._pool = np.r_[half, -half]

    def new(self, *shape: int) -> Floats:
        """Return rows picked at random, as (*shape, DRAWS)."""
        return self._pool[self.rng.integers(0, len(self._pool), shape)]

    def of(self, keys: Ints, salt: int = 0) -> Floats:
        """Return a row of DRAWS for each key, which is the same whatever the other keys are."""
        return self._pool[(keys >> 12 * salt) % len(self._pool)]


def drawn_shares(law: PathLaw, paths: Paths) -> Floats:
    """Draw what each path's share of its pair may really be, as (paths, DRAWS)."""
    normals = Normals(0)
    tastes, times = _Tastes(law, paths), _Times(law, paths)
    shares = np.ones((len(paths), DRAWS), np.float32)
    first = np.flatnonzero(np.diff(paths.pair, prepend=-1))
    count = np.diff(first, append=len(paths))
    for size in np.unique(count[count > 1]):
        alike = first[count == size]
        for block in np.array_split(alike, len(alike) // _PAIRS_AT_ONCE + 1):
            path = block[:, None] + np.arange(size)
            utility = tastes.of(path) + _TASTE_OF_PATH * normals.of(paths.key[path])
            drawn = softmax(np.log(law.rule[path] + 1e-30)[..., None] + utility, 1)
            seen = law.riders[path].sum(1) > 0
            known = path[seen]
            errors = times.errors(known) + _PATH_DOUBT * normals.of(paths.key[known], 1)
            moved = _toward_durations(law, known, drawn[seen], errors, normals)
            drawn[seen] = np.where(times.are_mistaken(known, errors)[:, None], drawn[seen], moved)
            shares[path] = drawn
    return shares


def bounds(draws: Floats) -> Floats:
    """Return the ends of the middle 90% of each row's draws, as (2, rows)."""
    return np.quantile(draws, [0.05, 0.95], axis=1, method="weibull")


def _by_link(paths: Paths, of_steps: Floats | Bools) -> sparse.csr_array:
    shape = len(paths), len(paths.network.line)
    return sparse.csr_array((of_steps.astype(np.float32), paths.link, paths.starts), shape)


def _summed(by_link: sparse.csr_array, path: Ints, of_links: Floats) -> Floats:
    return (by_link[path.ravel()] @ of_links).reshape(*path.shape, DRAWS)


class _Tastes:
    def __init__(self, law: PathLaw, paths: Paths) -> None:
        network, rng = paths.network, np.random.default_rng(1)
        minutes = network.minutes[paths.link]
        part = minutes / paths.total(minutes)[paths.owner]
        self._parts, self._roots = _by_link(paths, part), _by_link(paths, np.sqrt(part))
        self._links, lines = rng.standard_normal((2, len(network.line), DRAWS), np.float32)
        self._lines = lines[network.line]
        self._changes = _by_link(paths, paths.is_change)
        self._interchanges = rng.standard_normal((len(network.names), DRAWS), np.float32)[
            network.start
        ]
        self._traits = np.column_stack([law.minutes, paths.changes])
        self._rule = rng.standard_normal((2, DRAWS)) * [[_TASTE_OF_MINUTE], [_TASTE_OF_CHANGE]]

    def of(self, path: Ints) -> Floats:
        return (
            _TASTE_OF_LINK * _summed(self._roots, path, self._links)
            + _TASTE_OF_LINE * _summed(self._parts, path, self._lines)
            + _TASTE_OF_INTERCHANGE * _summed(self._changes, path, self._interchanges)
            + self._traits[path] @ self._rule
        )


class _Times:
    """A link's minutes are known from the pairs that plainly use it, and else from its file."""

    def __init__(self, law: PathLaw, paths: Paths) -> None:
        network, rng = paths.network, np.random.default_rng(2)
        self._law, self._changes = law, paths.changes
        self._uses = _by_link(paths, np.ones(len(paths.link)))
        is_plain = law.rule * paths.twins > PLAIN_SHARE
        told = self._uses.T @ (law.riders * is_plain / law.variance / _JOURNEYS_A_MEASUREMENT)
        assumed = (0.3 + 0.3 * network.minutes) ** 2
        variance = 1 / (1 / assumed + told)
        self._links = (
            rng.standard_normal((len(told), DRAWS)) * np.sqrt(variance + _LINK_DOUBT**2)[:, None]
        )
        self._change = _CHANGE_DOUBT * rng.standard_normal(DRAWS)
        on_paper = self._uses @ network.minutes
        unknown = self._uses @ (network.minutes * variance / assumed) / on_paper
        on_paper = on_paper + _CHANGE_MINUTES * paths.changes
        usual = np.sum(law.minutes - on_paper) / max(len(paths), 1)
        self._apart_from_pair = law.minutes + unknown * (on_paper + usual - law.minutes)

    def errors(self, path: Ints) -> Floats:
        return (
            _summed(self._uses, path, self._links) + self._changes[path][..., None] * self._change
        )

    def are_mistaken(self, path: Ints, errors: Floats) -> Bools:
        """(pairs, DRAWS). Durations show two groups of riders, but not which took which way."""
        law, every = self._law, np.arange(len(path))
        main = law.riders[path].argmax(1)
        fitted = law.minutes[path] - law.minutes[path][every, main, None]
        drawn = self._apart_from_pair[path][..., None] + errors
        swapped = (drawn - drawn[every, main, None]) * fitted[..., None] < 0
        return np.asarray((swapped & (fitted**2 > law.variance[path])[..., None]).any(1))


def _toward_durations(
    law: PathLaw, path: Ints, drawn: Floats, errors: Floats, normals: Normals
) -> Floats:
    """What is observed is the part of its pair's journeys that each path explains."""
    riders, shares = law.riders[path], law.shares[path] + 1e-12
    journeys = riders.sum(1)[:, None, None]
    mean = law.minutes[path]
    spread = np.sqrt(law.variance[path])
    # (pairs, path taken, node, path explaining)
    took = (mean[..., None] + spread[..., None] * _NODES)[..., None]
    away = (took - mean[:, None, None]) / spread[:, None, None]
    explains = softmax(np.log(shares / spread)[:, None, None] - away**2 / 2, -1)
    weights = _WEIGHTS / _WEIGHTS.sum()
    confusion = np.einsum("nqgp,g->npq", explains, weights)
    slopes = np.einsum("nqgp,g->npq", explains, weights * _NODES) * (shares / spread)[:, None]

    smoothed = (riders + 0.5) / (riders + 0.5).sum(1, keepdims=True)
    centre = confusion @ smoothed[..., None]
    rooted = (explains * np.sqrt(smoothed[..., None] * weights)[..., None]).reshape(
        len(path), path.shape[1] * len(weights), path.shape[1]
    )
    noise = (rooted.mT @ rooted - centre @ centre.mT) / journeys
    noise += np.eye(path.shape[1]) * (_MISFIT**2 * centre * (1 - centre) + 1e-9)
    predicted = confusion @ drawn + slopes @ errors
    around, spreads = (each - each.mean(2, keepdims=True) for each in (drawn, predicted))
    surprise = (
        riders[..., None] / journeys
        - predicted
        - np.linalg.cholesky(noise) @ normals.new(*path.shape)
    )
    gain = np.linalg.solve(spreads @ spreads.mT + DRAWS * noise, spreads @ around.mT).mT
    moved = np.maximum(drawn + gain @ surprise, 1e-4 * drawn)
    return moved / moved.sum(1, keepdims=True)
