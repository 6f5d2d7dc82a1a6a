"""Trains one leaf: an exact GP on its neighbourhood, distilled into the bytes it may use."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model import probes as probing
from coordinator.model.area import metres
from coordinator.model.covariates import Effects, pool
from coordinator.model.distillation import Distillation, Grid
from coordinator.model.encoding import STANDARD_BITS, pack_field
from coordinator.model.kernels.pairs import Pairs, street_bearing
from coordinator.model.kernels.prior import Prior, invert
from coordinator.model.points import Points, thinning_groups
from coordinator.model.support import Support
from coordinator.model.tree import LeafCell
from edge.field import GAIN_BITS
from edge.kernel.table import POINT_BYTES

MAX_OWN_POINTS = 500
_CANDIDATE_NEIGHBOURS = 60  # points outside the cell that may become support points
_FAINT = 0.01  # a part of the prior with less than this share of its variance gets no points
_LEVEL_FIELD_SHARE = 0.6  # of the bytes, where there are further fields
_FIELD_BYTES = 20  # that a field needs at the least, besides its points
_ONE = 2**STANDARD_BITS


@dataclass(frozen=True)
class FieldPlan:
    """What the whole data set says of one field."""

    effects: Effects
    prior: Prior
    tagged: int  # the covariate whose classes the kernel tells apart, or -1
    unit: float

    def pack(
        self, grid: Grid, base: float, offsets: list[Floats], support: Support, shift: int
    ) -> bytes:
        """`base` and `offsets` are the leaf's departures from the overall effects."""
        effects = self.effects
        tables = zip(effects.offsets, offsets, effects.gains, effects.shares, strict=True)
        pooled = [pool(overall + own, gains, shares) for overall, own, gains, shares in tables]
        # The base counts in the pool too, which holds because the pooled gain is the mean gain.
        return pack_field(
            (grid.lat_step, grid.lon_step),
            round(effects.centre / self.unit),
            round(effects.scale / self.unit / _ONE * 2**GAIN_BITS),
            round((effects.base + base) * _ONE),
            shift,
            self.tagged,
            [np.rint(table * _ONE).astype(int) for table in pooled],
            [np.rint(table * 2**GAIN_BITS).astype(int) for table in effects.gains],
            support,
        )


@dataclass(frozen=True)
class LeafFit:
    fields: list[bytes]
    held_out: Floats  # (own points, fields): z as predicted without the point itself
    nearest: Ints  # (own points,): grid steps to a support point other than itself
    step_metres: float


def is_ready() -> bool:
    """Calling this in a worker process loads all that `fit_leaf` needs."""
    return True


def fit_leaf(
    cell: LeafCell, points: Points, own: int, plans: list[FieldPlan], room: int
) -> LeafFit:
    """The first `own` points lie in the cell; the others follow, nearest first."""
    stands_for = np.arange(own)
    if own > MAX_OWN_POINTS:
        stands_for = thinning_groups(points[stands_for], MAX_OWN_POINTS)
        own = int(stands_for.max()) + 1
        outside = own + np.arange(len(points) - len(stands_for))
        points = points.merged(np.r_[stands_for, outside], one_place=False)
    leaf = _Leaf(cell, points, own)
    fits: list[tuple[bytes, Floats, Ints]] = []
    for field in reversed(range(len(plans))):  # the level comes last, and takes what is left
        share = room if field == 0 else int(room * (1 - _LEVEL_FIELD_SHARE) / field)
        fits.insert(0, leaf.fit(field, plans[field], share))
        room -= len(fits[0][0])
    held_out = np.column_stack([predicted for _, predicted, _ in fits])
    return LeafFit(
        [packed for packed, _, _ in fits],
        held_out[stands_for],
        fits[0][2][stands_for],
        float(leaf.grid.metres.mean()),
    )


class _Leaf:
    def __init__(self, cell: LeafCell, points: Points, own: int) -> None:
        self.points, self.own = points, own
        x, outline = metres(points.positions, cell.reference), metres(cell.outline, cell.reference)
        self.bearing = street_bearing(x[: max(own, 120)])
        self.grid = Grid.covering(x, outline, int(cell.reference[0]))
        self.probes = probing.scatter(x, own, outline, self.bearing)
        self.probe_tag = points.tag[self.probes.like]
        self.xy, self.probe_xy = self.grid.round(x), self.grid.round(self.probes.x)
        self.among_points = Pairs(x, points.tag, x, points.tag, self.bearing)
        self.to_probes = Pairs(self.probes.x, self.probe_tag, x, points.tag, self.bearing)

    def fit(self, field: int, plan: FieldPlan, room: int) -> tuple[bytes, Floats, Ints]:
        points, prior, own = self.points, plan.prior, self.own
        members, z = points.members, points.z[:, field]
        covariance = prior.covariance(self.among_points) + prior.effect * members @ members.T
        inverse, _ = invert(covariance, prior.noise(points.rows, points.places))
        alpha = inverse @ z
        target = (prior.covariance(self.to_probes) @ alpha).astype(float)

        sizes = [len(table) for table in plan.effects.offsets]
        offsets = np.split(prior.effect * members.T @ alpha, np.cumsum(sizes))[:-1]
        classes = np.arange(sizes[plan.tagged] if plan.tagged >= 0 else 0)
        free = np.column_stack([np.ones(len(target)), self.probe_tag[:, None] == classes + 1])
        weight = self.probes.weight.copy()
        if plan.tagged >= 0:  # an error costs more in a class with large values
            weight *= plan.effects.gains[plan.tagged][self.probe_tag - 1]
        distilled = Distillation(
            self._candidates(prior),
            free,
            self.probe_xy,
            self.probe_tag,
            target,
            weight,
            room - _FIELD_BYTES,
        )
        count = distilled.count
        while True:
            levels, support, shift = distilled.solve(count)
            tables = [
                each + levels[1:] if i == plan.tagged else each for i, each in enumerate(offsets)
            ]
            packed = plan.pack(self.grid, float(levels[0]), tables, support, shift)
            if len(packed) <= room or not count:
                break
            count = max(0, count - -(-(len(packed) - room) // POINT_BYTES))

        # What distillation loses beside each point counts toward that point's held-out error.
        total = support.total(self.probe_xy[:own], self.probe_tag[:own]) / 2**shift / _ONE
        lost = free[:own] @ levels + total - target[:own]
        held_out = (z - alpha / inverse.diagonal())[:own] + lost
        return packed, held_out, support.nearest(self.xy[:own], points.tag[:own], beyond=0)

    def _candidates(self, prior: Prior) -> Support:
        count = min(len(self.points), self.own + _CANDIDATE_NEIGHBOURS)
        shapes: list[Ints] = []
        shape, tag, rows = [], [], []
        by_class = np.argsort(self.points.tag[:count], kind="stable")
        for part in prior.parts:
            for matrix in part.shapes(self.bearing):
                for within, variance in enumerate((part.shared, part.within_class)):
                    if variance > _FAINT * prior.variance or (part.is_backbone and not within):
                        rows.append(by_class)
                        shape.append(np.full(count, len(shapes)))
                        tag.append(self.points.tag[by_class] * within)
                shapes.append(self.grid.shape(matrix))
        chosen = np.concatenate(rows)
        return Support(
            np.array(shapes),
            np.concatenate(shape),
            np.concatenate(tag),
            self.xy[chosen],
            chosen * 0,
        )
