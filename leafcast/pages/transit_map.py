"""The map of `transit loads`."""

from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Floats, Ints
from coordinator.transit.loads import Loads
from coordinator.transit.network import Network
from coordinator.transit.periods import QUARTER
from leafcast.pages import wording
from leafcast.pages.webmap import Timeline, WebMap
from leafcast.pages.webmap.measures import Measure
from leafcast.pages.webmap.points import WHITE, Category, Point, Points
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes

_STATION = Category("station", "Stations", WHITE, "circle", shows_names=True)
_OCCUPANCY_BREAKS = [20.0, 40.0, 60.0, 80.0, 100.0]
_NAMED_DAYS = 7
# Of a closure's largest change: what counts for the colours, and what the first view holds.
_FAINTEST, _FELT = 0.02, 0.1


def loads_map(network: Network, loads: Loads) -> WebMap:
    links, places = network.links, network.stations[["lon", "lat"]].to_numpy(float)
    quarters = loads.links["start_minute"] // QUARTER
    first, last = (int(quarters.min()), int(quarters.max())) if len(quarters) else (0, 0)

    def by_quarter(column: str) -> Floats:
        grid = np.zeros((len(links), 1, last - first + 1))
        grid[_rows(network, loads.links), 0, quarters - first] = loads.links[column]
        return grid

    load = by_quarter("load")
    start, decimals = int(load.sum(0).argmax()), int(load.max() < 100)
    drawn = WebMap(
        "Passengers on each link",
        f"The mean of {_days(loads.days)}; made {wording.day(date.today())}",
        _timeline(first, last, start),
    )
    scale, unit = Scale.of(load.max(2), decimals=decimals), f"passengers in {QUARTER} minutes"
    measures = [Measure("Load", unit, load[..., start], scale, decimals, load)]
    if "occupancy" in loads.links:
        full, scale = 100 * by_quarter("occupancy"), Scale.at(_OCCUPANCY_BREAKS)
        measures.append(Measure("Occupancy", "% of capacity", full[..., start], scale, 0, full))
    if loads.closure:
        change = np.zeros(len(links))
        change[_rows(network, loads.closure.links)] = loads.closure.links["change"]
        size = np.abs(change)
        scale = Scale.signed(change[size >= _FAINTEST * size.max()])
        changed = Measure("Closure", "passengers a day", change, scale, decimals, is_signed=True)
        measures.insert(0, changed)
        felt = places[np.c_[network.start, network.end][size >= _FELT * size.max()].ravel()]
        drawn.focus = [felt.min(0).tolist(), felt.max(0).tolist()]
    lines = Shapes(
        "links",
        shapely.linestrings(np.stack([places[network.start], places[network.end]], 1)),
        (links["from"] + " to " + links["to"]).tolist(),
        (links["line"] + " line").tolist(),
        measures,
        lanes=links.groupby(["from", "to"]).cumcount().to_numpy() + 0.5,
    )
    return drawn.add(lines, _stations(network, load.sum((1, 2))))


def _rows(network: Network, table: pd.DataFrame) -> Ints:
    keys = ["line", "from", "to"]
    links = pd.MultiIndex.from_frame(network.links[keys])
    return links.get_indexer(pd.MultiIndex.from_frame(table[keys]))


def _stations(network: Network, loads: Floats) -> Points:
    """The busiest come first, so that theirs are the names that get room."""
    lines = network.links.groupby("from")["line"].agg(lambda each: ", ".join(sorted(set(each))))
    leaving = np.bincount(network.start, loads, len(network.names))
    order = np.argsort(-leaving, kind="stable")
    points = [
        Point(
            row.name,
            row.lat,
            row.lon,
            _STATION.key,
            f"{lines.get(row.name, 'No line')}: {load:,.0f} passengers a day on departing trains",
        )
        for row, load in zip(network.stations.iloc[order].itertuples(), leaving[order], strict=True)
    ]
    return Points("stations", [_STATION], points)


def _days(days: list[str]) -> str:
    if len(days) <= _NAMED_DAYS:
        return ", ".join(days)
    return f"{len(days):,} days from {days[0]} to {days[-1]}"


def _timeline(first: int, last: int, start: int) -> Timeline:
    minutes = range(first * QUARTER, (last + 2) * QUARTER, QUARTER)
    clocks = [f"{each // 60:02}:{each % 60:02}" for each in minutes]
    every = 60 * (len(minutes) // 28 + 1)
    ticks = [(at, clocks[at]) for at, each in enumerate(minutes[:-1]) if each % every == 0]
    return Timeline([f"{one} to {other}" for one, other in pairwise(clocks)], start, ticks)
