"""The Gaussian Model Tree as published by Buschjäger, Liebig and Morik (ICPRAM 2019)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.geo import METRES_PER_E6, east_scale
from coordinator.model.area import Area
from coordinator.model.format.encoding import Assembly, pack_exact_field, spread_of, unit_exponent
from coordinator.model.interval.calibration import GapErrors, HeldOut, calibrate
from coordinator.model.model import Model
from coordinator.model.observations.censoring import with_implied_drawn
from coordinator.model.observations.grouping import group_rows
from coordinator.model.quantity import Quantity
from coordinator.model.sites import Sites
from coordinator.model.tree import Tree, best_child
from coordinator.model.tree.references import greedy_log_det, most_central
from coordinator.progress import track
from edge.expert.exact import KERNELS, correlation
from edge.expert.kernel.table import FAR, POINT_REACH

NOISE = 0.1  # as a share of the values' variance
CHILDREN, TAU, KERNEL = 50, 500, "matern32"
MAX_CHILDREN, MAX_TAU = 1000, 5000


@dataclass(frozen=True)
class Metric:
    """Squared distance as north_weight * north**2 + east_weight * east**2, all integers."""

    north_weight: int
    east_weight: int

    @classmethod
    def of(cls, area: Area) -> "Metric":
        """The weights that make distances true to scale at the area's middle latitude."""
        reach = max(area.north - area.south, area.east - area.west)
        north = min(2**20, 2**60 // reach**2)  # scores must fit 64 bits
        return cls(north, max(1, round(north * east_scale(area.centre[0] / 1e6) ** 2)))

    @property
    def metres_per_e6(self) -> Floats:
        """(2,): the metres in a millionth of a degree north, and in one east."""
        return METRES_PER_E6 * np.array([1, np.sqrt(self.east_weight / self.north_weight)])

    def scores(self, references: Ints) -> Ints:
        """(n, 3): the tree's routing scores for (n, 2) reference points.

        The highest score marks the nearest reference point, and so the most similar.
        """
        weighted = references * np.array([self.north_weight, self.east_weight])
        return np.column_stack([2 * weighted, -(weighted * references).sum(1)])


def train_paper(
    counts: pd.DataFrame,
    children: int = CHILDREN,
    tau: int = TAU,
    kernel: str = KERNEL,
    length_scale: float | None = None,
) -> Model:
    """Builds the published tree from positions alone, with an exact GP in each leaf.

    A set of `tau` points or more is split into `children` parts. `length_scale` is in metres;
    without it, leave-one-out errors choose one.
    """
    _check(children, tau, kernel, length_scale)
    counts = with_implied_drawn(counts)
    area = Area.around(counts["lat"], counts["lon"])
    metric = Metric.of(area)
    values = counts["value"].to_numpy(float)
    positions = area.positions(counts["lat"], counts["lon"])
    # Values at one position are averaged. That also ends the recursion, as each reference
    # point then takes at least itself away from the others.
    point_of = group_rows(positions)
    first, rows = np.unique(point_of, return_index=True, return_counts=True)[1:]
    positions, means = positions[first], np.bincount(point_of, values) / rows
    x = (positions - area.centre) * metric.metres_per_e6
    centre, exponent = float(means.mean()), unit_exponent(values)
    with threadpool_limits(1):
        length = length_scale or choose_length(x, means - centre, kernel)
        tree, members = _grow(area, metric, positions, x / length, children, tau, kernel)
        fields, steps = [], []
        held_out, leaf_of, nearest = np.zeros(len(x)), np.zeros(len(x), int), np.zeros(len(x), int)
        for leaf, own in enumerate(track(members, "Training experts", len(members))):
            weights, errors = exact_gp(x[own] / length, means[own] - centre, kernel)
            offsets = positions[own] - tree.references[leaf]
            steps.append(
                int(max(np.abs(offsets).max(), 4 * length / METRES_PER_E6)) // POINT_REACH + 1
            )
            scales, unit = metric.metres_per_e6 / length, 2.0**exponent
            fields.append(
                pack_exact_field(kernel, steps[-1], scales, centre / unit, offsets, weights / unit)
            )
            gap = KDTree(offsets).query(offsets, 2, p=1)[0][:, 1]
            held_out[own], leaf_of[own] = means[own] - errors, leaf
            nearest[own] = np.minimum(gap / steps[-1], FAR)
    predicted, spread = held_out[point_of] * (len(x) > 1), spread_of(values)
    z_error = float(np.mean((predicted - values) ** 2)) / spread**2
    held = HeldOut(values, predicted, leaf_of[point_of], nearest[point_of], [], z_error)
    gaps = GapErrors.measure(KDTree(x), (means - centre) / spread)
    calibration = calibrate(held, gaps, np.array(steps) * metric.metres_per_e6.mean())
    assembly = Assembly(area.seam_degrees, exponent, exact=True, bounds=calibration.bounds)
    experts = [
        assembly.expert(tree.cell(leaf), [field], calibration.spreads[leaf])
        for leaf, field in enumerate(fields)
    ]
    sites = Sites.plain(positions, np.zeros((len(x), 0), int), rows, means)
    options: dict[str, int | float | str] = {
        "children": children,
        "tau": tau,
        "kernel": kernel,
        "length_scale": length,
    }
    return Model(tree, experts, sites, Quantity.of(counts), options)


def gram(a: Floats, b: Floats, kernel: str, dtype: type = float) -> Floats:
    """The kernel between two sets of points, given in length scales."""
    # Further off, products of its values would be denormal numbers, which are slow.
    reach = -np.log(np.finfo(dtype).tiny) / 8
    distance = (
        cdist(a, b)
        .astype(dtype, copy=False)
        .clip(0, float(reach**0.5 if kernel == "rbf" else reach))
    )
    matrix: Floats = correlation(kernel, distance, np.exp)
    return matrix


def exact_gp(x: Floats, y: Floats, kernel: str, noise: float = NOISE) -> tuple[Floats, Floats]:
    """A GP's weights and leave-one-out errors, for (n, 2) points in length scales."""
    return solved(gram(x, x, kernel), y, noise)


def whitening_of(covariance: Floats, noise: float) -> Floats:
    """The inverse of the lower Cholesky factor of K + noise."""
    factor = cholesky(covariance + noise * np.eye(len(covariance)), lower=True)
    inverse: Floats = dtrtri(factor, lower=True, overwrite_c=True)[0]
    return inverse


def solved(covariance: Floats, y: Floats, noise: float) -> tuple[Floats, Floats]:
    """K^-1 y and the leave-one-out errors: Rasmussen and Williams (2006), 2.27 and 5.12."""
    whitening = whitening_of(covariance, noise)
    weights = whitening @ y @ whitening
    return weights, weights / np.einsum("ij,ij->j", whitening, whitening)


def choose_length(x: Floats, y: Floats, kernel: str) -> float:
    """The length scale with the least leave-one-out error, on blocks of neighbours."""
    if len(x) < 3:
        return 1000.0
    index = KDTree(x)
    centres = np.random.default_rng(0).permutation(len(x))[: min(30, len(x) // 60 + 1)]
    blocks = index.query(x[centres], min(120, len(x)))[1]
    spacing = float(np.median(index.query(x[blocks.ravel()], 2)[0][:, 1]))

    def error(length: float) -> float:
        return sum(
            float((exact_gp(x[rows] / length, y[rows], kernel)[1] ** 2).sum()) for rows in blocks
        )

    return min((spacing * 2.0**power for power in range(-1, 12)), key=error)


def _grow(
    area: Area, metric: Metric, positions: Ints, x: Floats, children: int, tau: int, kernel: str
) -> tuple[Tree, list[Ints]]:
    local = positions - area.centre
    parents, scores = [-1], [np.zeros(3, np.int64)]
    nodes: list[tuple[Ints, int]] = [(np.arange(len(x)), most_central(x))]
    leaves = []
    for node, (rows, reference) in enumerate(nodes):  # the list grows as nodes split
        if len(rows) < max(tau, 2):
            leaves.append((rows, reference))
            continue
        chosen = rows[greedy_log_det(x[rows], children, kernel, most_central(x[rows]))]
        child_scores = metric.scores(local[chosen])
        choice = best_child(child_scores, local[rows])
        nodes += [(rows[choice == i], int(point)) for i, point in enumerate(chosen)]
        parents += [node] * len(chosen)
        scores += list(child_scores)
    references = positions[[reference for _, reference in leaves]]
    return Tree(area, np.array(parents), np.array(scores), references), [rows for rows, _ in leaves]


def _check(children: int, tau: int, kernel: str, length_scale: float | None) -> None:
    if not 2 <= children <= MAX_CHILDREN:
        raise InputError(f"--children is {children}; use 2 to {MAX_CHILDREN:,}")
    if not 1 <= tau <= MAX_TAU:
        raise InputError(f"--tau is {tau}; use 1 to {MAX_TAU:,}")
    if kernel not in KERNELS:
        raise InputError(f"no kernel '{kernel}'; use one of {', '.join(KERNELS)}")
    if length_scale is not None and not 0.01 <= length_scale <= 1e8:
        raise InputError(f"--length-scale is {length_scale}; give metres, from 0.01 to 1e8")
