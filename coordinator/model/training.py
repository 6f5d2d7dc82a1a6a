"""The default model, from a counts table to the experts' bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from coordinator.arrays import Ints
from coordinator.errors import InputError
from coordinator.model import roots
from coordinator.model.area import Area
from coordinator.model.calibration import Calibration, GapErrors, HeldOut, calibrate
from coordinator.model.censoring import with_implied_drawn
from coordinator.model.covariates import all_memberships, level_matrix, side_by_side, tags
from coordinator.model.effects import Effects
from coordinator.model.encoding import Frame, pack_sections, unit_exponent
from coordinator.model.kernels.hyperparameters import fit_prior
from coordinator.model.leaf import FieldPlan, LeafFit, fit_leaf, is_ready
from coordinator.model.model import Model, Timing
from coordinator.model.neighbourhoods import Neighbourhoods
from coordinator.model.observations import Observations
from coordinator.model.points import Points, twin_groups
from coordinator.model.quantity import Quantity
from coordinator.model.splitting import distinct, lay_out
from coordinator.model.time.region import Calendar
from coordinator.model.tree import LeafCell, Tree
from coordinator.model.trend import Trend
from coordinator.progress import log, track
from coordinator.tables.times import zone_at
from edge.expert import SQUARE

MIN_BYTES, MAX_BYTES = 192, 16_384
SITES_PER_EXPERT, SITES_PER_EXPERT_WITH_TIME = 50, 8
_PARALLEL_FIELDS = 200  # fewer are done before worker processes have started
_USUAL_SITES = 300
_MOST_LEVERAGE = 0.5


def train(
    counts: pd.DataFrame,
    experts: int | None = None,
    max_bytes: int | None = None,
    covariates: Sequence[str] = (),
    timezone: str | None = None,
    workers: int | None = None,
    like: Model | None = None,
    calendar: Calendar | None = None,
) -> Model:
    """`like` is an earlier model whose cells and classes are kept.

    Without a `calendar`, the holidays are those of where the sites are.
    """
    if experts is not None and experts < 1:
        raise InputError(f"--experts is {experts}; it must be at least 1")
    if max_bytes is not None and not MIN_BYTES <= max_bytes <= MAX_BYTES:
        raise InputError(f"--max-bytes is {max_bytes}; use {MIN_BYTES} to {MAX_BYTES:,}")
    with threadpool_limits(1):  # BLAS rounds differently with more threads
        counts = with_implied_drawn(counts)
        quantity = like.quantity if like else Quantity.of(counts)
        names, codings = list(dict.fromkeys(covariates)), like.codings if like else None
        data = Observations.of(counts, names, max_bytes, codings, quantity, calendar)
        tree = like.tree if like else None
        if not np.ptp(data.raw):
            log.warning(
                f"every value is {data.raw[0]:g}, so there is nothing to learn; check the column"
            )
        area = tree.area if tree else Area.around(data.table["lat"], data.table["lon"])
        positions = area.positions(data.table["lat"], data.table["lon"])
        per_expert = SITES_PER_EXPERT_WITH_TIME if data.time else SITES_PER_EXPERT
        leaves = (
            len(like.experts) if like else experts or max(1, len(distinct(positions)) // per_expert)
        )
        if workers is None:
            workers = (
                -1 if min(leaves, len(positions)) * data.values.shape[1] >= _PARALLEL_FIELDS else 1
            )
        with parallel_config("loky", inner_max_num_threads=1, n_jobs=workers):
            fit = _Fit(data, area, positions)
            # One worker grows the tree and the others start, while this process fits the priors.
            jobs = [delayed(lay_out)(tree, area, fit.points.positions, leaves)]
            jobs += [delayed(is_ready)() for _ in range(effective_n_jobs(workers) - 1)]
            starting = Parallel(return_as="generator")(jobs)
            plans = fit.plans()
            (tree, cells), *_ = starting
            blobs = fit.experts(tree, cells, plans)
    timing = None
    if time := data.time:
        timing = Timing(
            time.history.readings.interval_minutes,
            zone_at(data.table["lat"], data.table["lon"], timezone),
            time.history.by_position,
            time.history.last_time.isoformat(),
            time.history.calendar,
            time.holidays_until,
            time.forecast.year is not None,
        )
    options: dict[str, int | float | str] = {"max_bytes": data.max_bytes}
    sites = data.sites(fit.positions, fit.levels)
    return Model(tree, blobs, sites, quantity, options, data.codings, timing, plans[0].prior)


class _Fit:
    def __init__(self, data: Observations, area: Area, positions: Ints) -> None:
        self.data, self.positions, count = data, positions, len(positions)
        self.levels = levels = level_matrix(data.codings, data.table)
        self.members = all_memberships(data.codings, levels)
        self.frame = Frame(
            area.seam_degrees,
            unit_exponent(data.raw),
            non_negative=bool(data.raw.min() >= 0),
            covariates=[coding.pack() for coding in data.codings],
        )
        self.unit = 2.0 ** unit_exponent(data.values if data.are_roots else data.raw)
        self.tagged = tagged = self._most_telling_classes()
        trend = Trend(data.codings, levels, tagged)
        fitted = [Effects.fit(each, trend, data.are_roots) for each in data.values.T]
        self.effects = [effects for effects, _ in fitted]
        self.leverage = np.column_stack([leverage for _, leverage in fitted])
        lines = np.array([each.line(levels) for each in self.effects])
        self.intercept, self.slope = lines[:, 0].T, lines[:, 1].T
        self.z = (data.values - self.intercept) / self.slope
        self.point_of = twin_groups(positions, levels, area.centre)
        members, ones = side_by_side(self.members, count), np.ones(count)
        rows = Points(positions, levels, tags(levels, tagged), members, self.z, ones, ones)
        self.points = rows.merged(self.point_of, one_place=True)
        self.neighbourhoods = Neighbourhoods(self.points, area.centre)

    def plans(self) -> list[FieldPlan]:
        plans, effects, are_roots = [], self.effects, self.data.are_roots
        usual = self.levels[:: len(self.levels) // _USUAL_SITES + 1]
        for field, each in enumerate(track(effects, "Fitting length scales", len(effects))):
            cost = np.bincount(self.point_of, (self.slope[:, field] / each.scale) ** 2)
            prior = fit_prior(self.points, self.neighbourhoods.index, field, cost, are_roots)
            plans.append(FieldPlan(each, prior, self.tagged, self.unit, usual, are_roots))
        return plans

    def experts(self, tree: Tree, cells: list[LeafCell], plans: list[FieldPlan]) -> list[bytes]:
        data = self.data
        # The size of the fields' section takes a byte or two more once they are in it.
        room = data.max_bytes - 1 - (data.max_bytes > 8192) - roots.SECTION_BYTES * data.are_roots
        rooms = [room - len(self.frame.expert(cell, [])) for cell in cells]
        further: list[dict[int, bytes]] = [{} for _ in cells]
        if data.time:
            further = data.time.sections(tree.members(self.positions), rooms, self.unit)
            rooms = [
                room - len(pack_sections(each)) for room, each in zip(rooms, further, strict=True)
            ]
        own = tree.members(self.points.positions)
        results = Parallel(return_as="generator")(self._jobs(cells, own, plans, rooms))
        fits: list[LeafFit] = list(track(results, "Training experts", len(cells)))
        calibration, shared = self._calibrate(fits, own)
        covariates = [
            each.pack(w) for each, w in zip(data.codings, calibration.widths, strict=True)
        ]
        frame = replace(self.frame, covariates=covariates, bounds=calibration.bounds)
        blobs = [
            frame.expert(cell, fit.fields, spread, sections | shared | fit.sections)
            for cell, fit, spread, sections in zip(
                cells, fits, calibration.spreads, further, strict=True
            )
        ]
        if (largest := max(map(len, blobs))) > data.max_bytes:
            raise InputError(
                f"--max-bytes {data.max_bytes} is too small for this model; "
                f"use {largest + 128} or more, or fewer covariates"
            )
        return blobs

    def _jobs(
        self, cells: list[LeafCell], own: dict[int, Ints], plans: list[FieldPlan], rooms: list[int]
    ) -> Iterator[object]:
        for leaf, cell in enumerate(cells):
            # A kept cell may have lost its sites; it then stands on the nearest one.
            inside = own[leaf] if leaf in own else self.neighbourhoods.nearest(cell)
            rows = np.r_[inside, self.neighbourhoods.outside(cell, inside)]
            yield delayed(fit_leaf)(cell, self.points[rows], len(inside), plans, rooms[leaf])

    def _calibrate(
        self, fits: list[LeafFit], own: dict[int, Ints]
    ) -> tuple[Calibration, dict[int, bytes]]:
        """The interval, and the sections that held-out errors settle."""
        data, points = self.data, self.points
        z, nearest, leaf_of = (
            np.zeros(points.z.shape),
            np.zeros(len(points), int),
            np.zeros(len(points), int),
        )
        for leaf, rows in own.items():
            z[rows], nearest[rows], leaf_of[rows] = fits[leaf].held_out, fits[leaf].nearest, leaf
        # The trend was fitted with each site in, so its errors seem smaller than they are.
        error = (self.z - z[self.point_of]) / (1 - np.minimum(self.leverage, _MOST_LEVERAGE))
        fields = data.values - self.slope * error
        if len(points) == 1:
            fields *= 0  # nothing is known of any other place, so the error is the value itself
        rows, actual, predicted = np.arange(len(fields)), data.raw, fields[:, 0]
        if data.time:
            sample, predicted = data.time.elsewhere(fields)
            rows, actual = sample.site, sample.value
        sections = {}
        if data.are_roots:
            squaring = roots.Squaring.fit(predicted, actual)
            sections[SQUARE] = squaring.pack(self.unit, 2.0**self.frame.exponent)
            actual, predicted = np.sqrt(actual), np.sqrt(squaring.of(predicted))
        point = self.point_of[rows]
        held = HeldOut(
            actual,
            np.maximum(predicted, 0) if self.frame.non_negative else predicted,
            leaf_of[point],
            nearest[point],
            [member[rows] for member in self.members],
            float(np.mean(error[:, 0] ** 2)),
            len(rows) / len(points),
            [bool(coding.knots) or coding.is_optional for coding in data.codings],
            self.tagged,
        )
        gaps = GapErrors.measure(self.neighbourhoods.index, points.z[:, 0])
        return calibrate(held, gaps, np.array([fit.step_metres for fit in fits])), sections

    def _most_telling_classes(self) -> int:
        """The categorical covariate that explains most, or -1."""
        values = self.data.values[:, 0] - self.data.values[:, 0].mean()
        explained = {
            i: float(((member.T @ values) ** 2 / (member.sum(0) + 5)).sum())
            for i, member in enumerate(self.members)
            if len(self.data.codings[i].classes) > 1
        }
        return max(explained, key=explained.__getitem__, default=-1)
