"""How a model's errors at different places hang together, given the sites that it has."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.model.area import metres
from coordinator.model.covariates.codings import all_memberships, side_by_side
from coordinator.model.covariates.levels import tags
from coordinator.model.kernels.pairs import Pairs, Spots, street_bearing
from coordinator.model.kernels.prior import Prior, invert
from coordinator.model.model import Model
from edge import Expert
from edge.expert.field import Field

# In units of z. Training takes each class's mean as known; with few sensors it is not.
_EFFECT_SPREAD, _DETAIL_SPREAD = 1.0, 0.3
_BLOCK = 256


@dataclass(frozen=True)
class Features:
    """What the covariance of errors needs to know of some places."""

    spots: Spots
    effects: sparse.csr_array  # (n, any): how each depends on unknowns of variance 1

    @classmethod
    def of(cls, model: Model, positions: Ints, levels: Ints) -> "Features":
        """Describes places for a default model, from their positions and levels."""
        field = Expert(model.experts[0]).fields[0]  # every expert tags the same covariate
        assert isinstance(field, Field)
        spots = Spots(
            metres(positions, model.tree.area.centre), tags(levels, field.tagged), levels[:, -1]
        )
        effects = [
            member * (_DETAIL_SPREAD if coding.is_optional else _EFFECT_SPREAD)
            for coding, member in zip(
                model.codings, all_memberships(model.codings, levels), strict=True
            )
        ]
        return cls(spots, side_by_side(effects, len(levels)))

    def __len__(self) -> int:
        return len(self.spots.x)

    def __getitem__(self, rows: Ints) -> "Features":
        return Features(self.spots[rows], self.effects[rows])


def covariance(options: Features, sensors: Features, rows: Ints, prior: Prior) -> Floats:
    """(options, options): the covariance of the errors that the sensors leave.

    It is in z, the GP's standardised value, and without the options' own noise. `rows` is the
    number of counts behind each sensor.
    """
    bearing = street_bearing(sensors.spots.x)

    def between(a: Features, b: Features) -> Floats:
        effects = b.effects.toarray().T
        blocks = (a[each] for each in np.array_split(np.arange(len(a)), len(a) // _BLOCK + 1))
        return np.concatenate(
            [
                prior.covariance(Pairs(block.spots, b.spots, bearing)) + block.effects @ effects
                for block in blocks
            ]
        )

    inverse, _ = invert(between(sensors, sensors), prior.noise(rows * 1.0))
    across = between(options, sensors)
    found = between(options, options)
    found -= across @ inverse @ across.T
    return found


def prior_of(model: Model, purpose: str) -> Prior:
    """The model's prior. The published tree has none, and is refused for this `purpose`."""
    if model.prior is None:
        raise InputError(f"{purpose} needs a default model; train without --paper")
    return model.prior
