"""The places at which an expert is made to agree with its leaf's full GP."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.covariates.codings import Coding
from coordinator.model.kernels.pairs import rotation
from edge.covariates import FRACTION_BITS

PER_POINT = 8
FEWEST, FEWEST_WITH_TERMS, _MOST = 320, 1200, 2400
_OPEN_GROUND = 48  # spread evenly over the cell
_OPEN_GROUND_WEIGHT = 0.3
_OUTSIDE_WEIGHT = 0.05
_STRANGER_SHARE = 0.25  # probes with the class of some other point
_FOREIGN_SHARE = 0.15  # with the covariates of a site anywhere
_UNNAMED_SHARE = 0.4  # on a street that has no count
_BLANK_SHARE = 0.04  # that lack any one covariate


@dataclass(frozen=True)
class Probes:
    """The first probes stand beside the leaf's own points, one each and in their order."""

    x: Floats  # (n, 2), metres
    like: Ints  # (n,): the point whose class and covariates a probe has
    weight: Floats  # (n,)


def scatter(x: Floats, own: int, outline: Floats, bearing: float, fewest: int) -> Probes:
    """Queries come from where sites are: between them, along their streets and around them."""
    rng = np.random.default_rng(0)
    count = max(own, int(np.clip(PER_POINT * own, fewest, _MOST)))
    home, lap = np.arange(count) % own, np.arange(count) // own
    neighbours = min(8, len(x))
    near = KDTree(x).query(x[:own], neighbours)[1].reshape(own, neighbours)
    other = near[home, rng.integers(min(1, neighbours - 1), neighbours, count)]
    step = x[other] - x[home]
    reach = np.hypot(*step.T)[:, None]
    moves = [
        step * rng.uniform(0.1, 0.9, (count, 1)),
        reach * rng.normal(0, 0.5, (count, 1)) * rotation(bearing).T[rng.integers(0, 2, count)],
        reach * rng.normal(0, 0.5, (count, 2)),
        reach * rng.normal(0, 1, (count, 2)) * 10 ** rng.uniform(-2, 0.7, (count, 1)),
    ]
    kind = np.array([0, 1, 2, 3, 0, 1, 0, 3])[lap % PER_POINT]
    places = x[home] + np.choose(kind[:, None], moves)
    like = np.where(rng.random(count) < 0.5, home, other)
    like = np.where(rng.random(count) < _STRANGER_SHARE, rng.integers(0, len(x), count), like)
    like[:own] = np.arange(own)
    weight = np.where(_inside(outline, places), 1, _OUTSIDE_WEIGHT)
    return Probes(
        np.vstack([places, open_ground(outline, _OPEN_GROUND)]),
        np.r_[like, rng.integers(0, len(x), _OPEN_GROUND)],
        np.r_[weight, np.full(_OPEN_GROUND, _OPEN_GROUND_WEIGHT)],
    )


def levels_at(
    probes: Probes, own: int, levels: Ints, foreign: Ints, codings: Sequence[Coding], tagged: int
) -> Ints:
    """Those of the points that the probes are like, varied as queries will vary them."""
    rng, found = np.random.default_rng(0), levels[probes.like]
    varied = found[own:]
    is_foreign = rng.random(len(varied)) < _FOREIGN_SHARE
    varied[is_foreign] = rng.choice(foreign, is_foreign.sum())
    varied[is_foreign | (rng.random(len(varied)) < _UNNAMED_SHARE), -1] = 0
    for i, coding in enumerate(codings):
        if i != tagged:
            varied[rng.random(len(varied)) < _BLANK_SHARE, i] = coding.count << FRACTION_BITS
    return found


def open_ground(outline: Floats, count: int) -> Floats:
    """Random places in a convex polygon."""
    mix = np.random.default_rng(0).dirichlet(np.full(len(outline), 0.4), count)
    places: Floats = mix @ outline
    return places


def _inside(outline: Floats, x: Floats) -> Bools:
    side = np.roll(outline, -1, axis=0) - outline
    turn = side[:, 0] * (x[:, 1:] - outline[:, 1]) - side[:, 1] * (x[:, :1] - outline[:, 0])
    return np.asarray((turn >= 0).all(1) | (turn <= 0).all(1))
