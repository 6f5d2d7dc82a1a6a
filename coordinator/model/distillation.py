"""Chooses the few support points that best reproduce a GP, under the board's own kernel."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from coordinator.arrays import Floats, Ints
from coordinator.model.area import METRES_PER_E6, east_scale
from coordinator.model.encoding import STANDARD_BITS, TermTable
from coordinator.model.support import KERNEL_VALUES, Support, kernel_steps
from edge.kernel.table import (
    GROUP_BYTES,
    POINT_BYTES,
    POINT_REACH,
    QUERY_REACH,
    STEPS_PER_LENGTH,
    SUM_SHIFT,
)
from edge.terms import TERM_BYTES

_RIDGE = 0.05  # keeps weights small, and so the error of 16-bit weights
_NEGLIGIBLE = 1e-6  # of the target's sum of squares
_TERMS_HEAD_BYTES = 7
_UNIT_KERNEL = (KERNEL_VALUES / 32768).astype(np.float32)


@dataclass(frozen=True)
class Grid:
    """The lattice that an expert's coordinates are rounded to, in millionths of a degree."""

    lat_step: int
    lon_step: int
    metres: Floats  # (2,): a step north and a step east

    @classmethod
    def covering(cls, points: Floats, outline: Floats, lat_e6: int) -> "Grid":
        """The finest that holds `points` and reaches over the cell; both in metres."""
        spread = float(np.abs(points).max())
        cell = min(float(np.abs(outline).max()), max(16 * spread, 5000))
        step = max(spread / (POINT_REACH - 1), cell / QUERY_REACH)
        per_e6 = np.array([1, east_scale(lat_e6)]) * METRES_PER_E6
        steps = np.ceil(step / per_e6).astype(int)
        return cls(int(steps[0]), int(steps[1]), steps * per_e6)

    def round(self, x: Floats) -> Ints:
        return np.clip(x / self.metres // 1, -QUERY_REACH, QUERY_REACH)[:, ::-1].astype(np.int32)

    def shape(self, matrix: Floats) -> Ints:
        """The format's form of a matrix from metres to length scales."""
        factors = (matrix.T * self.metres * STEPS_PER_LENGTH)[:, ::-1]
        shift = np.clip(np.floor(np.log2(127 / np.abs(factors).max(1))), 0, 24)
        whole = np.clip(np.rint(factors * 2 ** shift[:, None]), -127, 127)
        return np.column_stack([whole, shift]).astype(int)


@dataclass(frozen=True)
class Distilled:
    free: Floats  # the weights of the free columns
    support: Support
    shift: int  # of the kernel sum
    terms: TermTable


class Distillation:
    """Orthogonal least squares: each step adds the candidate that removes most error a byte.

    `free` columns, such as a constant, cost no bytes and are always in. `keys` is (probes, any):
    the terms that each probe takes part in, which are candidates beside the support points.
    """

    def __init__(
        self,
        candidates: Support,
        free: Floats,
        xy: Ints,
        tag: Ints,
        keys: Ints,
        target: Floats,
        weight: Floats,
        room: int,
    ) -> None:
        self._candidates = candidates
        self._free = free.shape[1]
        columns = [free.T.astype(np.float32)]
        for shape in np.unique(candidates.shape):
            rows = candidates.shape == shape
            steps = kernel_steps(candidates.shapes[shape], candidates.xy[rows], xy)
            values = _UNIT_KERNEL.take(steps)
            if (own := candidates.tag[rows, None]).any():
                values *= (own == 0) | (own == tag)
            columns.append(values)
        self._keys, term = np.unique(keys, return_inverse=True)
        having = np.zeros((len(self._keys), len(xy)), np.float32)
        having[term.reshape(keys.shape), np.arange(len(xy))[:, None]] = keys > 0
        columns.append(having)
        root = np.sqrt(weight).astype(np.float32)
        design = np.concatenate(columns)
        design *= root
        self._select(design, target * root, room)

    def _select(self, design: Floats, target: Floats, room: int) -> None:
        gram = design @ design.T
        # The second term outweighs the rounding of the float32 product.
        ridge = _RIDGE + 1e-5 * gram.diagonal().astype(float)
        norms = gram.diagonal() + ridge
        pull = (design @ target.astype(np.float32)).astype(float)
        floor = _NEGLIGIBLE * float(np.sum((target - target.mean()) ** 2)) + 1e-12
        most = min(len(design), self._free + max(room, 0) // TERM_BYTES)
        factor = np.zeros((most, len(design)))
        # The first point of each shape and tag opens a group, and the first term their section.
        kinds = np.r_[
            np.full(self._free, -2),
            self._candidates.shape * 256 + self._candidates.tag,
            np.full(len(self._keys), -1),
        ]
        price = np.where(kinds == -1, TERM_BYTES, POINT_BYTES)
        costs = price + np.where(kinds == -1, _TERMS_HEAD_BYTES, GROUP_BYTES)
        order: list[int] = []
        projected: list[float] = []
        for step in range(most):
            best = step
            if step >= self._free:
                gains = pull * pull / norms
                best = int((gains / costs).argmax())
                room -= costs[best]
                if costs[best] > price[best]:
                    costs[kinds == kinds[best]] = price[best]
                if room < 0 or gains[best] < floor:
                    break
            size = np.sqrt(norms[best])
            row = factor[step]
            np.subtract(gram[best], factor[:step, best] @ factor[:step], out=row)
            row /= size
            row[best] = size
            projected.append(pull[best] / size)
            pull -= row * projected[-1]
            norms -= row * row
            np.maximum(norms, 1e-9, out=norms)
            norms[best] = np.inf
            order.append(best)
        self._order = np.array(order)
        self._triangle = factor[: len(order), order]
        self._projected = np.array(projected)
        self.count = len(order) - self._free

    def solve(self, count: int) -> Distilled:
        """With the first `count` picks."""
        size = self._free + count
        solution = solve_triangular(self._triangle[:size, :size], self._projected[:size])
        chosen, weights = self._order[self._free : size] - self._free, solution[self._free :]
        in_order = np.argsort(chosen)
        points = int((chosen < len(self._candidates.shape)).sum())
        chosen, terms = np.split(chosen[in_order], [points])
        weights, term_weights = np.split(weights[in_order], [points])
        keys = self._keys[terms - len(self._candidates.shape)]
        # A weight of 1 adds 2**(bits + 15 - SUM_SHIFT - shift) to a value of 2**STANDARD_BITS.
        least_bits = STANDARD_BITS + SUM_SHIFT - 15
        largest = max(float(np.abs(weights).max(initial=0)), 1e-3)
        shift = max(int(np.log2(32767 / largest)) - least_bits, 0)
        whole = np.clip(np.rint(weights * 2.0 ** (least_bits + shift)), -32767, 32767).astype(int)
        all_of = self._candidates
        used, shape = np.unique(all_of.shape[chosen], return_inverse=True)
        support = Support(all_of.shapes[used], shape, all_of.tag[chosen], all_of.xy[chosen], whole)
        return Distilled(solution[: self._free], support, shift, TermTable(keys, term_weights))
