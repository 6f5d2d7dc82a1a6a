"""Counts as one value for each position, for methods that know nothing of time."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats, Ints
from coordinator.model.area import Area, metres
from coordinator.model.covariates.effects import is_proportional
from coordinator.model.format.encoding import spread_of
from coordinator.model.time.series import local_minutes
from edge.units import WEEK_MINUTES


class Levels:
    """The mean value at each counted position, for a baseline to learn.

    With time, a prediction is a position's level combined with the whole network's week.
    """

    def __init__(self, counts: pd.DataFrame) -> None:
        self._area = Area.around(counts["lat"], counts["lon"])
        self.table = counts.groupby(["lat", "lon"], as_index=False)["value"].mean()
        self.x = self.metres(self.table)
        self.values = self.table["value"].to_numpy(float)
        self.centre, self.spread = float(self.values.mean()), spread_of(self.values)
        self.standardised = (self.values - self.centre) / self.spread
        self.timed = "time" in counts
        if self.timed:
            self._mean = float(counts["value"].mean())
            self._week = counts["value"].groupby(minute_of_week(counts)).mean()
            self._proportional = is_proportional(counts["value"].to_numpy(float))

    def metres(self, table: pd.DataFrame) -> Floats:
        """(rows, 2): a table's positions, in metres from the middle of the counts."""
        return metres(self._area.positions(table["lat"], table["lon"]), self._area.centre)

    def in_time(self, level: Floats, rows: pd.DataFrame) -> Floats:
        """Each row's predicted level at its time of the week; unchanged without time."""
        if not self.timed:
            return level
        week = self._week.reindex(minute_of_week(rows)).fillna(self._mean).to_numpy()
        values: Floats = (
            level * week / self._mean if self._proportional else level + week - self._mean
        )
        return values


def minute_of_week(table: pd.DataFrame) -> Ints:
    """The minutes from Monday at 0:00 to each row's local time."""
    return local_minutes(table["time"]) % WEEK_MINUTES


def distinct_positions(rows: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The distinct positions, and each row's place among them."""
    which = rows.groupby(["lat", "lon"], sort=False).ngroup().to_numpy()
    return rows.iloc[np.unique(which, return_index=True)[1]][["lat", "lon"]], which
