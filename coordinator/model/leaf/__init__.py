"""Trains one leaf: an exact GP on its neighbourhood, distilled into the bytes it may use."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.area import metres
from coordinator.model.covariates.effects import Effects, pool
from coordinator.model.covariates.levels import membership_matrix, tags, term_keys
from coordinator.model.format.encoding import STANDARD_BITS, TermTable, pack_field, pack_sections
from coordinator.model.format.support import Support
from coordinator.model.interval.hiding import Hidden
from coordinator.model.kernels.pairs import Pairs, Spots, street_bearing
from coordinator.model.kernels.prior import Prior, invert
from coordinator.model.leaf import probes as probing
from coordinator.model.leaf.distillation import Distillation, Distilled, Grid
from coordinator.model.observations.points import Points, thinning_groups
from coordinator.model.tree import LeafCell
from edge.expert.field import GAIN_BITS
from edge.expert.kernel.table import POINT_BYTES

MAX_OWN_POINTS = 500
# Points outside the cell may become support points too: the nearest, and those across its gaps.
_MOST_NEIGHBOURS, _ACROSS = 60, 4
_BYTES_A_NEIGHBOUR, _BYTES_A_PROBE = 75, 3  # a larger expert needs more of both
_FAINT = 0.01  # a part of the prior with less than this share of its variance gets no points
_LEVEL_FIELD_SHARE = 0.6  # of the bytes, where there are further fields
_FIELD_BYTES = 18  # that a field usually needs, besides its tables, shapes and points
_NEAR = 8  # points that probes are put between
_FAR_REACHING = 3  # a length, over the radius of those; such a part is offered all the neighbours
_DEGREES = 6  # of freedom of the noise, as for Student's t
_ONE = 2**STANDARD_BITS


@dataclass(frozen=True)
class FieldPlan:
    """What every leaf is told of one field: the effects and prior fitted to all the sites."""

    effects: Effects
    prior: Prior
    tagged: int  # the covariate whose classes the kernel tells apart, or -1
    unit: float
    usual_levels: Ints  # of a sample of all the sites
    are_roots: bool

    def pack(self, grid: Grid, offsets: Floats, distilled: Distilled) -> bytes:
        """The bytes of one leaf's field: the overall effects, with what the leaf learnt.

        `offsets` are the leaf's departures from the overall effects, for all tables in a row.
        """
        effects, base = self.effects, distilled.free[0]
        own = offsets + distilled.free[1:]
        tables = [
            each + own[start:][: len(each)]
            for each, start in zip(effects.offsets, effects.starts, strict=True)
        ]
        if (i := self.tagged) >= 0:
            tables[i] = pool(tables[i], effects.gains[i], effects.shares[i])
        # The base counts in the pool too, which holds because the pooled gain is the mean gain.
        return pack_field(
            (grid.lat_step, grid.lon_step),
            round(effects.centre / self.unit),
            round(effects.scale / self.unit / _ONE * 2**GAIN_BITS),
            round((effects.base + base) * _ONE),
            distilled.shift,
            self.tagged,
            [np.rint(table * _ONE).astype(int) for table in tables],
            [np.rint(table * 2**GAIN_BITS).astype(int) for table in effects.gains],
            distilled.support,
        )


@dataclass(frozen=True)
class LeafFit:
    """A trained leaf: its packed fields, and the held-out predictions for its interval."""

    fields: list[bytes]
    terms: TermTable
    held_out: Floats  # (own points, fields): z as predicted without the point itself
    off_street: Floats  # (own points,): the first, without its street; NaN if that is no more
    nearest: Ints  # (own points,): grid steps to a support point other than itself
    step_metres: float


def is_ready() -> bool:
    """Does nothing, but a worker that runs it has loaded all that `fit_leaf` needs.

    That does not include pandas, which would double the wait.
    """
    return True


def fit_leaf(
    cell: LeafCell, points: Points, own: int, plans: list[FieldPlan], room: int
) -> LeafFit:
    """Fits a GP for each of the `plans`, and distils them into `room` bytes in all.

    The first `own` points lie in the cell; the others follow, nearest first.
    """
    stands_for = np.arange(own)
    members = membership_matrix(plans[0].effects.sizes, points.levels)
    if own > MAX_OWN_POINTS:
        stands_for = thinning_groups(points[stands_for], MAX_OWN_POINTS)
        own = int(stands_for.max()) + 1
        group = np.r_[stands_for, own + np.arange(len(points) - len(stands_for))]
        points, members = points.merged(group, one_place=False), points.means(group, members)
    leaf = _Leaf(cell, points, members, own, plans[0], room // len(plans))
    fits: list[_FieldFit] = []
    for field in reversed(range(len(plans))):  # the level comes last, and takes what is left
        share = room if field == 0 else int(room * (1 - _LEVEL_FIELD_SHARE) / field)
        fits.insert(0, leaf.fit(field, plans[field], share))
        room -= len(fits[0].packed)
    return LeafFit(
        [fit.packed for fit in fits],
        fits[0].terms,
        np.column_stack([fit.held_out for fit in fits])[stands_for],
        fits[0].off_street[stands_for],
        fits[0].nearest[stands_for],
        float(leaf.grid.metres.mean()),
    )


@dataclass(frozen=True)
class _FieldFit:
    packed: bytes
    terms: TermTable
    held_out: Floats
    off_street: Floats
    nearest: Ints


class _Leaf:
    def __init__(
        self, cell: LeafCell, points: Points, members: Floats, own: int, plan: FieldPlan, room: int
    ) -> None:
        self.points, self.members, self.own = points, members, own
        spots, outline = points.spots(cell.reference), metres(cell.outline, cell.reference)
        x, sizes = spots.x, plan.effects.sizes
        self.bearing = street_bearing(x[: max(own, 120)])
        self.among_points = Pairs(spots, spots, self.bearing)
        distance = self.among_points.distance[:own]
        near = distance.argsort()[:, :_NEAR]
        self.radius = float(distance[np.arange(own), near[:, -1]].mean())
        self.grid = Grid.covering(x, outline, int(cell.reference[0]))
        has_terms = len(sizes) > 1 or spots.street.any()
        fewest = probing.FEWEST_WITH_TERMS if has_terms else probing.FEWEST
        self.probes = probing.scatter(
            x, near, outline, self.bearing, max(fewest, room // _BYTES_A_PROBE)
        )
        levels = probing.levels_at(
            self.probes, own, points.levels, plan.usual_levels, sizes, plan.tagged
        )
        self.probe_tag = tags(levels, plan.tagged)
        self.keys = term_keys(plan.effects.starts, levels)
        self.free = np.column_stack([np.ones(len(levels)), membership_matrix(sizes, levels)])
        self.xy, self.probe_xy = self.grid.round(x), self.grid.round(self.probes.x)
        self.hidden = Hidden(distance, near, spots.street)
        probes = Spots(self.probes.x, self.probe_tag, levels[:, -1])
        self.to_probes = Pairs(probes, spots, self.bearing)
        in_the_open = self.to_probes.distance[-probing.OPEN_GROUND :]
        self.across_gaps = in_the_open.argsort()[:, :_ACROSS]

    def fit(self, field: int, plan: FieldPlan, room: int) -> _FieldFit:
        points, prior, own, effects = self.points, plan.prior, self.own, plan.effects
        members, z = self.members, points.z[:, field]
        covariance = prior.covariance(self.among_points)
        if members.size:
            covariance = covariance + prior.effect * members @ members.T
        noise = prior.noise(points.rows, points.places)
        inverse, _ = invert(covariance, noise)
        if plan.are_roots:  # an odd count may be on another road than the map says: trust it less
            surprise = (inverse @ z) ** 2 / inverse.diagonal()
            surprise /= surprise.mean() + 1e-30
            inverse, _ = invert(covariance, noise * (_DEGREES + surprise) / (_DEGREES + 1))
        alpha = inverse @ z
        target = prior.covariance(self.to_probes) @ np.float32(alpha) + effects.together(self.keys)

        weight = self.probes.weight.copy()
        if plan.tagged >= 0:  # an error costs more in a class with large values
            weight *= effects.gains[plan.tagged][self.probe_tag - 1]
        keys = self.keys * (field == 0)  # only the first has terms
        candidates = self._candidates(prior, alpha, room)
        distillation = Distillation(
            candidates,
            self.free,
            self.probe_xy,
            self.probe_tag,
            keys,
            target,
            weight,
            room - _FIELD_BYTES,
        )
        count, offsets = distillation.count, prior.effect * members.T @ alpha
        while True:
            distilled = distillation.solve(count)
            packed = plan.pack(self.grid, offsets, distilled)
            excess = len(packed) + len(pack_sections(distilled.terms.section())) - room
            if excess <= 0 or not count:
                break
            count = max(0, count + -excess // POINT_BYTES)

        # What distillation loses beside each point counts toward that point's held-out error.
        lost = (distilled.at_probes - target)[:own]
        held_out, off_street = z[:own] + lost - self.hidden.errors(inverse, alpha)
        nearest = distilled.support.nearest(self.xy[:own], points.tag[:own], beyond=0)
        return _FieldFit(packed, distilled.terms, held_out, off_street, nearest)

    def _offered(self, outside: int) -> Ints:
        is_offered = np.arange(len(self.points)) < self.own + outside
        is_offered[self.across_gaps] = True
        rows = np.flatnonzero(is_offered)
        return rows[np.argsort(self.points.tag[rows], kind="stable")]

    def _candidates(self, prior: Prior, alpha: Floats, room: int) -> Support:
        near = self._offered(min(room // _BYTES_A_NEIGHBOUR, _MOST_NEIGHBOURS))
        far = self._offered(_MOST_NEIGHBOURS)
        shapes: list[Floats] = []
        shape, tag, rows, weight = [], [], [], []
        faint = _FAINT * prior.variance
        for part in prior.parts:
            length = min(part.lengths().values(), default=0)
            by_class = far if length > _FAR_REACHING * self.radius else near
            for matrix in part.shapes(self.bearing):
                for within, variance in enumerate((part.shared, part.within_class)):
                    if variance > faint or (part.is_backbone and not within):
                        rows.append(by_class)
                        weight.append(variance * alpha[by_class])
                        shape.append(np.full(len(by_class), len(shapes)))
                        tag.append(self.points.tag[by_class] * within)
                shapes.append(matrix)
        chosen = np.concatenate(rows)
        return Support(
            self.grid.shapes(np.array(shapes)),
            np.concatenate(shape),
            np.concatenate(tag),
            self.xy[chosen],
            np.concatenate(weight),
        )
