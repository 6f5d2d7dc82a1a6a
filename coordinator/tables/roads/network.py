"""A road network: its lines, and what the map says of each."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator import geo
from coordinator.advice import with_options
from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_missing
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.columns.shapes import lengths_km
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout
from coordinator.tables.roads import attributes
from coordinator.tables.roads.attributes import ROAD_CLASS, STREET
from coordinator.tables.roads.provenance import has_osm_columns, is_osm_file
from coordinator.tables.sheet import GEOMETRY, Sheet
from coordinator.tables.sumo.elements import is_xml

_TANGENT_METRES = 10
# OpenStreetMap's ways that carry no motor traffic.
_NO_ROADS = {"footway", "path", "cycleway", "steps", "pedestrian", "bridleway", "corridor"}
_NO_ROADS |= {"platform", "elevator", "proposed", "construction", "abandoned", "razed"}
_COLUMNS = {
    attributes.LANES: names.LANES,
    attributes.MAXSPEED: names.MAXSPEED,
    attributes.ONEWAY: names.ONEWAY,
    STREET: (*names.STREET, "name", "fullname"),
}


@dataclass(frozen=True)
class Roads:
    """The lines of a file of roads, with each one's class, name and other attributes."""

    sheet: Sheet  # its geometry is in degrees
    attributes: pd.DataFrame  # those that the file has, under Leafcast's names; by position
    is_osm: bool = False

    @property
    def shapes(self) -> Any:
        """Each road's shapely line, in degrees of longitude and latitude."""
        return self.sheet.frame[GEOMETRY].to_numpy()

    def need_classes(self) -> None:
        """Refuses roads whose file has no column of road classes."""
        if ROAD_CLASS not in self.attributes:
            raise InputError(
                f"{self.sheet.source} has no road class among {some(self.sheet.columns, 8)}; "
                "name its column with --road-class"
            )

    def text(self, name: str) -> "np.ndarray":
        """One attribute of each road, with empty text where it is missing."""
        return self.attributes.reindex(columns=[name], fill_value="")[name].to_numpy(
            object, na_value=""
        )

    @cached_property
    def described(self) -> Sheet:
        """The sheet to select and group roads by, with their attributes and tidied classes."""
        frame = self.sheet.frame
        read = self.attributes.set_axis(frame.index)
        own = {
            name: attributes.read(ROAD_CLASS, self.sheet.text(name))
            for name in frame
            if names.plain(name) in names.ROAD_CLASS
        }
        return self.sheet.with_frame(
            frame.assign(**read.drop(columns=frame.columns, errors="ignore")).assign(**own)
        )

    def near(self, lat: Floats, lon: Floats, reach_metres: float) -> pd.DataFrame:
        """A row for each `place` and each `road` within reach of it, both by their number.

        It has the `metres` between them, and the `lat`, `lon` and `bearing` of the road's nearest
        point. The bearing is in degrees from north.
        """
        points = shapely.points(np.nan_to_num(self.metres(np.column_stack([lon, lat]))))
        place, road = shapely.STRtree(self.lines).query(points, "dwithin", reach_metres)
        lines, points = self.lines[road], points[place]
        along = shapely.line_locate_point(lines, points)
        before, after = (
            shapely.get_coordinates(shapely.line_interpolate_point(lines, np.maximum(at, 0)))
            for at in (along - _TANGENT_METRES, along + _TANGENT_METRES)
        )
        east, north = shapely.get_coordinates(shapely.line_interpolate_point(lines, along)).T
        foot = geo.from_metres(north, east, self._origin)
        found = {"place": place, "road": road, "metres": shapely.distance(points, lines)}
        bearing = np.degrees(np.arctan2(*(after - before).T))
        return pd.DataFrame(found).assign(bearing=bearing, lat=foot[0], lon=foot[1])

    @cached_property
    def lines(self) -> Any:
        """Each road's line in metres east and north, near enough for distances in a city."""
        return shapely.transform(self.shapes, self.metres)

    @cached_property
    def originals(self) -> "np.ndarray":
        """For each road, the first with the same line: osmnx lists a two-way street twice."""
        lines = shapely.to_wkb(shapely.normalize(shapely.force_2d(self.shapes)))
        codes = pd.factorize(lines)[0]
        return np.unique(codes, return_index=True)[1][codes]

    def metres(self, lon_lat: Floats) -> Floats:
        """(n, 2) of longitude and latitude as metres east and north, on the roads' own plane."""
        north, east = geo.to_metres(lon_lat[:, 1], lon_lat[:, 0], self._origin)
        return np.column_stack([east, north])

    @cached_property
    def _origin(self) -> geo.Place:
        _, south, _, north = shapely.total_bounds(self.shapes)
        return (south + north) / 2, shapely.get_coordinates(self.shapes[0])[0, 0]


@dataclass(frozen=True)
class Network:
    """Roads as queries. All of them take part in matching, whichever are asked for."""

    roads: Roads
    table: pd.DataFrame  # each road, as a model takes it
    asked: Ints

    @classmethod
    def of(cls, table: pd.DataFrame, geometry: "pd.Series | None") -> "Network | None":
        """The network of a table that was read already; None unless all its rows are lines."""
        if geometry is None or not shapely.is_geometry(shapes := geometry.to_numpy(object)).all():
            return None
        known = table[[name for name in attributes.READERS if name in table]]
        roads = Roads(Sheet("the roads", pd.DataFrame({GEOMETRY: shapes})), known)
        return (
            cls(roads, table, np.arange(len(table)))
            if _is_line(shapes, len(shapes)).all()
            else None
        )

    @property
    def is_repeat(self) -> Bools:
        """For each road asked for, whether one before it has the same line."""
        return pd.Series(self.roads.originals[self.asked]).duplicated().to_numpy()

    @cached_property
    def km(self) -> Floats:
        """The length in kilometres of each road that is asked for."""
        return lengths_km(self.roads.shapes[self.asked])


def read_roads(path: Path, layout: Layout) -> Roads:
    """Reads a file of roads, and leaves out footways and rows that are no line.

    The layout's options for the counts' file do not apply, but for the encoding and the coordinate
    system, which a Shapefile may lack.
    """
    encoding = layout.encoding if path.suffix.lower() == ".shp" else None
    with with_options(
        "origin", *["encoding"] * (path.suffix.lower() == ".shp"), sheet="roads-layer"
    ):
        own = Layout(encoding=encoding, sheet=layout.roads_layer, origin=layout.origin)
        sheet = Opener(own, names.KNOWN + names.ROAD_CLASS).sheet(path)
    column = (
        sheet.need(layout.road_class, "--road-class")
        if layout.road_class
        else sheet.find(names.ROAD_CLASS)
    )
    if column and names.plain(column) in ("highway", "fclass"):
        kinds = attributes.read(ROAD_CLASS, sheet.text(column))
        if not (unused := (kinds.isin(_NO_ROADS) | (kinds == "")).to_numpy(bool)).all():
            sheet = sheet.without(unused, "no road for motor traffic")
    if not len(sheet):
        raise InputError(f"{path} has no roads; check the file")
    has_no_system = not sheet.crs and path.suffix.lower() in (".shp", ".zip")
    crs = layout.roads_crs or (layout.crs if has_no_system else None)
    if crs and is_xml(path):
        log.warning(f"{path} is placed by its projection or --origin, so --roads-crs is not used")
        crs = None
    with with_options(crs="roads-crs"):
        shapes = read_positions(sheet, Layout(crs=crs)).shapes
    is_line = _is_line(shapes, len(sheet))
    if not is_line.any():
        raise InputError(f"{path} has no lines; --roads takes a file of roads")
    sheet = replace(sheet, frame=sheet.frame.assign(**{GEOMETRY: shapes}), crs=None)
    sheet = sheet.without(~is_line, "no line")
    texts = {ROAD_CLASS: sheet.text(column) if column else None}
    texts |= {name: _attribute(sheet, name) for name in _COLUMNS}
    found = {name: attributes.read(name, text) for name, text in texts.items() if text is not None}
    is_osm = has_osm_columns(sheet.columns) or is_osm_file(path)
    return Roads(sheet, pd.DataFrame(found, sheet.frame.index).reset_index(drop=True), is_osm)


def _attribute(sheet: Sheet, name: str) -> "pd.Series | None":
    if column := sheet.find(_COLUMNS[name]):
        text = sheet.text(column)
        return text.where(~is_missing(text, Layout()), "")
    if column := sheet.find(["other_tags"]):  # where GDAL leaves the rest of OpenStreetMap's tags
        return sheet.text(column).str.extract(f'"{name}"=>"([^"]*)"')[0]
    return None


def _is_line(shapes: Any, count: int) -> Bools:
    if shapes is None:
        return np.zeros(count, bool)
    lines: Bools = np.isin(shapely.get_type_id(shapes), (1, 5)) & ~shapely.is_empty(shapes)
    return lines
