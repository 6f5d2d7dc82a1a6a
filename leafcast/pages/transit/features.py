"""Links and stations with their places, for maps and GeoJSON."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.writing import write_table
from coordinator.tables.transit.plan import LINK
from coordinator.transit.network import Network
from leafcast.pages.transit.colours import line_colours


def rows_of(network: Network, table: pd.DataFrame) -> Ints:
    """Return the network's link that each row of the table is about."""
    links = pd.MultiIndex.from_frame(network.links[LINK])
    return links.get_indexer(pd.MultiIndex.from_frame(table[LINK]))


def by_link(network: Network, table: pd.DataFrame, *columns: str) -> Floats:
    """Put columns in the order of the network's links: (links,) for one, else (links, columns)."""
    figures = np.zeros((len(network.links), len(columns)))
    figures[rows_of(network, table)] = table[list(columns)]
    return figures if len(columns) > 1 else figures[:, 0]


def places(network: Network) -> Floats:
    """Return each station's lon and lat, as (stations, 2)."""
    return network.stations[["lon", "lat"]].to_numpy(float)


def segments(network: Network) -> Any:
    """Return each link as a straight shapely line between its stations."""
    return shapely.linestrings(places(network)[np.c_[network.start, network.end]])


def write_links(network: Network, table: pd.DataFrame, path: Path) -> None:
    """Write a table of links with their geometry and their lines' colours."""
    coloured = table.assign(colour=table["line"].map(line_colours(network)))
    write_table(coloured, path, lambda: segments(network)[rows_of(network, table)], None)


def station_totals(network: Network, boardings: pd.DataFrame) -> pd.DataFrame:
    """Return every station with its place, its lines, and the sums of their figures."""
    stations = network.stations[["name", "lat", "lon"]].rename(columns={"name": "station"})
    calls = network.links[~network.is_walk].melt("line", ["from", "to"], value_name="station")
    lines = calls.groupby("station")["line"].agg(lambda each: ", ".join(sorted(set(each))))
    sums = boardings.drop(columns="line").groupby("station").sum().round(2)
    table = stations.assign(lines=stations["station"].map(lines).fillna(""))
    return table.join(sums.reindex(stations["station"], fill_value=0.0), on="station")
