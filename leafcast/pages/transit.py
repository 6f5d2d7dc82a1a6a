"""The files of `transit loads`."""

from pathlib import Path

from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from coordinator.transit.loads import Loads
from coordinator.transit.network import Network
from leafcast.pages.page import Page
from leafcast.pages.transit_map import loads_map

_TABLES = ("links", "stations", "busiest", "slow")
_REPORT = "report.html"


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
    drawn, top = loads_map(network, loads), loads.busiest.iloc[0]
    page = Page.render("transit", loads=loads, between=between, top=top, map=drawn)
    with filling(folder, stale=["closure.csv"]) as staged:
        page.write(staged / _REPORT)
        for name in _TABLES:
            write_table(getattr(loads, name), staged / f"{name}.csv")
        if loads.closure:
            write_table(loads.closure.links, staged / "closure.csv")
