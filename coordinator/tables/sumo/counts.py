"""The files of a SUMO run, in any order, as one sheet of counts."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError, some
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.counts.intervals import shortest_sum
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.sumo.elements import Element, is_xml, read_elements
from coordinator.tables.sumo.network import Net, describe, read_net
from coordinator.tables.sumo.outputs import read_edge_output, read_loop_output
from coordinator.tables.sumo.sites import Site, edge_sites, loop_sites, with_directions_added

DEFAULT_START = "2024-01-29"  # a Monday, in a week with few holidays anywhere
_NET, _EDGES, _LOOPS, _ADDITIONAL = "net", "meandata", "detector", "additional"
_SAME_ROOTS = {"data": _EDGES, "add": _ADDITIONAL, "additionals": _ADDITIONAL}
_SAME_ROOTS |= {"detectors": _ADDITIONAL}


def read_run(paths: Sequence[Path], layout: Layout) -> Sheet:
    """Reads a network and its edge or loop output, as a row for each site and interval.

    The two directions of a road are added up, unless the layout has `mean`.
    """
    files = _by_kind(paths)
    if bool(files[_EDGES]) == bool(files[_LOOPS]):
        raise InputError(
            f"{some(paths, 3)}: give SUMO's edge output or its loop output, one of the two"
        )
    source = some(files[_EDGES] + files[_LOOPS], 2)
    nets = files[_NET] or ([layout.roads] if layout.roads and is_xml(layout.roads) else [])
    if len(nets) != 1:
        raise InputError(f"{source} needs its network; give one .net.xml file with it")
    net = read_net(nets[0], layout)
    if files[_EDGES]:
        vehicles = read_edge_output(files[_EDGES], net.edges, layout.sheet)
        sites = edge_sites(list(vehicles), net, source)
    else:
        vehicles = read_loop_output(files[_LOOPS])
        sites = loop_sites(list(vehicles), _loop_definitions(files[_ADDITIONAL]), net, source)
    if not sites:
        raise InputError(f"{source} counts no road for motor traffic; check the file")
    sites = sites if layout.mean else with_directions_added(sites)
    _tell_coverage(sites, source)
    vehicles = _whole_intervals(vehicles, bool(layout.per), source)
    cells, column = vehicles.to_numpy(), {name: i for i, name in enumerate(vehicles)}
    sums = [cells[:, [column[part] for part in site.parts]].sum(1) for site in sites]
    frame = _places(sites, net).iloc[np.arange(len(sites)).repeat(len(vehicles))]
    frame["value"] = np.concatenate(sums)
    if len(vehicles) > 1:
        frame["time"] = np.tile(_times(vehicles, layout, source), len(sites))
    return Sheet(source, frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _by_kind(paths: Sequence[Path]) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in dict.fromkeys(paths):
        root = next(read_elements(path))
        kind = _SAME_ROOTS.get(root.tag, root.tag)
        if kind not in (_NET, _EDGES, _LOOPS, _ADDITIONAL):
            raise root.error(
                "starts no SUMO network, edge output, loop output or additional file; leave it out"
            )
        files[kind].append(path)
    return files


def _loop_definitions(paths: Sequence[Path]) -> dict[str, Element]:
    loops: dict[str, Element] = {}
    for element in (each for path in paths for each in read_elements(path)):
        is_loop = element.tag in ("inductionLoop", "e1Detector")
        if is_loop and loops.setdefault(element.text("id"), element) is not element:
            raise element.error("has the id of an earlier loop; give the files of one run")
    return loops


def _whole_intervals(vehicles: pd.DataFrame, is_summed: bool, source: str) -> pd.DataFrame:
    """A run that stops within a period ends on a short interval, which would read as a lull."""
    begin, end = np.array(list(vehicles.index)).T
    seconds = (end - begin).round(3)
    is_short = (end == end.max()) & (seconds < seconds.max())
    if len(lengths := np.unique(seconds[~is_short])) > 1:
        raise InputError(
            f"{source} has intervals of {some(f'{each:g}' for each in lengths)} seconds; "
            "give output of one period"
        )
    if is_short.any():
        log.warning(
            f"{source}: left out the last interval, of {seconds[is_short][0]:g} seconds "
            f"where the others have {lengths[0]:g}"
        )
    if (~is_short).sum() == 1:
        log.warning(f"{source} has one interval, of {lengths[0]:g} seconds, so counts get no time")
    elif lengths[0] % 60 and not is_summed:
        minutes = shortest_sum(lengths[0])
        log.warning(
            f"{source} has intervals of {lengths[0]:g} seconds, but a model's are whole minutes; "
            + (f"sum them with --per {minutes}" if minutes else "run SUMO with a period such as 60")
        )
    return vehicles[~is_short]


def _times(vehicles: pd.DataFrame, layout: Layout, source: str) -> pd.DatetimeIndex:
    try:
        start = datetime.fromisoformat(str(layout.start or DEFAULT_START))
    except ValueError:
        start = datetime.min
    if start.tzinfo or not 1900 < start.year < 2100:
        raise InputError(
            f"--start is no local time; write it as {DEFAULT_START} or '{DEFAULT_START} 06:00'"
        )
    if not layout.start:
        log.warning(f"{source}: second 0 is taken as {start:%A %Y-%m-%d %H:%M}; --start moves it")
    return start + pd.to_timedelta(vehicles.index.get_level_values(0), "s")


def _places(sites: list[Site], net: Net) -> pd.DataFrame:
    roads = [site.edges[0].road for site in sites]
    points = shapely.line_interpolate_point(
        [road.line for road in roads], [site.metres for site in sites]
    )
    lon, lat = net.to_lon_lat(shapely.get_coordinates(points)).T
    return describe(roads).assign(sensor_id=[site.name for site in sites], lat=lat, lon=lon)


def _tell_coverage(sites: list[Site], source: str) -> None:
    if pairs := sum(len(site.edges) > 1 for site in sites):
        log.warning(
            f"{source}: added up the two directions at {number_of(pairs, 'site')}; --mean "
            "keeps them apart"
        )
    if partial := [
        site.name
        for site in sites
        if site.lanes < sum(len(edge.lanes) for edge in site.edges[0].directions)
    ]:
        log.warning(
            f"{source}: {number_of(len(partial), 'site counts', 'sites count')} only one "
            f"direction or some lanes of the road ({some(partial, 3)})"
        )
