"""The places at which an expert is made to agree with its leaf's full GP."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.kernels.pairs import rotation
from edge.expert.covariates import FRACTION_BITS

PER_POINT = 5
FEWEST, FEWEST_WITH_TERMS, _MOST = 320, 1200, 2400
_MOVES = np.array([0, 1, 2, 3, 0, 1, 0, 3])  # of a point's probes, in turn
OPEN_GROUND = 80  # the last probes, spread over the whole cell
_OPEN_GROUND_WEIGHT = 0.3
_OUTSIDE_WEIGHT = 0.05
_STRANGER_SHARE = 0.25  # probes with the class of some other point
_FOREIGN_SHARE = 0.15  # with the covariates of a site anywhere
_UNNAMED_SHARE = 0.4  # on a street that has no count
_OF_AN_ABSENT_CLASS = 3  # probes
_BLANK_SHARE = 0.04  # that lack any one covariate


@dataclass(frozen=True)
class Probes:
    """Made-up queries in and around a cell, each with a weight for the error there.

    The first stand beside the leaf's own points, one each and in their order.
    """

    x: Floats  # (n, 2), metres
    like: Ints  # (n,): the point whose class and covariates a probe has
    weight: Floats  # (n,)


def scatter(x: Floats, near: Ints, outline: Floats, bearing: float, fewest: int) -> Probes:
    """Spreads probes where queries are likely, and a few over the whole cell.

    Queries come from where sites are: between them, along their streets and around them. `near` has
    the nearest points to each of the leaf's own, in order.
    """
    rng, (own, neighbours) = np.random.default_rng(0), near.shape
    count = max(own, min(max(PER_POINT * own, fewest), _MOST))
    home, lap = np.arange(count) % own, np.arange(count) // own
    other = near[home, rng.integers(min(1, neighbours - 1), neighbours, count)]
    step = x[other] - x[home]
    reach = np.hypot(*step.T)[:, None]
    moves = [
        step * rng.uniform(0.1, 0.9, (count, 1)),
        reach * rng.normal(0, 0.5, (count, 1)) * rotation(bearing).T[rng.integers(0, 2, count)],
        reach * rng.normal(0, 0.5, (count, 2)),
        reach * rng.normal(0, 1, (count, 2)) * 10 ** rng.uniform(-2, 0.7, (count, 1)),
    ]
    kind = _MOVES.take(lap, mode="wrap")
    places = x[home] + np.choose(kind[:, None], moves)
    like = np.where(rng.random(count) < 0.5, home, other)
    like = np.where(rng.random(count) < _STRANGER_SHARE, rng.integers(0, len(x), count), like)
    like[:own] = np.arange(own)
    weight = np.where(_inside(outline, places), 1, _OUTSIDE_WEIGHT)
    return Probes(
        np.vstack([places, open_ground(outline, OPEN_GROUND)]),
        np.append(like, rng.integers(0, len(x), OPEN_GROUND)),
        np.append(weight, np.full(OPEN_GROUND, _OPEN_GROUND_WEIGHT)),
    )


def levels_at(
    probes: Probes, own: int, levels: Ints, foreign: Ints, sizes: Sequence[int], tagged: int
) -> Ints:
    """Each probe's levels: those of the point that it is like, varied as queries vary."""
    rng, found = np.random.default_rng(0), levels[probes.like]
    varied = found[own:]
    is_foreign = rng.random(len(varied)) < _FOREIGN_SHARE
    varied[is_foreign] = rng.choice(foreign, is_foreign.sum())
    varied[is_foreign | (rng.random(len(varied)) < _UNNAMED_SHARE), -1] = 0
    if tagged >= 0:  # nothing else would hold an expert to the classes that its leaf lacks
        is_used = np.bincount(found[:, tagged] >> FRACTION_BITS, minlength=sizes[tagged]) > 0
        absent = np.tile(np.flatnonzero(~is_used[:-1]), _OF_AN_ABSENT_CLASS)[: len(varied) // 6]
        varied[rng.permutation(len(varied))[: len(absent)], tagged] = absent << FRACTION_BITS
    for i, size in enumerate(sizes):
        if i != tagged:
            varied[rng.random(len(varied)) < _BLANK_SHARE, i] = (size - 1) << FRACTION_BITS
    return found


def open_ground(outline: Floats, count: int) -> Floats:
    """Random places in a convex polygon."""
    places: Floats = _mixtures(len(outline), count) @ outline
    return places


@cache
def _mixtures(corners: int, count: int) -> Floats:
    return np.random.default_rng(0).dirichlet(np.full(corners, 0.4), count)


def _inside(outline: Floats, x: Floats) -> Bools:
    normal = (outline - outline[np.arange(len(outline)) - 1])[:, ::-1] * (1, -1)
    turn = normal @ x.T - (normal * outline).sum(1, keepdims=True)
    return np.asarray((turn.min(0) >= 0) | (turn.max(0) <= 0))
