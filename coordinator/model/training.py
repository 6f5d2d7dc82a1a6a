"""The default model, from a counts table to the experts' bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from scipy import sparse
from threadpoolctl import threadpool_limits

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError, closest
from coordinator.model.area import Area
from coordinator.model.calibration import Calibration, GapErrors, HeldOut, calibrate
from coordinator.model.censoring import with_implied_drawn
from coordinator.model.covariates import Coding, Effects, choose_codings, level_matrix, memberships
from coordinator.model.encoding import Frame, pack_sections, unit_exponent
from coordinator.model.kernels.hyperparameters import fit_prior
from coordinator.model.leaf import FieldPlan, LeafFit, fit_leaf, is_ready
from coordinator.model.model import Model, Sites, Timing
from coordinator.model.neighbourhoods import Neighbourhoods
from coordinator.model.points import Points, group_rows, twin_groups
from coordinator.model.quantity import Quantity
from coordinator.model.spikes import without_spikes
from coordinator.model.splitting import distinct, lay_out
from coordinator.model.time.history import History
from coordinator.model.time.readings import interval_of
from coordinator.model.time.region import Calendar
from coordinator.model.time.sections import TimeModel
from coordinator.model.tree import LeafCell, Tree
from coordinator.progress import log, track
from coordinator.tables.times import zone_at
from edge.covariates import FRACTION_BITS

BYTES, BYTES_WITH_TIME = 1024, 4096
MIN_BYTES, MAX_BYTES = 192, 16_384
SITES_PER_EXPERT, SITES_PER_EXPERT_WITH_TIME = 50, 8
_PARALLEL_FIELDS = 200  # fewer are done before worker processes have started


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
        data = _Data.of(counts, names, max_bytes, codings, quantity, calendar)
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
    sites = summarise(fit.positions, fit.levels, data.means)
    return Model(tree, blobs, sites, quantity, options, data.codings, timing, plans[0].prior)


def summarise(positions: Ints, levels: Ints, values: Floats) -> Sites:
    group = group_rows(positions, levels)
    first, rows = np.unique(group, return_index=True, return_counts=True)[1:]
    return Sites(positions[first], levels[first], rows, np.bincount(group, values) / rows)


@dataclass(frozen=True)
class _Data:
    """What the GPs are fitted to: the rows themselves, or with time one row for each site."""

    table: pd.DataFrame
    values: Floats  # (rows, fields)
    raw: Floats  # every value that was counted
    codings: tuple[Coding, ...]
    time: TimeModel | None
    max_bytes: int

    @classmethod
    def of(
        cls,
        counts: pd.DataFrame,
        covariates: list[str],
        max_bytes: int | None,
        codings: Sequence[Coding] | None,
        quantity: Quantity,
        calendar: Calendar | None,
    ) -> "_Data":
        for name in covariates:
            if name in ("value", "time"):
                raise InputError(f"'{name}' cannot be a covariate; leave it out")
            if name not in counts:
                hint = closest(name, map(str, counts.columns))[0]
                raise InputError(f"no column '{name}' for --covariate; the closest is '{hint}'")
        interval = interval_of(counts)
        max_bytes = max_bytes or (BYTES_WITH_TIME if interval else BYTES)
        if interval is None:
            # Sorted, so that the order of a file's rows changes nothing.
            table = counts[list(dict.fromkeys(["lat", "lon", "value", *covariates]))]
            table = table.sort_values(list(table.columns), kind="stable")
            raw = without_spikes(table["value"].to_numpy(float))
            codings = codings or choose_codings(table, covariates, max_bytes)
            return cls(table, raw[:, None], raw, tuple(codings), None, max_bytes)
        by_position = "sensor_id" not in counts
        for name in covariates:
            by_site = counts.groupby(["lat", "lon"] if by_position else "sensor_id")[name]
            if (varies := by_site.nunique() > 1).any():
                raise InputError(
                    f"'{name}' changes over time at site {varies.idxmax()}; with time, a "
                    "covariate must describe the site, so leave it out"
                )
        time = TimeModel(History.of(counts, interval, calendar, quantity.is_count), max_bytes)
        table, values = time.history.sites, time.history.readings.value
        codings = codings or choose_codings(table, covariates, max_bytes // 6)
        return cls(table, time.profiles.field_values, values, tuple(codings), time, max_bytes)

    @property
    def means(self) -> Floats:
        return self.time.forecast.weeks.mean(1) if self.time else self.raw


class _Fit:
    def __init__(self, data: _Data, area: Area, positions: Ints) -> None:
        self.data = data
        self.positions = positions
        self.levels = level_matrix(data.codings, data.table)
        self.members = [
            memberships(*each) for each in zip(data.codings, self.levels.T, strict=True)
        ]
        self.frame = Frame(
            area.seam_degrees,
            unit_exponent(data.raw),
            non_negative=bool(data.raw.min() >= 0),
            covariates=[coding.pack() for coding in data.codings],
        )
        count = len(self.positions)
        self.effects = [Effects.fit(values, self.members) for values in data.values.T]
        lines = np.array([each.line(self.members, count) for each in self.effects])
        self.intercept, self.slope = lines[:, 0].T, lines[:, 1].T
        self.tagged = tagged = self._most_telling_classes()
        self.z = (data.values - self.intercept) / self.slope
        self.point_of = twin_groups(self.positions, self.levels, area.centre)
        self.points = Points(
            self.positions,
            (self.levels[:, tagged] >> FRACTION_BITS) + 1 if tagged >= 0 else np.zeros(count, int),
            sparse.hstack([sparse.csr_array((count, 0)), *self.members], format="csr"),
            self.z,
            np.ones(count),
            np.ones(count),
        ).merged(self.point_of, one_place=True)
        self.neighbourhoods = Neighbourhoods(self.points, area.centre)

    def plans(self) -> list[FieldPlan]:
        plans, effects = [], self.effects
        for field, each in enumerate(track(effects, "Fitting length scales", len(effects))):
            cost = np.bincount(self.point_of, (self.slope[:, field] / each.scale) ** 2)
            prior = fit_prior(self.points, self.neighbourhoods.index, field, cost)
            plans.append(FieldPlan(each, prior, self.tagged, 2.0**self.frame.exponent))
        return plans

    def experts(self, tree: Tree, cells: list[LeafCell], plans: list[FieldPlan]) -> list[bytes]:
        data, leaves = self.data, range(len(cells))
        # The size of the fields' section takes a byte or two more once they are in it.
        rooms = [
            data.max_bytes - len(self.frame.expert(cell, [])) - 1 - (data.max_bytes > 8192)
            for cell in cells
        ]
        times: list[dict[int, bytes]] = [{} for _ in cells]
        if data.time:
            times = data.time.sections(tree.members(self.positions), rooms, plans[0].unit)
            rooms = [
                room - len(pack_sections(each)) for room, each in zip(rooms, times, strict=True)
            ]
        own = tree.members(self.points.positions)
        results = Parallel(return_as="generator")(self._jobs(cells, own, plans, rooms))
        fits: list[LeafFit] = list(track(results, "Training experts", len(cells)))
        calibration = self._calibrate(fits, own)
        covariates = [
            each.pack(w) for each, w in zip(data.codings, calibration.widths, strict=True)
        ]
        frame = replace(self.frame, covariates=covariates, bounds=calibration.bounds)
        blobs = [
            frame.expert(cells[i], fits[i].fields, calibration.spreads[i], times[i]) for i in leaves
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

    def _calibrate(self, fits: list[LeafFit], own: dict[int, Ints]) -> Calibration:
        data, points = self.data, self.points
        z, nearest, leaf_of = (
            np.zeros(points.z.shape),
            np.zeros(len(points), int),
            np.zeros(len(points), int),
        )
        for leaf, rows in own.items():
            z[rows], nearest[rows], leaf_of[rows] = fits[leaf].held_out, fits[leaf].nearest, leaf
        fields = self.intercept + self.slope * z[self.point_of]
        if len(points) == 1:
            fields *= 0  # nothing is known of any other place, so the error is the value itself
        rows, actual, predicted = np.arange(len(fields)), data.raw, fields[:, 0]
        if data.time:
            sample, predicted = data.time.elsewhere(fields)
            rows, actual = sample.site, sample.value
        point = self.point_of[rows]
        held = HeldOut(
            actual,
            np.maximum(predicted, 0) if self.frame.non_negative else predicted,
            leaf_of[point],
            nearest[point],
            [member[rows] for member in self.members],
            float(np.mean((z[self.point_of, 0] - self.z[:, 0]) ** 2)),
            len(rows) / len(points),
        )
        gaps = GapErrors.measure(self.neighbourhoods.index, points.z[:, 0])
        return calibrate(held, gaps, np.array([fit.step_metres for fit in fits]))

    def _most_telling_classes(self) -> int:
        """The categorical covariate that explains most, or -1."""
        values = self.data.values[:, 0] - self.data.values[:, 0].mean()
        explained = {
            i: float(((member.T @ values) ** 2 / (member.sum(0) + 5)).sum())
            for i, member in enumerate(self.members)
            if len(self.data.codings[i].classes) > 1
        }
        return max(explained, key=explained.__getitem__, default=-1)
