"""All that the leaves' held-out errors settle: the interval, and the way back from roots."""

from dataclasses import dataclass

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model.interval.calibration import Calibration, GapErrors, HeldOut, calibrate
from coordinator.model.leaf import LeafFit
from coordinator.model.observations.residuals import Residuals
from coordinator.model.observations.roots import Squaring

_MOST_LEVERAGE = 0.5
_MOST_WIDENING, _WIDENING_PRIOR_ROWS = 7, 10


@dataclass(frozen=True)
class Assessment:
    """What the experts need for their interval, and to turn roots back into counts."""

    calibration: Calibration
    squaring: Squaring | None
    widening: float  # on a street that an expert does not know


def assess(residuals: Residuals, fits: list[LeafFit], own: dict[int, Ints]) -> Assessment:
    """Calibrates the interval on the errors that the leaves make at held-out points.

    `own` has the rows of each leaf's points.
    """
    data, points, point_of = residuals.data, residuals.points, residuals.point_of
    z, off_street = np.zeros(points.z.shape), np.zeros(len(points))
    nearest, leaf_of = np.zeros((2, len(points)), int)
    is_stranger = np.zeros(len(points), bool)
    for leaf, rows in own.items():
        fit, leaf_of[rows] = fits[leaf], leaf
        z[rows], off_street[rows], nearest[rows] = fit.held_out, fit.off_street, fit.nearest
        has_term = np.isin(points.levels[rows, -1], fit.terms.keys)
        is_stranger[rows] = ~has_term | np.isnan(fit.off_street)
    error = _unseen(residuals.z - z[point_of], residuals.leverage)
    off_street = _unseen(residuals.z[:, 0] - off_street[point_of], residuals.street_leverage[:, 0])
    widening = _widening(error[:, 0], off_street)
    fields = data.values - residuals.slope * error
    if len(points) == 1:
        fields *= 0  # nothing is known of any other place, so the error is the value itself
    rows, actual, predicted = np.arange(len(fields)), data.raw, fields[:, 0]
    if data.time:
        sample, predicted = data.time.elsewhere(fields)
        rows, actual = sample.site, sample.value
    if squaring := Squaring.fit(predicted, actual) if data.are_roots else None:
        actual, predicted = np.sqrt(actual), np.sqrt(squaring.of(predicted))
    point = point_of[rows]
    held = HeldOut(
        actual,
        np.maximum(predicted, 0) if data.raw.min() >= 0 else predicted,
        leaf_of[point],
        nearest[point],
        [member[rows] for member in residuals.members],
        float(np.mean(error[:, 0] ** 2)),
        len(rows) / len(points),
        data.codings,
        residuals.tagged,
        np.where(is_stranger[point], widening, 1),
    )
    gaps = GapErrors.measure(residuals.neighbourhoods.index, points.z[:, 0])
    steps = np.array([fit.step_metres for fit in fits])
    return Assessment(calibrate(held, gaps, steps), squaring, widening)


def _unseen(error: Floats, leverage: Floats) -> Floats:
    """The trend was fitted with every site in, so errors seem smaller than they are."""
    return error / (1 - np.minimum(leverage, _MOST_LEVERAGE))


def _widening(alone: Floats, off_street: Floats) -> float:
    """How much larger errors are where a street has no other count."""
    known = ~np.isnan(off_street)
    prior = _WIDENING_PRIOR_ROWS * np.abs(alone).mean() + 1e-30
    ratio = (np.abs(off_street[known]).sum() + prior) / (np.abs(alone[known]).sum() + prior)
    return float(np.clip(ratio, 1, _MOST_WIDENING))
