"""What the covariates leave unexplained, as the points that the leaves' GPs learn."""

import numpy as np

from coordinator.arrays import Ints
from coordinator.model.covariates.codings import all_memberships
from coordinator.model.covariates.fitting import fit_effects
from coordinator.model.covariates.levels import tags
from coordinator.model.covariates.trend import Trend
from coordinator.model.leaf.neighbourhoods import Neighbourhoods
from coordinator.model.observations.grouping import twin_groups
from coordinator.model.observations.points import Points
from coordinator.model.observations.rows import Observations


class Residuals:
    """Fits the covariates' effects, and holds what they leave, z, as `points`.

    For each row and field, value = intercept + slope * z. `point_of` gives each row's point.
    """

    def __init__(self, data: Observations, positions: Ints, levels: Ints, origin: Ints) -> None:
        self.data, self.positions, self.levels = data, positions, levels
        self.members = all_memberships(data.codings, levels)
        self.tagged = self._most_telling_classes()
        trend = Trend(data.codings, levels, self.tagged)
        fitted = [fit_effects(each, trend, data.are_roots) for each in data.values.T]
        self.effects = [effects for effects, _ in fitted]
        self.leverage, self.street_leverage = np.dstack([leverage for _, leverage in fitted])
        lines = np.array([each.line(levels) for each in self.effects])
        self.slope = lines[:, 1].T
        self.z = (data.values - lines[:, 0].T) / self.slope
        self.point_of = twin_groups(positions, levels, origin)
        ones = np.ones(len(levels))
        rows = Points(positions, levels, tags(levels, self.tagged), self.z, ones, ones)
        self.points = rows.merged(self.point_of, one_place=True)
        self.neighbourhoods = Neighbourhoods(self.points, origin)

    def _most_telling_classes(self) -> int:
        """The categorical covariate that explains most, or -1."""
        values = self.data.values[:, 0] - self.data.values[:, 0].mean()
        explained = {
            i: float(((member.T @ values) ** 2 / (member.sum(0) + 5)).sum())
            for i, member in enumerate(self.members)
            if len(self.data.codings[i].classes) > 1
        }
        return max(explained, key=explained.__getitem__, default=-1)
