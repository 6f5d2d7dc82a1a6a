"""The files of `transit loads`."""

from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.arrays import Floats, Ints
from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from coordinator.transit.flows import QUARTER
from coordinator.transit.loads import Loads
from coordinator.transit.network import Network
from leafcast.pages import wording
from leafcast.pages.page import Page
from leafcast.pages.webmap import Timeline, WebMap
from leafcast.pages.webmap.measures import Measure
from leafcast.pages.webmap.points import WHITE, Category, Point, Points
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes

_TABLES = ("links", "stations", "busiest", "slow")
_REPORT = "report.html"
_STATION = Category("station", "Stations", WHITE, "circle", shows_names=True)
_OCCUPANCY_BREAKS = [20.0, 40.0, 60.0, 80.0, 100.0]
_NAMED_DAYS = 7


def check_target(folder: Path) -> None:
    """A network's own links.csv and stations.csv have the names of two outputs."""
    reserve([folder / _REPORT, *(folder / f"{name}.csv" for name in (*_TABLES, "closure"))])
    for name in _TABLES:
        if (folder / f"{name}.csv").exists() and not (folder / "busiest.csv").exists():
            raise InputError(
                f"{folder / name}.csv is not from `transit loads`, and would be lost; "
                "give -o another folder"
            )


def write_loads(network: Network, loads: Loads, between: str | None, folder: Path) -> None:
    page = _page(network, loads, between)
    with filling(folder, stale=["closure.csv"]) as staged:
        page.write(staged / _REPORT)
        for name in _TABLES:
            write_table(getattr(loads, name), staged / f"{name}.csv")
        if loads.closure:
            write_table(loads.closure.links, staged / "closure.csv")


def _page(network: Network, loads: Loads, between: str | None) -> Page:
    links, stations = network.links, network.stations
    places = stations[["lon", "lat"]].to_numpy(float)
    quarters = loads.links["start_minute"] // QUARTER
    first, last = (int(quarters.min()), int(quarters.max())) if len(quarters) else (0, 0)

    def by_link(table: pd.DataFrame) -> Ints:
        keys = [pd.MultiIndex.from_frame(each[["line", "from", "to"]]) for each in (links, table)]
        return keys[0].get_indexer(keys[1])

    def by_quarter(column: str) -> Floats:
        grid = np.zeros((len(links), 1, last - first + 1))
        grid[by_link(loads.links), 0, quarters - first] = loads.links[column]
        return grid

    load = by_quarter("load")
    start, decimals = int(load.sum(0).argmax()), int(load.max() < 100)
    scale = Scale.of(load.max(2), decimals=decimals)
    measures = [
        Measure("Load", "passengers in 15 minutes", load[..., start], scale, decimals, load)
    ]
    if "occupancy" in loads.links:
        full, scale = 100 * by_quarter("occupancy"), Scale.at(_OCCUPANCY_BREAKS)
        measures.append(Measure("Occupancy", "% of capacity", full[..., start], scale, 0, full))
    if loads.closure:
        change = np.zeros(len(links))
        change[by_link(loads.closure.links)] = loads.closure.links["change"]
        scale = Scale.signed(change[np.abs(change) >= 0.02 * np.abs(change).max()])
        changed = Measure("Closure", "passengers a day", change, scale, decimals, is_signed=True)
        measures.insert(0, changed)
    lines = links.groupby("from")["line"].agg(lambda each: ", ".join(sorted(set(each))))
    # Where names compete for room, the busier station's is written.
    busy = np.argsort(-np.bincount(network.start, load.sum((1, 2)), len(stations)), kind="stable")
    drawn = WebMap(
        "Passengers on each link",
        f"The mean of {_days(loads.days)}; made {wording.day(date.today())}",
        _timeline(first, last, start),
    ).add(
        Shapes(
            "links",
            shapely.linestrings(np.stack([places[network.start], places[network.end]], 1)),
            (links["from"] + " to " + links["to"]).tolist(),
            (links["line"] + " line").tolist(),
            measures,
            lanes=links.groupby(["from", "to"]).cumcount().to_numpy() + 0.5,
        ),
        Points(
            "stations",
            [_STATION],
            [
                Point(row.name, row.lat, row.lon, _STATION.key, lines.get(row.name, ""))
                for row in stations.iloc[busy].itertuples()
            ],
        ),
    )
    top = loads.busiest.iloc[0]
    return Page.render("transit", loads=loads, between=between, top=top, map=drawn)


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
