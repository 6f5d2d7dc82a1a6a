"""Which edges or loops add up to one site, and where on its road that is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

import shapely

from coordinator.errors import InputError, some
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.roads.matching import FACING_METRES
from coordinator.tables.sumo.elements import Element
from coordinator.tables.sumo.network import Edge, Net

_ABREAST_METRES = 10


@dataclass(frozen=True)
class Site:
    """A place on a road, whose count is the sum of some edges or loops."""

    name: str
    parts: list[str]  # the edges or loops that it sums
    edges: list[Edge]  # one for each direction that it counts
    metres: float  # along its road
    lanes: int


def edge_sites(names: Sequence[str], net: Net, source: str) -> list[Site]:
    """A site at the middle of each of these edges that carries motor traffic."""
    is_road = net.carries_motors(names, source)
    edges = [net.edges[name] for name, kept in zip(names, is_road, strict=True) if kept]
    _tell_left_out(source, "edges", [name for name in names if name not in net.edges])
    listed = {edge.road.id for edge in edges}
    if unlisted := sorted({edge.road.id for edge in net.edges.values()} - listed):
        log.warning(
            f"{source} never lists {number_of(len(unlisted), 'road')} ({some(unlisted, 3)}), "
            "which will have no "
            "count; if they were empty, run SUMO without excludeEmpty to count them as 0"
        )
    return [
        Site(edge.id, [edge.id], [edge], edge.road.line.length / 2, len(edge.lanes))
        for edge in edges
    ]


def loop_sites(
    names: Sequence[str], definitions: Mapping[str, Element], net: Net, source: str
) -> list[Site]:
    """The sites of these induction loops, where loops abreast are one site.

    Two on one lane see the same vehicles, and are never added up.
    """
    if undefined := [name for name in names if name not in definitions]:
        raise InputError(
            f"{source} does not say where its loops are ({some(undefined, 3)}); "
            "give the additional file that defines them as a further file"
        )
    loops = [definitions[name] for name in names]
    net.carries_motors((loop.text("lane").rpartition("_")[0] for loop in loops), str(loops[0].path))
    lanes = {lane.text("id"): (edge, lane) for edge in net.edges.values() for lane in edge.lanes}
    off_road = [loop.text("id") for loop in loops if loop.text("lane") not in lanes]
    _tell_left_out(source, "loops", off_road)
    on_edge = defaultdict(list)
    for loop in (each for each in loops if each.text("lane") in lanes):
        edge, lane = lanes[loop.text("lane")]
        key = edge.id, loop.attributes.get("vTypes", "")
        on_edge[key].append((_metres(loop, lane, edge.road), loop.text("lane"), loop.text("id")))
    return [
        site for (edge, _), found in on_edge.items() for site in _abreast(found, net.edges[edge])
    ]


def with_directions_added(sites: Iterable[Site]) -> list[Site]:
    """Sites that face each other on a two-way road become one, the nearest first."""
    on_road: dict[str, tuple[list[Site], list[Site]]] = defaultdict(lambda: ([], []))
    for site in sites:
        edge = site.edges[0]
        on_road[edge.road.id][edge is not edge.road].append(site)
    found = []
    for forth, back in on_road.values():
        single = {site.name: site for site in forth + back}
        for a, b in sorted(
            product(forth, back), key=lambda two: abs(two[0].metres - two[1].metres)
        ):
            if abs(a.metres - b.metres) <= FACING_METRES and {a.name, b.name} <= single.keys():
                del single[a.name], single[b.name]
                name = a.name if a.name == a.edges[0].id else f"{a.name}+{b.name}"
                middle = (a.metres + b.metres) / 2
                found.append(
                    Site(name, a.parts + b.parts, a.edges + b.edges, middle, a.lanes + b.lanes)
                )
        found += single.values()
    return found


def _metres(loop: Element, lane: Element, road: Edge) -> float:
    """A negative `pos` counts from the lane's end. A lane may be drawn longer than it is."""
    length, position = lane.number("length", 0.001), loop.number("pos")
    share = min(max((position + length * (position < 0)) / length, 0), 1)
    point = shapely.LineString(lane.points("shape")).interpolate(share, normalized=True)
    return road.line.project(point)


def _abreast(loops: list[tuple[float, str, str]], edge: Edge) -> list[Site]:
    """`loops` has the metres, the lane and the name of each."""
    rows: list[list[tuple[float, str, str]]] = []
    for metres, lane, name in sorted(loops):
        for row in rows:
            if metres - row[0][0] <= _ABREAST_METRES and all(lane != other[1] for other in row):
                break
        else:
            rows.append(row := [])
        row.append((metres, lane, name))
    sites = []
    for row in rows:
        names = sorted(name for _, _, name in row)
        sites.append(Site("+".join(names), names, [edge], fmean(at for at, _, _ in row), len(row)))
    return sites


def _tell_left_out(source: str, what: str, names: list[str]) -> None:
    if names:
        log.warning(
            f"{source}: left out {len(names):,} {what} within junctions or not for motor traffic "
            f"({some(names, 3)})"
        )
