"""What a layer's places can be coloured by."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from coordinator.arrays import Floats
from leafcast.pages.webmap import packing
from leafcast.pages.webmap.packing import Packed
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.series import Series

PERCENT = "%"
_SMALLEST = 0.5  # of a count that is divided by


@dataclass(frozen=True)
class Measure:
    """A figure for each place of a layer, with the scale that colours it.

    `title` is on the map's switch. A unit that starts with % is written close to its figure.
    """

    title: str
    unit: str
    figures: Floats  # (places,), or (places, 3) with the 90% interval; at the slider's start
    scale: Scale
    decimals: int = 0
    in_time: Floats | None = None  # (places, 1 or 3, times)
    most_bytes: float = 8e6  # of `in_time`
    is_signed: bool = False  # a figure above zero gets a +
    is_offered: bool = True  # on the switch; else only a place's card tells it
    empty: str = ""  # if given, a zero up to zero has no interval, and the legend calls it this

    @cached_property
    def series(self) -> Series | None:
        """The figures at all the slider's times, compressed; None if there is no slider."""
        if self.in_time is None:
            return None
        with threadpool_limits(1):  # threads cost more than they save on its small blocks
            return Series.of(self.in_time, self.decimals, self.most_bytes)

    def packed(self) -> Packed:
        """Returns the rounded figures with their scale and words, for static/measures.js."""
        columns = np.reshape(self.figures, (len(self.figures), -1)).T
        return {
            "title": self.title,
            "unit": self.unit,
            "decimals": self.decimals,
            "isSigned": self.is_signed,
            "isOffered": self.is_offered,
            "empty": self.empty,
            "scale": vars(self.scale),
            "figures": [packing.floats(each.round(self.decimals)) for each in columns],
            "series": self.series and self.series.packed,
        }


@dataclass(frozen=True)
class Doubt:
    """Half the width of a measure's interval, which the browser works out from that measure."""

    of: Measure  # of the same layer
    is_relative: bool

    def packed(self) -> Packed:
        """Returns only the scale and the words, as the browser has the intervals already."""
        mean, lower, upper = self.of.figures.T
        reach = (upper - lower) / 2
        if self.is_relative:
            reach = 100 * reach / np.maximum(mean, _SMALLEST)
        decimals = 0 if self.is_relative else self.of.decimals
        return {
            "title": "Uncertainty",
            "unit": f"{PERCENT} of the estimate" if self.is_relative else self.of.unit,
            "decimals": decimals,
            "scale": vars(Scale.of(reach, "doubt", decimals)),
            "doubt": {"floor": _SMALLEST if self.is_relative else None},
        }


def decimals_for(values: ArrayLike, is_count: bool = False) -> int:
    """Returns the number of decimals, from 0 to 8, that it takes to tell these values apart."""
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    if not len(known):
        return 0
    spread = np.abs(known).mean() if is_count else known.std() or np.abs(known).mean()
    return int(np.clip(np.ceil(np.log10((10 if is_count else 20) / (spread or 20))), 0, 8))
