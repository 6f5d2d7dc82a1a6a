"""What an error costs at each place."""

import numpy as np

from coordinator.arrays import Floats, Ints
from coordinator.model import inference
from coordinator.model.format.encoding import STANDARD_BITS
from coordinator.model.model import Model
from edge import Expert
from edge.expert.field import GAIN_BITS, Field
from edge.expert.square import FACTOR_BITS

_QUIETEST = 0.05  # of the mean; a relative error on less would outweigh all
# At 1 a road would matter by its vehicle-kilometres. A little more cuts the error in vehicles too.
_TRAFFIC_POWER = 1.25


def stakes(model: Model, positions: Ints, levels: Ints, relative: bool) -> tuple[Floats, Floats]:
    """How much each place matters, and the error there for one unit of the GP's z.

    For counts the error is a share of the count, and a place matters by its traffic, or with
    `relative` as much as any other. Other quantities keep their unit.
    """
    mean, size = np.ones((2, len(positions)))
    for leaf, rows in model.tree.members(positions).items():
        mean[rows], size[rows] = _line(Expert(model.experts[leaf]), positions[rows], levels[rows])
    if not (model.quantity.is_count and mean.mean() > 0):
        return np.ones(len(mean)), np.full(len(mean), size.mean()) if relative else size
    mean = np.maximum(mean, _QUIETEST * mean.mean())
    return np.ones(len(mean)) if relative else mean**_TRAFFIC_POWER, size / mean


def _line(expert: Expert, positions: Ints, levels: Ints) -> tuple[Floats, Floats]:
    field, cell = expert.fields[0], expert.cell
    assert isinstance(field, Field)
    units, _ = inference.first_field(expert, positions - [cell.lat_e6, cell.lon_e6], levels)
    slope = np.full(len(levels), field.gain * 2.0 ** (STANDARD_BITS - GAIN_BITS))
    for i, gains in enumerate(field.gains):
        slope *= inference.look_up(gains, levels[:, i]) / 2**GAIN_BITS
    if expert.square:
        slope *= 2 * np.sqrt(units * expert.square.factor / 2**FACTOR_BITS)
    return units * expert.unit, slope * expert.unit
