"""A SUMO network as roads. The two edges of a two-way street are one road."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator import geo
from coordinator.arrays import Floats
from coordinator.errors import InputError, some
from coordinator.progress import log
from coordinator.tables.layout import Layout
from coordinator.tables.roads import attributes
from coordinator.tables.roads.attributes import EDGE, LANES, MAXSPEED, ONEWAY, ROAD_CLASS, STREET
from coordinator.tables.sheet import GEOMETRY, Sheet
from coordinator.tables.sumo.elements import Element, read_elements

_MOTOR_VEHICLES = {"passenger", "private", "hov", "taxi", "evehicle", "motorcycle"}
_MOTOR_VEHICLES |= {"bus", "coach", "delivery", "truck", "trailer"}
_SAME_LINE_METRES = 5  # further apart, two edges are the halves of a divided road
_UNKNOWN_CLASS = "road"  # as OpenStreetMap has it
_KMH_PER_METRE_A_SECOND = 3.6


@dataclass
class Edge:
    """One direction of a road between two junctions, as SUMO has it."""

    id: str
    element: Element
    lanes: list[Element] = field(default_factory=list)  # for motor traffic
    line: Any = None  # from junction to junction, in the network's metres
    opposite: "Edge | None" = None

    @property
    def road(self) -> "Edge":
        """The direction that gives the road its name and line: `7` rather than `-7`."""
        return min(self.directions, key=lambda edge: (edge.id.startswith("-"), edge.id))

    @property
    def directions(self) -> list["Edge"]:
        """This edge, and its opposite if the road is two-way."""
        return [self, self.opposite] if self.opposite else [self]


@dataclass(frozen=True)
class Net:
    """A SUMO network's edges by id, and the way from its metres to degrees."""

    path: Path
    edges: dict[str, Edge]  # that carry motor traffic
    other_edges: set[str]  # such as paths and rails
    to_lon_lat: Callable[[Floats], Floats]

    def roads(self) -> Sheet:
        """A sheet with a row for each road: its attributes, and its line in degrees."""
        roads = [edge for edge in self.edges.values() if edge.road is edge]
        frame = describe(roads).assign(
            opposite_edge=[road.opposite.id if road.opposite else "" for road in roads],
            priority=[road.element.attributes.get("priority", "") for road in roads],
        )
        frame[GEOMETRY] = shapely.transform([road.line for road in roads], self.to_lon_lat)
        return Sheet(str(self.path), frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))

    def carries_motors(self, edges: Iterable[str], source: str) -> list[bool]:
        """Whether each of these edges is a road for motor traffic.

        It refuses an edge that the network lacks, which shows that `source` is another run's.
        """
        named = list(edges)
        if unknown := [
            name
            for name in named
            if not (name in self.edges or name in self.other_edges or _is_internal(name))
        ]:
            raise InputError(
                f"{source} has edges that {self.path} lacks ({some(unknown, 3)}); "
                "give the network of that run, and output that is not aggregated"
            )
        return [name in self.edges for name in named]


def read_net(path: Path, layout: Layout) -> Net:
    """Reads a .net.xml file, and pairs the two edges of each two-way street.

    The layout's `origin` places a network that has no projection.
    """
    elements = read_elements(path)
    if (root := next(elements)).tag != "net":
        raise root.error("starts no SUMO network; give the .net.xml file")
    listed: list[Edge] = []
    junctions: dict[str, tuple[float, float]] = {}
    to_lon_lat, is_street = None, False
    for element in elements:
        if element.tag == "location":
            to_lon_lat = _placing(element, layout)
        elif element.tag == "edge":
            is_street = element.attributes.get("function", "normal") == "normal"
            if is_street or not _is_internal(element.text("id")):
                listed.append(Edge(element.text("id"), element))
        elif element.tag == "lane" and is_street and _allows_motors(element):
            listed[-1].lanes.append(element)
        elif element.tag == "junction" and element.attributes.get("type") != "internal":
            junctions[element.text("id")] = element.number("x"), element.number("y")
    if not to_lon_lat:
        raise root.error("has no <location>; build the network again with netconvert")
    if not (edges := {edge.id: edge for edge in listed if edge.lanes}):
        raise InputError(f"{path} has no edge for motor traffic; check the file")
    for edge in edges.values():
        edge.line = _line(edge.element, junctions)
    _pair_directions(edges.values())
    return Net(path, edges, {edge.id for edge in listed if not edge.lanes}, to_lon_lat)


def describe(roads: list[Edge]) -> pd.DataFrame:
    """A row for each road, with its edge, street, class, lanes, km/h and whether one-way.

    Lanes are those of both directions, as in OpenStreetMap.
    """
    lanes = [[lane for edge in road.directions for lane in edge.lanes] for road in roads]
    speeds = np.array([max(lane.number("speed", 0) for lane in each) for each in lanes])
    frame = pd.DataFrame(
        {
            EDGE: [road.id for road in roads],
            STREET: [road.element.attributes.get("name", "").strip() for road in roads],
            ROAD_CLASS: [_road_class(road.element.attributes.get("type", "")) for road in roads],
            LANES: np.array([len(each) for each in lanes], float),
            MAXSPEED: (speeds * _KMH_PER_METRE_A_SECOND).round(),
            ONEWAY: ["no" if road.opposite else "yes" for road in roads],
        }
    )
    return frame if (frame[STREET] != "").any() else frame.drop(columns=STREET)


def _road_class(edge_type: str) -> str:
    """From a type such as highway.primary|railway.tram. A user's own types stay as they are."""
    parts = [part for part in edge_type.split("|") if part.startswith("highway.")]
    classes = ";".join(part.split(".")[1] for part in parts)
    return attributes.road_class(classes) or edge_type or _UNKNOWN_CLASS


def _is_internal(edge: str) -> bool:
    """Whether it lies within a junction."""
    return edge.startswith(":")


def _allows_motors(lane: Element) -> bool:
    if allowed := set(lane.attributes.get("allow", "").split()):
        return "all" in allowed or bool(allowed & _MOTOR_VEHICLES)
    barred = set(lane.attributes.get("disallow", "").split())
    return "all" not in barred and bool(_MOTOR_VEHICLES - barred)


def _line(edge: Element, junctions: dict[str, tuple[float, float]]) -> Any:
    ends = edge.text("from"), edge.text("to")
    if not all(end in junctions for end in ends):
        raise edge.error("ends at a junction that the network lacks; build it again")
    has_shape = edge.attributes.get("shape")
    return shapely.LineString(
        edge.points("shape") if has_shape else [junctions[end] for end in ends]
    )


def _pair_directions(edges: Iterable[Edge]) -> None:
    waiting: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in edges:
        start, end = edge.element.text("from"), edge.element.text("to")
        facing = waiting[end, start]
        apart = [edge.line.hausdorff_distance(other.line) for other in facing]
        if apart and min(apart) <= _SAME_LINE_METRES:
            edge.opposite = facing.pop(apart.index(min(apart)))
            edge.opposite.opposite = edge
        else:
            waiting[start, end].append(edge)


def _placing(location: Element, layout: Layout) -> Callable[[Floats], Floats]:
    path, offset = location.path, np.array(location.points("netOffset", 1)[0])
    try:
        projection = geo.unprojecting(location.text("projParameter"))
    except geo.UnknownSystem:  # SUMO writes ! for none
        if not layout.origin:
            raise InputError(
                f"{path} has no projection; give --origin LAT,LON, the place of its 0,0"
            ) from None
        projection, offset = geo.plane_around(_origin(layout.origin)), np.zeros(2)
    else:
        if layout.origin:
            log.warning(f"{path} has a projection of its own, so --origin is not used")

    def to_lon_lat(xy: Floats) -> Floats:
        x, y = (xy - offset).T
        lon_lat = np.column_stack(projection(x, y))
        if not (np.abs(lon_lat) <= [180, 90]).all():
            raise location.error("puts roads off the Earth; check netOffset and projParameter")
        return lon_lat

    return to_lon_lat


def _origin(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        lat = lon = np.nan
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"--origin is {text[:40]!r}; give LAT,LON in degrees, such as 52.52,13.40")
    return lat, lon
