"""The parts of the 90% interval that its overall coverage would hide."""

import numpy as np
import pytest

from coordinator.model.interval.calibration import GapErrors, HeldOut, calibrate, fit_bounds
from coordinator.model.interval.hiding import Hidden


def test_each_side_misses_one_in_twenty_though_the_errors_are_skewed():
    seen, new = np.random.default_rng(0).exponential(size=(2, 20_000)) - 1
    bounds = fit_bounds(seen, np.zeros(len(seen)), np.ones(len(seen)))
    missed = [np.mean(new < -bounds.below), np.mean(new > bounds.above)]
    assert missed == pytest.approx([0.05, 0.05], abs=0.01)


def test_more_rows_of_the_same_few_sites_do_not_narrow_the_interval():
    def above(sites, rows_each):
        error = np.tile([-1.0, 1.0], sites // 2).repeat(rows_each)
        zeros = np.zeros(len(error), int)
        held = HeldOut(error, 0 * error, zeros, zeros + 10, [], 1, rows_each)
        found = calibrate(held, GapErrors(np.ones(1), np.ones(1)), np.ones(1))
        return found.bounds.above

    assert above(6, 100) == pytest.approx(above(6, 1))
    assert above(6, 100) > 1.3 * above(600, 1)


def test_a_counter_is_hidden_along_with_its_twin_across_the_road():
    metres = np.array([0, 5, *range(400, 3200, 400)], float)
    values = np.random.default_rng(0).normal(size=len(metres))
    distance = np.abs(metres[:, None] - metres)
    kernel = np.exp(-distance / 500) + 0.1 * np.eye(len(metres))

    def error(site, *hidden):
        rest = np.delete(np.arange(len(metres)), [site, *hidden])
        weights = np.linalg.solve(kernel[np.ix_(rest, rest)], values[rest])
        return values[site] - kernel[site, rest] @ weights

    inverse = np.linalg.inv(kernel)
    hidden = Hidden(distance, distance.argsort(1), np.zeros(len(metres), int))
    found = hidden.errors(inverse, inverse @ values)[0]
    assert found[:3] == pytest.approx([error(0, 1), error(1, 0), error(2)])
