"""Sets the 90% interval from errors at points that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.optimize import isotonic_regression
from scipy.spatial import KDTree

from coordinator.arrays import Floats, Ints
from coordinator.model.covariates.codings import Coding
from coordinator.model.covariates.trend import indicator
from coordinator.model.format.encoding import Bounds
from edge.expert.covariates import WIDTH_BITS
from edge.expert.interval import SPREAD_KNOTS

TAIL = 0.05
_PRIOR_ROWS = 25  # pulls a leaf's or a class's width toward the overall one
_FEW_SITES = 3
_TOP_WIDTH = 16383
_UNKNOWN_CLASS_WIDENING, _RANKED_CLASS_WIDENING = 1.25, 2
_CITY_BLOCK_STRETCH = 4 / np.pi  # the mean of |x| + |y| over a circle of radius 1
_SAMPLE = 50_000


@dataclass(frozen=True)
class GapErrors:
    """How the squared error in z grows with the distance to the nearest site."""

    metres: Floats
    squared: Floats

    @classmethod
    def measure(cls, index: KDTree, z: Floats) -> "GapErrors":
        """Measures it by clearing ever wider circles around sites, and predicting each."""
        x, rng = index.data, np.random.default_rng(0)
        sample = rng.permutation(len(x))[:600]
        near = index.query(x[sample], min(200, len(x)))[1].reshape(len(sample), -1)
        afar = np.tile(rng.permutation(len(x))[: 800 * (len(x) > 200)], (len(sample), 1))
        others = np.hstack([near, afar])
        distance = np.sqrt(sum((each[others] - each[sample, None]) ** 2 for each in x.T))
        order = distance.argsort(1)
        others, distance = (np.take_along_axis(each, order, 1) for each in (others, distance))
        if not distance.any():
            return cls(np.ones(1), np.ones(1))
        gaps, errors = [], []
        closest = distance[distance > 0].min() / 2
        for radius in np.geomspace(max(closest, distance.max() / 2**14), distance.max() / 2, 14):
            first = (distance <= radius).sum(1)
            rows = np.flatnonzero(first < others.shape[1])
            columns = np.minimum(first[rows, None] + np.arange(10), others.shape[1] - 1)
            weight = 1 / distance[rows[:, None], columns]
            predicted = np.average(z[others[rows[:, None], columns]], 1, weight)
            gaps.append(distance[rows, first[rows]])
            errors.append((predicted - z[sample[rows]]) ** 2)
        gap, error = np.concatenate(gaps), np.concatenate(errors)
        bins = np.array_split(gap.argsort(kind="stable"), min(14, len(gap)))
        squared = isotonic_regression([error[rows].mean() for rows in bins]).x
        return cls(np.array([np.median(gap[rows]) for rows in bins]), squared)

    def spread(self, metres: Floats, usual_metres: float, usual_squared: float) -> Floats:
        """The standard error at each distance, for a leaf whose error at one distance is known."""
        knots = np.log(self.metres)
        curve = np.interp(np.log(metres + 1e-3), knots, self.squared) + 1e-9
        usual = np.interp(np.log(usual_metres + 1e-3), knots, self.squared) + 1e-9
        variance = usual_squared * np.minimum(1, curve / usual) + np.maximum(0, curve - usual)
        # Far from all sites, more may differ than the sites themselves can show.
        caution = 1 + 0.1 * np.log1p(metres / (4 * usual_metres + 1))
        spread: Floats = np.sqrt(variance + 1e-12) * caution
        return spread


@dataclass(frozen=True)
class HeldOut:
    """Observations, each beside what was predicted without its site."""

    actual: Floats
    predicted: Floats
    leaf: Ints
    nearest: Ints  # grid steps
    members: Sequence[sparse.csr_array]  # for each covariate
    z_error: float  # the mean squared held-out error, in z
    rows_per_site: float = 1
    codings: Sequence[Coding] = ()
    tagged: int = -1
    widening: Floats | float = 1  # that each row's interval has in any case


@dataclass(frozen=True)
class Calibration:
    """The numbers that set the 90% interval: shared bounds, and the widths they scale.

    `spreads` has each leaf's width by the distance to its nearest support point. `widths` has a
    factor for each entry of each covariate.
    """

    bounds: Bounds
    spreads: Ints  # (leaves, knots)
    widths: list[Ints]  # for each covariate


def calibrate(held: HeldOut, gaps: GapErrors, step_metres: Floats) -> Calibration:
    """Fits the widths and bounds with which the interval holds 90% of held-out values.

    `step_metres` is the length of a grid step in each leaf.
    """
    error, level = held.actual - held.predicted, np.maximum(held.predicted, 0)
    prior_rows = _PRIOR_ROWS * held.rows_per_site
    width = np.ones(len(error)) * held.widening
    tables: list[Floats] = [np.ones(member.shape[1]) for member in held.members]
    for _ in range(2):
        slope = fit_bounds(error, level, width).slope
        for i, member in enumerate(held.members):
            width /= member @ tables[i]
            tables[i] = relative_sizes(member, error / width / (1 + slope * level), prior_rows / 3)
            width *= member @ tables[i]

    leaves = len(step_metres)
    in_leaf = indicator(held.leaf, leaves)
    sizes = relative_sizes(in_leaf, error / width / (1 + slope * level), prior_rows)
    gap = held.nearest * step_metres[held.leaf] / _CITY_BLOCK_STRETCH
    usual = np.expm1((in_leaf.T @ np.log1p(gap) + np.log1p(gap).mean()) / (in_leaf.sum(0) + 1))
    knots = np.array(SPREAD_KNOTS)
    spreads = np.array(
        [
            gaps.spread(knots * step / _CITY_BLOCK_STRETCH, usual[i], held.z_error * sizes[i] ** 2)
            for i, step in enumerate(step_metres)
        ]
    )
    spreads = np.ceil(spreads / spreads.max() * _TOP_WIDTH)
    after = np.maximum(np.searchsorted(knots, held.nearest), 1)
    part = (held.nearest - knots[after - 1]) / (knots[after] - knots[after - 1])
    width *= (1 - part) * spreads[held.leaf, after - 1] + part * spreads[held.leaf, after]
    # A width has grown with each error that it was fitted to, which a new site's cannot do.
    own = sum(member @ (1 / (member.sum(0) + prior_rows / 3)) for member in held.members)
    own = held.rows_per_site * (own + in_leaf @ (1 / (in_leaf.sum(0) + prior_rows)))
    relative = np.abs(error) / width / (1 + slope * level) + 1e-30
    apart = width * np.exp(-np.minimum(own * (relative / relative.mean() - 1), 0.5))
    bounds = fit_bounds(error, level, apart, len(error) / held.rows_per_site)
    widths = [
        _with_missing(table, member, held, width, bounds)
        if coding.knots or coding.is_optional
        else _with_unknown(table, member, coding, held, width, bounds)
        for table, member, coding in zip(tables, held.members, held.codings, strict=True)
    ]
    whole = [np.ceil(np.minimum(each, 255) * 2**WIDTH_BITS).astype(int) for each in widths]
    return Calibration(bounds, spreads.astype(int), whole)


def fit_bounds(error: Floats, level: Floats, width: Floats, cases: float | None = None) -> Bounds:
    """Of the bounds that hold 90% of the errors, those with the best interval score.

    `cases` is the number of independent errors; few of them call for wider bounds.
    """
    stride = len(error) // _SAMPLE + 1
    error, level, width = error[::stride], level[::stride], width[::stride]
    cases = max(cases or len(error), 2)
    caution = (
        special.stdtrit(cases - 1, 1 - TAIL) / special.ndtri(1 - TAIL) * np.sqrt(1 + 2 / cases)
    )
    best, best_score = Bounds(), np.inf
    for slope in np.array([0, 0.25, 0.5, 1, 2, 4, 8, 16, 32]) / (level.mean() + 1e-30):
        size = width * (1 + slope * level)
        low, high = np.quantile(error / size, [TAIL, 1 - TAIL])
        below, above = max(-low, 0), max(high, 0)
        missed = np.maximum(-below * size - error, 0) + np.maximum(error - above * size, 0)
        score = ((below + above) * size + missed / TAIL).mean()
        if score < best_score * 0.999:
            best, best_score = Bounds(slope, below * caution, above * caution), score
    return best


def relative_sizes(member: sparse.csr_array, error: Floats, prior_rows: float) -> Floats:
    """The mean absolute error of each column's rows, over that of all rows."""
    size = np.abs(error) + 1e-30
    sizes: Floats = (member.T @ (size / size.mean()) + prior_rows) / (member.sum(0) + prior_rows)
    return sizes


def _with_missing(
    table: Floats, member: sparse.csr_array, held: HeldOut, width: Floats, bounds: Bounds
) -> Floats:
    """A missing value costs what the covariate tells beyond the class, unless many rows lack it."""
    classes = held.members[held.tagged] if held.tagged >= 0 else indicator(held.leaf * 0, 1)
    beyond = held.predicted - _fitted(classes, held.predicted)
    error = held.actual - held.predicted + _fitted(member, beyond)
    size = width / (member @ table) * (1 + bounds.slope * np.maximum(held.predicted, 0))
    blanked = np.quantile(_reach(error, bounds) / size, 1 - 2 * TAIL)
    doubt = _doubt(member, held)[-1]
    return np.append(table[:-1], doubt * max(blanked, 1) + (1 - doubt) * table[-1])


def _with_unknown(
    table: Floats,
    member: sparse.csr_array,
    coding: Coding,
    held: HeldOut,
    width: Floats,
    bounds: Bounds,
) -> Floats:
    """An unknown class may be any: its interval holds 90% of all, and is wider than each one's."""
    mean = held.predicted.mean()
    class_means = (member.T @ held.predicted + mean) / (member.sum(0) + 1)
    size = 1 + bounds.slope * np.maximum(np.append(class_means[:-1], mean), 0)
    error = held.actual - held.predicted + member @ class_means - mean
    pooled = np.quantile(_reach(error, bounds) / (width / (member @ table)), 1 - 2 * TAIL)
    widest = _UNKNOWN_CLASS_WIDENING * (table * size)[:-1].max()
    unknown = max(pooled, widest)
    # A class of a few sites is little better known: its own mean hides its held-out errors.
    doubt = _doubt(member, held)
    # Its rank tells more, unless it is above all that are well counted.
    widths = _RANKED_CLASS_WIDENING * coding.by_rank(table, doubt < 0.5)
    is_within = coding.ranks <= np.nanmax(coding.ranks[doubt < 0.5], initial=-1)
    entries = np.maximum(table, doubt * np.where(is_within, widths, unknown / size))
    return np.append(entries[:-1], unknown / size[-1])


def _doubt(member: sparse.csr_array, held: HeldOut) -> Floats:
    doubt: Floats = 1 / (1 + (member.sum(0) / held.rows_per_site / _FEW_SITES) ** 4)
    return doubt


def _fitted(member: sparse.csr_array, values: Floats) -> Floats:
    means: Floats = member @ (member.T @ values / (member.sum(0) + 1e-9))
    return means


def _reach(error: Floats, bounds: Bounds) -> Floats:
    """The size at which an interval would just hold each error."""
    return np.maximum(-error / (bounds.below + 1e-30), error / (bounds.above + 1e-30))
