"""Lines in the colours of their groups, such as a metro's routes, and as wide as a measure."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike

from leafcast.pages.webmap import packing
from leafcast.pages.webmap.measures import Measure
from leafcast.pages.webmap.packing import Packed

COLOUR = re.compile("#[0-9a-f]{6}")


@dataclass(frozen=True)
class Group:
    """Lines that share a colour and an entry in the legend, such as one route."""

    label: str
    colour: str
    is_thin: bool = False  # whatever its figure

    def __post_init__(self) -> None:
        if not COLOUR.fullmatch(self.colour):
            raise ValueError("a group's colour is not #rrggbb")


@dataclass(frozen=True)
class Grouped:
    """A way to draw a layer: each line in its group's colour, and as wide as its figure.

    Widths keep one scale at all the slider's times, so that those can be compared.
    """

    title: str
    of: Measure  # of the same layer, and never below zero
    groups: Sequence[Group]
    members: ArrayLike  # each line's place in `groups`

    def packed(self) -> Packed:
        """Returns the groups, their members and the scale of widths, for static/groups.js."""
        figures = self.of.figures if self.of.in_time is None else self.of.in_time
        is_thin = np.array([each.is_thin for each in self.groups])[np.asarray(self.members, int)]
        wide = figures.reshape(len(figures), -1, *figures.shape[2:])[~is_thin, 0]
        top = float(np.nanmax(wide, initial=0)) or 1.0
        power = 10 ** np.floor(np.log10(top))
        round_top = power * (top // power)
        return {
            "title": self.title,
            "unit": self.of.unit,
            "decimals": self.of.decimals,
            "groups": [asdict(each) for each in self.groups],
            "members": packing.integers(self.members),
            "top": top,
            "samples": [round_top / 5, round_top / 2, round_top],
        }
