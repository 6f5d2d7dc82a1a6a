"""The files of `transit loads`."""

from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from coordinator.transit.flows import QUARTER
from coordinator.transit.loads import Loads
from coordinator.transit.network import Network
from leafcast.pages.drawing import Canvas
from leafcast.pages.page import Page

_TABLES = ("links", "stations", "busiest", "slow")
_REPORT = "report.html"
_APART = 14  # between the lines and directions that share track, in the canvas's units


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
    keys, places = ["line", "from", "to"], network.stations[["lon", "lat"]].to_numpy(float)
    canvas = Canvas(shapely.points(places))
    xy = canvas.xy(places) @ np.array([1, 1j])
    start, end = xy[network.start], xy[network.end]
    lane = network.links.groupby(["from", "to"]).cumcount().to_numpy() + 0.5
    aside = 1j * np.exp(1j * np.angle(end - start)) * lane * _APART
    ends = np.column_stack([start + aside, end + aside])
    paths = [f"M{a.real:.0f} {a.imag:.0f} {b.real:.0f} {b.imag:.0f}" for a, b in ends]
    quarters = loads.links["start_minute"] // QUARTER
    first, last = (int(quarters.min()), int(quarters.max())) if len(quarters) else (0, 0)
    grid = np.zeros((last - first + 1, len(paths)))
    link = pd.MultiIndex.from_frame(network.links[keys]).get_indexer(
        pd.MultiIndex.from_frame(loads.links[keys])
    )
    grid[quarters - first, link] = loads.links["load"]
    return Page.render(
        "transit",
        loads=loads,
        between=between,
        top=loads.busiest.iloc[0],
        view_box=canvas.view_box,
        paths=paths,
        stations=zip(network.names, xy.real.astype(int), xy.imag.astype(int), strict=True),
        labels=(
            network.links["line"] + ": " + network.links["from"] + " to " + network.links["to"]
        ).tolist(),
        grid=(grid.round(1) if grid.max() < 100 else grid.round().astype(int)).tolist(),
        first_minute=first * QUARTER,
        busiest_quarter=int(grid.sum(1).argmax()),
    )
