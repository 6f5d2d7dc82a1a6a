"""Orthogonal least squares: each step adds the candidate that removes most error a byte."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import saxpy, sgemv, strsv

from coordinator.arrays import Floats, Ints
from edge.expert.kernel.table import GROUP_BYTES, POINT_BYTES, SHAPE_BYTES
from edge.expert.terms import TERM_BYTES

TERM = -1  # a kind; that of a support point is 256 * shape + tag
RIDGE = 0.05  # keeps weights small, and so the error of 16-bit weights
_NEGLIGIBLE = 1e-6  # of the target's sum of squares
_TERMS_HEAD_BYTES = 7


@dataclass(frozen=True)
class Selection:
    """The candidates in the order of their picking, ready to be fitted up to any pick."""

    order: Ints  # rows of the design, as they were picked
    _triangle: Floats
    _projected: Floats

    def weights(self, count: int) -> Floats:
        """The least-squares weights of the first `count` picks, with no later ones."""
        return strsv(self._triangle[:count, :count], self._projected[:count]).astype(float)


def select(design: Floats, target: Floats, kinds: Ints, room: int) -> Selection:
    """Picks rows of `design` to fit `target`, until `room` bytes are used or none helps.

    `design` is (rows, probes) in float32. Its last rows have `kinds`, which set their price in
    bytes; those before are free. A Cholesky factor of the rows' products grows by a row for each
    pick.
    """
    free = len(design) - len(kinds)
    kinds = np.append(np.full(free, TERM), kinds)
    gram, pull = design @ design.T, design @ target
    ridge = RIDGE + 1e-5 * gram.diagonal()  # the second term outweighs the rounding of float32
    norms = gram.diagonal() + ridge
    np.fill_diagonal(gram, norms)
    floor = _NEGLIGIBLE * float(target.var()) * len(target) + 1e-12
    most = min(len(design), free + max(room, 0) // TERM_BYTES)
    factor = np.zeros((most + 1, len(design)), np.float32)  # BLAS wants a row to start from
    # The first point of each shape and tag opens a group, and the first term their section.
    price = np.where(kinds == TERM, TERM_BYTES, POINT_BYTES)
    costs = (price + np.where(kinds == TERM, _TERMS_HEAD_BYTES, GROUP_BYTES)).astype(np.float32)
    paid_shapes, is_uneven = {TERM}, True
    order: list[int] = []
    projected: list[float] = []
    for step in range(most):
        worth = pull * pull
        worth /= norms
        if is_uneven:
            worth /= costs
        best = step if step < free else int(worth.argmax())
        scale = norms.item(best) ** -0.5
        along = pull.item(best) * scale
        if step >= free:
            cost = costs.item(best)
            room -= int(cost)
            if cost > price.item(best):
                costs[kinds == kinds[best]] = price[best]
                room -= SHAPE_BYTES * (kinds[best] >> 8 not in paid_shapes)
                paid_shapes.add(kinds[best] >> 8)
                is_uneven = bool(np.ptp(costs[free:]))
            if room < 0 or along * along < floor:
                break
        above = factor[: step + 1]
        row = factor[step + 1] = sgemv(-scale, above.T, above[:, best], scale, gram[best])
        pull = saxpy(row, pull, a=-along)
        norms -= row * row
        np.maximum(norms, ridge, out=norms)
        norms[best] = np.inf
        order.append(best)
        projected.append(along)
    triangle = factor[1 : len(order) + 1].take(order, axis=1)
    return Selection(np.array(order), triangle, np.array(projected, np.float32))
