"""Turns the riders of an hour, in a table by the hour, into journeys at times within it."""

from dataclasses import replace

import numpy as np

from coordinator.arrays import Floats, Ints, spread_out
from coordinator.transit.journeys import Journeys

# Riders, and the journeys an hour that stand for that many or more.
_RIDERS, _POINTS = (0, 20, 100), np.array([4, 12, 60])
_STEEPEST = 1.5  # the rise within a span, as a share of its mean
_GOLDEN = 0.6180339887


def spread(rows: Journeys, span: float) -> tuple[Ints, Journeys, Floats]:
    """Spread each row's riders over `span` minutes from its entry.

    Returns each new journey's row, the journeys, and their weights within their row.
    """
    points = _POINTS[np.digitize(rows.count, _RIDERS) - 1] * int(np.ceil(span / 60))
    place, row = spread_out(np.zeros(len(rows), int), points)
    start = rows.day * 1440 + rows.entry
    phase = (rows.pair * _GOLDEN + start / span * _GOLDEN**2) % 1  # so that no minute is favoured
    part = (place + phase[row]) / points[row]
    journeys = replace(rows[row], entry=rows.entry[row] + span * part)
    return row, journeys, 1 + _slopes(start, rows.count, span)[row] * (part - 0.5)


def _slopes(start: Floats, count: Floats, span: float) -> Floats:
    """Within a span, demand rises or falls as that of all pairs does from one span to the next."""
    starts, which = np.unique(start, return_inverse=True)
    demand = np.bincount(which, count) + 1e-9
    before, after = (
        np.where(np.roll(starts, step) == starts - step * span, np.roll(demand, step), np.nan)
        for step in (1, -1)
    )
    one_sided = np.nan_to_num(np.fmax(after - demand, demand - before))
    rise = np.where(np.isnan(before + after), one_sided, (after - before) / 2)
    return np.clip(rise / demand, -_STEEPEST, _STEEPEST)[which]
