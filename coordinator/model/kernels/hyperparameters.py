"""Fits one Prior to the whole data set, on blocks of neighbouring points."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.spatial import KDTree

from coordinator.arrays import Floats
from coordinator.model.covariates.levels import membership_matrix
from coordinator.model.kernels.pairs import Pairs, street_bearing
from coordinator.model.kernels.prior import Prior, invert
from coordinator.model.observations.points import Points

_BLOCKS, _BLOCKS_OF_ROOTS = (48, 100), (16, 250)  # how many at most, and their points
_EVALUATIONS = 24
_FIRST_STEP = 100  # times the gradient for one point, which moves a parameter by about half
_SETTLED = 0.05  # a step's gain in log likelihood; chance alone is worth about 1
_LIKELIHOOD_SHARE, _LIKELIHOOD_SHARE_OF_ROOTS = 0.1, 0.5  # roots are nearer to normal
_PULL = 2  # toward the starting values, for each squared log ratio


class Block:
    """Some neighbouring points, with all that `loss` needs of them worked out once."""

    def __init__(self, points: Points, members: Floats, field: int, weight: Floats) -> None:
        spots = points.spots(points.positions[0])
        self.pairs = Pairs(spots, spots, street_bearing(spots.x))
        self.effects: Floats = (members @ members.T).astype(np.float32)
        self.z = points.z[:, field]
        self.rows = points.rows
        self.weight = weight


def fit_prior(
    points: Points,
    index: KDTree,
    sizes: Sequence[int],
    field: int,
    weight: Floats,
    are_roots: bool,
) -> Prior:
    """The kernel's parameters for one field, with the least `loss` on blocks of points.

    `sizes` are those of the covariates' tables. `weight` is what a squared error in z costs at each
    point.
    """
    most, size = _BLOCKS_OF_ROOTS if are_roots else _BLOCKS
    share = _LIKELIHOOD_SHARE_OF_ROOTS if are_roots else _LIKELIHOOD_SHARE
    count = min(most, -(-3 * len(points) // (2 * size)))
    centres = np.random.default_rng(0).choice(len(points), count, replace=False)
    size = min(size, len(points))
    members = index.query(index.data[centres], size)[1].reshape(count, size)
    blocks = [
        Block(points[rows], membership_matrix(sizes, points.levels[rows]), field, weight[rows])
        for rows in members
    ]
    first = _start(blocks, bool(points.levels[:, -1].any()))
    start = first.logs()
    if len(points) < 5 or not any(block.z.any() for block in blocks):
        return first
    distinct, reached = len(np.unique(members)), np.inf

    def objective(logs: Floats) -> tuple[float, Floats]:
        value, gradient = loss(first.with_logs(logs), blocks, share)
        away, pull = logs - start, _PULL / distinct
        return _FIRST_STEP * (value + pull * away @ away / 2), _FIRST_STEP * (
            gradient + pull * away
        )

    def stop_once_settled(intermediate_result: OptimizeResult) -> None:
        nonlocal reached
        before, reached = reached, intermediate_result.fun * distinct / _FIRST_STEP
        if before - reached < _SETTLED:
            raise StopIteration

    best = minimize(
        objective,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([start - 6, start + 6]),
        callback=stop_once_settled,
        options={"maxfun": _EVALUATIONS, "maxiter": _EVALUATIONS},
    )
    return first.with_logs(best.x)


def loss(prior: Prior, blocks: list[Block], share: float) -> tuple[float, Floats]:
    """What fitting minimises, per point, and its gradient by the prior's `logs`.

    It is half the log of the leave-one-out squared error, plus a share of the negative log
    likelihood. The error is what users are scored on, and it is robust to a wrong model of the
    noise. The likelihood, with the overall scale profiled out, settles what the error leaves free.
    See Rasmussen and Williams (2006), equations 5.9, 5.12 and 5.13.
    """
    sums, gradients = np.array([1e-12, 1e-12, 0]), np.zeros((3, len(prior.logs())))
    for block in blocks:
        covariance, derivatives = prior.derivatives(block.pairs, block.effects, block.rows)
        inverse, log_determinant = invert(covariance, prior.noise(block.rows))
        alpha = inverse @ block.z
        left_out = alpha / inverse.diagonal()
        pull = 2 * block.weight * left_out / inverse.diagonal()
        sums += block.weight @ left_out**2, block.z @ alpha, log_determinant
        # Each of the three sums, derived by the covariance.
        inverse, alpha, pull, left_out = (
            each.astype(np.float32) for each in (inverse, alpha, pull, left_out)
        )
        by_error = (inverse * (pull * left_out)) @ inverse - np.outer(inverse @ pull, alpha)
        for gradient, each in zip(
            gradients, (by_error, np.outer(-alpha, alpha), inverse), strict=True
        ):
            gradient += derivatives.reshape(len(derivatives), -1) @ each.ravel()
    error, fit, log_determinant = sums
    count = sum(len(block.z) for block in blocks)
    value = np.log(error) + share * (np.log(fit) + log_determinant / count)
    return float(value) / 2, np.array([1 / error, share / fit, share / count]) @ gradients / 2


def _start(blocks: list[Block], has_streets: bool) -> Prior:
    """Length scales start from the usual distance between neighbours."""
    distances = [block.pairs.distance for block in blocks]
    nearest = np.concatenate([np.where(each > 0, each, np.inf).min(1) for each in distances])
    known = nearest[np.isfinite(nearest)]
    spacing = max(float(np.median(known)), 1.0) if len(known) else 100.0
    return Prior.start(spacing, blocks[0].pairs.same is not None, has_streets)
