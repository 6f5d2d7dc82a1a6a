"""What maps show around their figures: roads, counted sites and cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator.model.area import degrees
from coordinator.model.model import Model
from coordinator.progress import quietly
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries
from coordinator.tables.roads.attributes import ROAD_CLASS, STREET
from coordinator.tables.roads.network import Roads, read_roads
from coordinator.tables.roads.provenance import has_osm_columns
from leafcast.pages import wording
from leafcast.pages.webmap.measures import Measure, decimals_for
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes, StreetNames

_SITES_BYTES, _MOST_SITES_WITH_WEEKS = 0.7e6, 20_000


@dataclass(frozen=True)
class Streets:
    """The roads that a command was given, to draw behind a map's figures."""

    lines: Any
    names: list[str]
    kinds: list[str]
    is_osm: bool

    @classmethod
    def read(cls, layout: Layout) -> "Streets | None":
        """Returns the roads of the layout's road file, or None if it names none."""
        if not layout.roads:
            return None
        with quietly():
            return cls._of(read_roads(layout.roads, layout))

    @classmethod
    def around(cls, queries: Queries) -> "Streets | None":
        """Returns the roads that came with the queries, or else the queries that are lines."""
        if queries.roads:
            return cls._of(queries.roads)
        if not (is_line := shapely.get_dimensions(queries.geometry()) == 1).any():
            return None
        titles = wording.place_names(queries.original)[is_line].tolist()
        is_osm = has_osm_columns(queries.original.columns)
        return cls(queries.shapes[is_line], titles, [""] * len(titles), is_osm)

    @classmethod
    def _of(cls, roads: Roads) -> "Streets":
        titles, kinds = (list(roads.text(name)) for name in (STREET, ROAD_CLASS))
        return cls(roads.shapes, titles, kinds, roads.is_osm)

    def backdrop(self) -> list[Shapes | StreetNames]:
        """Returns two layers: the roads in grey, and the names along them."""
        roads = Shapes("roads", self.lines, self.names, self.kinds, noun="Road", is_framed=False)
        return [roads, StreetNames(self.lines, self.names)]


def decimals_of(model: Model) -> int:
    """Returns how many decimals a page shows of this model's figures.

    Sites that are much alike call for no finer figures than were measured.
    """
    quantity = model.quantity
    wanted = decimals_for(model.sites.values, quantity.is_count)
    return wanted if quantity.is_count else min(wanted, max(quantity.decimals, 1))


def counted_sites(
    model: Model, unit: str, times: pd.DatetimeIndex | None = None, start: int = 0
) -> Shapes:
    """Returns a layer of dots for the sites that the model was trained on.

    With `times`, each has its own week as the model holds it, and the slider begins at the index
    `start`. Without, each has its count.
    """
    sites, in_time = model.sites, None
    lat, lon = degrees(sites.positions)
    figures = np.where(np.isnan(sites.latest), sites.values, sites.latest)
    notes = [f"Its count of {year}" if year else "Its count" for year in sites.years.tolist()]
    # A count that training took for a spike is not kept.
    is_level = np.isnan(sites.latest) | bool(model.timing)
    notes = np.where(is_level, "Its usual level in the model", notes).tolist()
    if times is not None and len(lat) <= _MOST_SITES_WITH_WEEKS:
        asked = pd.Series(np.tile(times, len(lat)))
        found = model.at_sites(np.arange(len(lat)).repeat(len(times)), asked)
        in_time = found.reshape(len(lat), len(times), 3).transpose(0, 2, 1)
        figures, notes = in_time[..., start], ["Expected from its own counts"] * len(lat)
    decimals = decimals_of(model)
    return Shapes(
        "sites",
        shapely.points(lon, lat),
        [""] * len(lat),
        notes,
        [Measure("Count", unit, figures, Scale.of(figures), decimals, in_time, _SITES_BYTES)],
        noun="Counted site",
        legend="Counted sites",
        are_dots=True,
        is_framed=False,
        blank="Too few counts for a week of its own",
    )


def cell_outlines(model: Model) -> Shapes:
    """Returns a backdrop with the outline of each expert's cell."""
    return Shapes("outlines", model.cells(), legend="Cells, one for each expert", is_framed=False)


def points_of(table: pd.DataFrame) -> Any:
    """Returns a shapely point for each row's `lon` and `lat`."""
    return shapely.points(table[["lon", "lat"]].to_numpy(float))
