"""A layer of many lines, points or polygons, and the names along its streets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from leafcast.pages.webmap import packing
from leafcast.pages.webmap.groups import Grouped
from leafcast.pages.webmap.measures import Doubt, Measure
from leafcast.pages.webmap.packing import Packed

_GEOMETRY_BYTES, _STREET_BYTES = 2.6e6, 0.8e6  # for up to so many shapes:
_SHAPES = 60_000
_LINE_TYPES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)
_STRAIGHT_DEGREES = 1.2e-4  # a street that strays no further carries its name in a line


@dataclass(frozen=True)
class Shapes:
    """A layer of lines, points or polygons, which shows while one of its measures is chosen.

    With no measure, it is a grey backdrop.
    """

    name: str
    shapes: Any  # in degrees
    labels: Sequence[str] = ()  # what a search finds; without them, nothing can be picked
    notes: Sequence[str] = ()
    measures: Sequence[Measure | Doubt | Grouped] = ()
    noun: str = ""  # for one that has no label
    legend: str = ""  # of a backdrop, or of dots
    are_dots: bool = False  # always shown, small and dark; their measures are only told
    is_framed: bool = True  # whether the first view holds all of it
    tracks: ArrayLike | None = None  # lines with one number lie side by side, right of their way
    blank: str = "No figure"
    barred: Sequence[int] = ()  # the lines that are closed, and striped whatever the measure
    barred_legend: str = "Closed"

    def packed(self) -> Packed:
        """Returns the compressed geometry, texts and measures, for static/shapes.js."""
        room = max(len(self.shapes) / _SHAPES, 1)
        return {
            "kind": "shapes",
            "name": self.name,
            "geometry": packing.geometry(self.shapes, room * _GEOMETRY_BYTES),
            "labels": packing.texts(self.labels),
            "notes": packing.texts(self.notes),
            "measures": [each.packed() | {"of": self._source(each)} for each in self.measures],
            "noun": self.noun,
            "legend": self.legend,
            "areDots": self.are_dots,
            "isFramed": self.is_framed,
            "tracks": None if self.tracks is None else packing.integers(self.tracks),
            "blank": self.blank,
            "barred": list(self.barred),
            "barredLegend": self.barred_legend,
        }

    def _source(self, measure: Measure | Doubt | Grouped) -> int | None:
        """Where the measure is that this one is worked out from."""
        if isinstance(measure, Measure):
            return None
        return [each is measure.of for each in self.measures].index(True)


@dataclass(frozen=True)
class StreetNames:
    """A layer that writes names along streets.

    Where names compete for room, the streets with the greater `weights` get it.
    """

    lines: Any
    names: Sequence[str]
    weights: ArrayLike = 1.0

    def packed(self) -> Packed:
        """Returns each street's lines, merged and straightened, for static/lettering.js."""
        pieces = pd.DataFrame({"line": self.lines, "name": self.names, "weight": self.weights})
        is_line = np.isin(shapely.get_type_id(self.lines), _LINE_TYPES)
        pieces = pieces[is_line & (pieces["name"] != "")]
        # A two-way street that is listed twice would not merge.
        pieces = pieces[~pd.Index(shapely.to_wkb(shapely.normalize(pieces["line"]))).duplicated()]
        worth = pieces["weight"].fillna(0).abs() * shapely.length(pieces["line"])
        names = worth.groupby(pieces["name"]).sum().sort_values(ascending=False).index
        parts, owner = shapely.get_parts(pieces["line"].to_numpy(), return_index=True)
        street = names.get_indexer(pieces["name"])[owner]
        order = np.argsort(street, kind="stable")
        whole = shapely.multilinestrings(parts[order], indices=street[order]) if len(parts) else []
        runs = shapely.simplify(
            shapely.line_merge(whole), _STRAIGHT_DEGREES, preserve_topology=False
        )
        return {
            "kind": "streets",
            "name": "streets",
            "geometry": packing.geometry(runs, max(len(self.lines) / _SHAPES, 1) * _STREET_BYTES),
            "names": packing.texts(names),
        }
