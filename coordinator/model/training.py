"""The default model, from a counts table to the experts' bytes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from coordinator.arrays import Ints
from coordinator.errors import InputError
from coordinator.model.area import Area
from coordinator.model.covariates.codings import level_matrix
from coordinator.model.format.encoding import Assembly, pack_sections, unit_exponent
from coordinator.model.interval.assessment import assess
from coordinator.model.kernels.hyperparameters import fit_prior
from coordinator.model.leaf import FieldPlan, LeafFit, fit_leaf, is_ready
from coordinator.model.model import Model, TimeBase
from coordinator.model.observations import roots
from coordinator.model.observations.censoring import with_implied_drawn
from coordinator.model.observations.residuals import Residuals
from coordinator.model.observations.rows import Observations
from coordinator.model.time.region import Calendar
from coordinator.model.tree import LeafCell, Tree
from coordinator.model.tree.splitting import distinct, grow
from coordinator.parallel import spread, warming_up
from coordinator.progress import log, track
from coordinator.tables.columns.times.zones import zone_at
from edge.expert.decoder import SQUARE

MIN_BYTES, MAX_BYTES = 192, 16_384
SITES_PER_EXPERT, SITES_PER_EXPERT_WITH_TIME = 50, 8
_PARALLEL_FIELDS = 300  # fewer are done before worker processes have started
_FEWEST_BATCHES, _MOST_TOGETHER = 64, 32  # of leaves
_USUAL_SITES = 300


def train(
    counts: pd.DataFrame,
    experts: int | None = None,
    max_bytes: int | None = None,
    covariates: Sequence[str] = (),
    timezone: str | None = None,
    like: Model | None = None,
    calendar: Calendar | None = None,
) -> Model:
    """Learns the default model from a table of `lat`, `lon`, `value` and perhaps `time`.

    It has `experts` experts of up to `max_bytes` each; both follow from the counts if not given.
    `like` is an earlier model whose cells and classes are kept. Without a `calendar`, the holidays
    are those of where the sites are.
    """
    if experts is not None and experts < 1:
        raise InputError(f"--experts is {experts}; it must be at least 1")
    if max_bytes is not None and not MIN_BYTES <= max_bytes <= MAX_BYTES:
        raise InputError(f"--max-bytes is {max_bytes}; use {MIN_BYTES} to {MAX_BYTES:,}")
    with threadpool_limits(1):  # BLAS rounds differently with more threads
        counts = with_implied_drawn(counts)
        quantity = like.quantity if like else None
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
        is_large = min(leaves, len(positions)) * data.values.shape[1] >= _PARALLEL_FIELDS
        with warming_up(is_ready, is_large):
            levels = level_matrix(data.codings, data.table)
            residuals = Residuals(data, positions, levels, area.centre)
            tree = tree or grow(area, residuals.points.positions, leaves)
            cells = [tree.cell(leaf) for leaf in range(len(tree.references))]
            plans = _plans(residuals)
        blobs = _experts(residuals, tree, cells, plans, is_large)
    timing = None
    if time := data.time:
        timing = TimeBase(
            time.history.readings.interval_minutes,
            zone_at(data.table["lat"], data.table["lon"], timezone),
            time.history.by_position,
            time.history.last_time.isoformat(),
            time.history.calendar,
            time.holidays_until,
            time.forecast.year is not None,
        )
    options: dict[str, int | float | str] = {"max_bytes": data.max_bytes}
    sites = data.sites(positions, residuals.levels)
    return Model(tree, blobs, sites, data.quantity, options, data.codings, timing, plans[0].prior)


def _plans(residuals: Residuals) -> list[FieldPlan]:
    data, effects, plans = residuals.data, residuals.effects, []
    unit = 2.0 ** unit_exponent(data.values if data.are_roots else data.raw)
    usual = residuals.levels[:: len(residuals.levels) // _USUAL_SITES + 1]
    index = residuals.neighbourhoods.index
    for field, each in enumerate(track(effects, "Fitting length scales", len(effects))):
        cost = np.bincount(residuals.point_of, (residuals.slope[:, field] / each.scale) ** 2)
        prior = fit_prior(residuals.points, index, each.sizes, field, cost, data.are_roots)
        plans.append(FieldPlan(each, prior, residuals.tagged, unit, usual, data.are_roots))
    return plans


def _experts(
    residuals: Residuals, tree: Tree, cells: list[LeafCell], plans: list[FieldPlan], is_large: bool
) -> list[bytes]:
    data, unit = residuals.data, plans[0].unit
    assembly = Assembly(
        tree.area.seam_degrees,
        unit_exponent(data.raw),
        non_negative=bool(data.raw.min() >= 0),
        covariates=[coding.pack() for coding in data.codings],
    )
    # The size of the fields' section takes a byte or two more once they are in it.
    room = data.max_bytes - 1 - (data.max_bytes > 8192) - roots.SECTION_BYTES * data.are_roots
    rooms = [room - len(assembly.expert(cell, [])) for cell in cells]
    further: list[dict[int, bytes]] = [{} for _ in cells]
    if data.time:
        further = data.time.sections(tree.members(residuals.positions), rooms, unit)
        rooms = [room - len(pack_sections(each)) for room, each in zip(rooms, further, strict=True)]
    own = tree.members(residuals.points.positions)
    together = min(len(cells) // _FEWEST_BATCHES + 1, _MOST_TOGETHER)
    results = spread(_jobs(residuals, cells, own, plans, rooms), is_large, together)
    fits = list(track(results, "Training experts", len(cells)))
    assessed = assess(residuals, fits, own)
    calibration = assessed.calibration
    for sections, fit in zip(further, fits, strict=True):
        sections |= fit.terms.section(assessed.widening)
        if assessed.squaring:
            sections[SQUARE] = assessed.squaring.pack(unit, 2.0**assembly.exponent)
    covariates = [each.pack(w) for each, w in zip(data.codings, calibration.widths, strict=True)]
    assembly = replace(assembly, covariates=covariates, bounds=calibration.bounds)
    fields = [fit.fields for fit in fits]
    blobs = list(map(assembly.expert, cells, fields, calibration.spreads, further))
    if (largest := max(map(len, blobs))) > data.max_bytes:
        # Classes, holidays and seasons take their shares of any bytes that are added.
        raise InputError(
            f"--max-bytes {data.max_bytes} is too small for this model; "
            f"use {min(2 * largest, MAX_BYTES)} or more"
            + ", or fewer covariates"
            * bool(data.codings)
        )
    return blobs


def _jobs(
    residuals: Residuals,
    cells: list[LeafCell],
    own: dict[int, Ints],
    plans: list[FieldPlan],
    rooms: list[int],
) -> Iterator[Callable[[], LeafFit]]:
    around = residuals.neighbourhoods
    for leaf, cell in enumerate(cells):
        # A kept cell may have lost its sites; it then stands on the nearest one.
        inside = own[leaf] if leaf in own else around.nearest(cell)
        rows = np.r_[inside, around.outside(cell, inside)]
        yield partial(fit_leaf, cell, residuals.points[rows], len(inside), plans, rooms[leaf])
