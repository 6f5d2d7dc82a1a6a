"""Whether a battery is low or falling, from the voltages in a board's statuses."""

from collections.abc import Collection, Sequence

import numpy as np

from coordinator.fleet.health.problems import Kind, Problem
from coordinator.fleet.store.vitals import Sample
from coordinator.plurals import number_of
from edge.units import DAY_SECONDS

WINDOW_SECONDS = 14 * DAY_SECONDS
_LOW, _RECOVERED = 1.06, 1.09  # times the empty voltage: 3.5 and 3.6 V for Li-ion
_NEW_CELL = 1.06  # a rise by so much, and the voltages before say nothing of it
_FEWEST_DAYS = 4
_LONGEST_DAYS = 3650


def judge(
    samples: Sequence[Sample], empty_volts: float, warning_days: float, before: Collection[str]
) -> tuple[int | None, Problem | None]:
    """Returns the days that a battery has left, if it is falling, and its problem, if any.

    `samples` are in millivolts. A kind of problem that stood `before` ends only with a clear
    recovery, so that a noisy converter cannot make it flap.
    """
    if not samples:
        return None, None
    days, volts = _daily(samples)
    latest, left = float(np.median(volts[-3:])), _days_left(days, volts, empty_volts)
    lasts = "" if left is None else f"; about {number_of(left, 'day is', 'days are')} left"
    if latest < empty_volts * (_RECOVERED if Kind.BATTERY_LOW in before else _LOW):
        return left, Problem(
            Kind.BATTERY_LOW,
            f"the battery is at {volts[-1]:.2f} V, and empty at {empty_volts:g} V{lasts}",
            "replace or charge it; for another kind of cell, set health.empty_volts",
        )
    if left is not None and left <= warning_days * (1 + (Kind.BATTERY_FALLING in before)):
        return left, Problem(
            Kind.BATTERY_FALLING,
            f"the battery is at {volts[-1]:.2f} V and falling{lasts}",
            "plan to replace it; if that is early, check the node's signal and its panel",
        )
    return left, None


def _daily(samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """Each day's median, which a panel's noon does not sway, since the cell was last changed."""
    utc, millivolts = np.array(samples).T
    day = -(
        (utc[-1] - utc + DAY_SECONDS // 48) // DAY_SECONDS
    )  # checks come a little early or late
    days, starts = np.unique(day, return_index=True)
    volts = np.array([np.median(each) for each in np.split(millivolts / 1000, starts[1:])])
    start = np.flatnonzero(np.r_[True, volts[1:] > _NEW_CELL * volts[:-1]])[-1]
    return days[start:], volts[start:]


def _days_left(days: np.ndarray, volts: np.ndarray, empty_volts: float) -> int | None:
    """By the Theil-Sen line, and only if three pairs of days in four show a fall."""
    if len(days) < _FEWEST_DAYS:
        return None
    earlier, later = np.triu_indices(len(days), 1)
    slopes = (volts[later] - volts[earlier]) / (days[later] - days[earlier])
    if np.mean(slopes < 0) < 0.75:
        return None
    slope = np.median(slopes)
    left = (np.median(volts - slope * days) - empty_volts) / -slope
    return max(round(left), 0) if left < _LONGEST_DAYS else None
