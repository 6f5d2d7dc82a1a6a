"""Chooses the few support points that best reproduce a GP, under the board's own kernel."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import saxpy, sgemv, strsv

from coordinator.arrays import Floats, Ints
from coordinator.model.area import METRES_PER_E6, east_scale
from coordinator.model.encoding import STANDARD_BITS, TermTable
from coordinator.model.support import KERNEL_VALUES, Support, kernel_steps
from edge.kernel.table import (
    GROUP_BYTES,
    POINT_BYTES,
    POINT_REACH,
    QUERY_REACH,
    SHAPE_BYTES,
    STEPS_PER_LENGTH,
    SUM_SHIFT,
)
from edge.terms import TERM_BYTES

_RIDGE = 0.05  # keeps weights small, and so the error of 16-bit weights
_NEGLIGIBLE = 1e-6  # of the target's sum of squares
_TERMS_HEAD_BYTES = 7
_FEWEST_KEPT, _KEPT_A_PLACE = 256, 2  # candidates; and for each point that there is room for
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
        return np.floor(x / self.metres).clip(-QUERY_REACH, QUERY_REACH)[:, ::-1].astype(np.int32)

    def shapes(self, matrices: Floats) -> Ints:
        """The format's form of (shapes, 2, 2) matrices from metres to length scales."""
        factors = (matrices.swapaxes(1, 2) * self.metres * STEPS_PER_LENGTH)[..., ::-1]
        shift = np.floor(np.log2(127 / np.abs(factors).max(2, keepdims=True))).clip(0, 24)
        return np.concatenate([np.rint(factors * 2**shift).clip(-127, 127), shift], 2).astype(int)


@dataclass(frozen=True)
class Distilled:
    free: Floats  # the weights of the free columns
    support: Support
    shift: int  # of the kernel sum
    terms: TermTable
    at_probes: Floats  # before the weights are rounded


class Distillation:
    """Orthogonal least squares: each step adds the candidate that removes most error a byte.

    `free` columns, such as a constant, cost no bytes and are always in. `keys` is (probes, any):
    the terms that each probe takes part in, which are candidates beside the support points.
    Those are sorted by shape, and have the weights that the full GP gives them.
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
        self._keys = np.unique(keys[keys > 0])
        counts = np.bincount(candidates.shape)
        self._columns = np.empty((self._free + counts.sum() + len(self._keys), len(xy)), np.float32)
        self._columns[: self._free] = free.T
        start = 0
        for shape, count in zip(candidates.shapes, counts.tolist(), strict=False):
            rows = slice(start, start := start + count)
            values = self._columns[self._free :][rows]
            _UNIT_KERNEL.take(kernel_steps(shape, candidates.xy[rows], xy), out=values, mode="clip")
            if (own := candidates.tag[rows, None]).any():
                values *= (own == 0) | (own == tag)
        having, (probe, key) = self._columns[self._free + start :], np.nonzero(keys)
        having[:] = 0
        having[np.searchsorted(self._keys, keys[probe, key]), probe] = 1
        root = np.sqrt(weight).astype(np.float32)
        self._keep_strongest(weight, max(_FEWEST_KEPT, _KEPT_A_PLACE * room // POINT_BYTES))
        self._select(self._columns * root, (target * root).astype(np.float32), room)

    def _keep_strongest(self, weight: Floats, most: int) -> None:
        """Comparing candidates costs their number squared, and few of the faint are ever picked."""
        all_of = self._candidates
        if len(all_of.weight) <= most:
            return
        columns = self._columns[self._free :][: len(all_of.weight)]
        strength = all_of.weight**2 * (columns**2 @ weight.astype(np.float32))
        faint = np.argsort(strength, kind="stable")[:-most]
        self._columns = np.delete(self._columns, self._free + faint, axis=0)
        kept = (
            np.delete(each, faint, axis=0)
            for each in (all_of.shape, all_of.tag, all_of.xy, all_of.weight)
        )
        self._candidates = Support(all_of.shapes, *kept)

    def _select(self, design: Floats, target: Floats, room: int) -> None:
        """A Cholesky factor of the candidates' products grows by a row for each pick."""
        gram, pull = design @ design.T, design @ target
        # The second term outweighs the rounding of float32.
        ridge = _RIDGE + 1e-5 * gram.diagonal()
        norms = gram.diagonal() + ridge
        np.fill_diagonal(gram, norms)
        floor = _NEGLIGIBLE * float(target.var()) * len(target) + 1e-12
        most = min(len(design), self._free + max(room, 0) // TERM_BYTES)
        factor = np.zeros((most + 1, len(design)), np.float32)  # BLAS wants a row to start from
        # The first point of each shape and tag opens a group, and the first term their section.
        kinds = np.full(len(design), -1)
        kinds[self._free :][: len(self._candidates.tag)] = (
            self._candidates.shape * 256 + self._candidates.tag
        )
        price = np.where(kinds < 0, TERM_BYTES, POINT_BYTES)
        costs = (price + np.where(kinds < 0, _TERMS_HEAD_BYTES, GROUP_BYTES)).astype(np.float32)
        paid_shapes = {-1}
        order: list[int] = []
        projected: list[float] = []
        for step in range(most):
            best = step if step < self._free else int((pull * pull / (norms * costs)).argmax())
            scale = norms.item(best) ** -0.5
            along = pull.item(best) * scale
            if step >= self._free:
                cost = costs.item(best)
                room -= int(cost)
                if cost > price.item(best):
                    costs[kinds == kinds[best]] = price[best]
                    room -= SHAPE_BYTES * (kinds.item(best) >> 8 not in paid_shapes)
                    paid_shapes.add(kinds.item(best) >> 8)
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
        self._order = np.array(order)
        self._triangle = factor[1 : len(order) + 1].take(self._order, axis=1)
        self._projected = np.array(projected, np.float32)
        self.count = len(order) - self._free

    def solve(self, count: int) -> Distilled:
        """With the first `count` picks."""
        size = self._free + count
        solution = strsv(self._triangle[:size, :size], self._projected[:size]).astype(float)
        fitted = np.zeros(len(self._columns), np.float32)
        fitted[self._order[:size]] = solution
        chosen, weights = self._order[self._free : size] - self._free, solution[self._free :]
        in_order = np.argsort(chosen)
        points = int((chosen < len(self._candidates.shape)).sum())
        chosen, terms = chosen[in_order[:points]], chosen[in_order[points:]]
        weights, term_weights = weights[in_order[:points]], weights[in_order[points:]]
        keys = self._keys[terms - len(self._candidates.shape)]
        # A weight of 1 adds 2**(bits + 15 - SUM_SHIFT - shift) to a value of 2**STANDARD_BITS.
        least_bits = STANDARD_BITS + SUM_SHIFT - 15
        largest = max(float(np.abs(weights).max(initial=0)), 1e-3)
        shift = max(int(np.log2(32767 / largest)) - least_bits, 0)
        whole = np.clip(np.rint(weights * 2.0 ** (least_bits + shift)), -32767, 32767).astype(int)
        all_of = self._candidates
        used, shape = np.unique(all_of.shape[chosen], return_inverse=True)
        support = Support(all_of.shapes[used], shape, all_of.tag[chosen], all_of.xy[chosen], whole)
        table = TermTable(keys, term_weights)
        return Distilled(solution[: self._free], support, shift, table, fitted @ self._columns)
