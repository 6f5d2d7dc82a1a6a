"""Chooses the few support points that best reproduce a GP, under the board's own kernel."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.geo import metres_per_e6
from coordinator.model.format.encoding import STANDARD_BITS, TermTable
from coordinator.model.format.support import KERNEL_VALUES, Support, kernel_steps
from coordinator.model.leaf.selection import TERM, select
from edge.expert.kernel.table import (
    POINT_BYTES,
    POINT_REACH,
    QUERY_REACH,
    STEPS_PER_LENGTH,
    SUM_SHIFT,
)

_FEWEST_KEPT, _KEPT_A_PLACE = 256, 2  # candidates; and for each site, or each point that fits
_UNIT_KERNEL = (KERNEL_VALUES / 32768).astype(np.float32)


@dataclass(frozen=True)
class Grid:
    """The lattice that an expert's coordinates are rounded to, in millionths of a degree."""

    lat_step: int
    lon_step: int
    metres: Floats  # (2,): a step north and a step east

    @classmethod
    def covering(cls, points: Floats, outline: Floats, lat_e6: int) -> "Grid":
        """The finest grid that holds `points` and reaches over the cell's `outline`.

        Both are in metres from the cell's reference point, whose latitude is `lat_e6`.
        """
        spread = float(np.abs(points).max())
        cell = min(float(np.abs(outline).max()), max(16 * spread, 5000))
        step = max(spread / (POINT_REACH - 1), cell / QUERY_REACH)
        per_e6 = metres_per_e6(lat_e6)
        steps = np.ceil(step / per_e6).astype(int)
        return cls(int(steps[0]), int(steps[1]), steps * per_e6)

    def round(self, x: Floats) -> Ints:
        """(n, 2) of metres north and east, as whole grid steps east and north."""
        return np.floor(x / self.metres).clip(-QUERY_REACH, QUERY_REACH)[:, ::-1].astype(np.int32)

    def shapes(self, matrices: Floats) -> Ints:
        """The format's form of (shapes, 2, 2) matrices from metres to length scales."""
        factors = (matrices.swapaxes(1, 2) * self.metres * STEPS_PER_LENGTH)[..., ::-1]
        shift = np.floor(np.log2(127 / np.abs(factors).max(2, keepdims=True))).clip(0, 24)
        return np.concatenate([np.rint(factors * 2**shift).clip(-127, 127), shift], 2).astype(int)


@dataclass(frozen=True)
class Distilled:
    """The support points, terms and offsets that together imitate a leaf's GP."""

    free: Floats  # the weights of the free columns
    support: Support
    shift: int  # of the kernel sum
    terms: TermTable
    at_probes: Floats  # before the weights are rounded


class Distillation:
    """Ranks support points and terms by how well they reproduce `target` at the probes.

    `count` of them fit into `room` bytes. `candidates` are sorted by shape, and have the weights
    that the full GP gives them. `free` columns, such as a constant, cost no bytes and are always
    in. `keys` is (probes, any): the terms that each probe takes part in, which are candidates
    beside the support points.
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
        places = max(room // POINT_BYTES, len(np.unique(candidates.xy @ [2**20, 1])))
        self._keep_strongest(weight, max(_FEWEST_KEPT, _KEPT_A_PLACE * places))
        kept, root = self._candidates, np.sqrt(weight).astype(np.float32)
        kinds = np.append(kept.shape * 256 + kept.tag, np.full(len(self._keys), TERM))
        self._selection = select(
            self._columns * root, target.astype(np.float32) * root, kinds, room
        )
        self.count = len(self._selection.order) - self._free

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

    def solve(self, count: int) -> Distilled:
        """The best fit with the first `count` picks, in the integers that an expert holds."""
        picks = self._selection.order[: self._free + count]
        solution = self._selection.weights(len(picks))
        fitted = np.zeros(len(self._columns), np.float32)
        fitted[picks] = solution
        chosen, weights = picks[self._free :] - self._free, solution[self._free :]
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
