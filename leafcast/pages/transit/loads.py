"""The files of `transit loads`."""

from pathlib import Path

from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.writing import write_table
from coordinator.tables.transit.plan import LINK
from coordinator.transit.loads import Loads
from coordinator.transit.network import Network
from coordinator.transit.periods import Span
from leafcast.pages.page import Page
from leafcast.pages.transit import features, words
from leafcast.pages.transit.folders import LOADS, REPORT
from leafcast.pages.transit.loads_map import loads_map

_TABLES = ("links", "stations", "busiest", "slow", "boardings")


def check_target(folder: Path) -> None:
    """Refuse a folder in which `transit loads` would replace a file that it did not write."""
    if stranger := LOADS.stranger_in(folder):
        raise InputError(
            f"{stranger} is not from `transit loads`, and would be lost; give -o another folder"
        )


def write_loads(network: Network, loads: Loads, between: str | None, folder: Path) -> None:
    """Fill a folder with the loads' report, tables and GeoJSON."""
    span, links = Span.of(between, "--between"), loads.busiest
    stations = features.station_totals(network, loads.boardings)
    page = Page.render(
        "transit",
        loads=loads,
        span=span,
        stations=stations.drop(columns=["lat", "lon"]).nlargest(10, "boardings"),
        words=words,
        map=loads_map(network, loads, span),
    )
    with filling(folder, stale=list(LOADS.tables)) as staged:
        page.write(staged / REPORT)
        for name in _TABLES:
            write_table(getattr(loads, name), staged / f"{name}.csv")
        if closure := loads.closure:
            write_table(closure.links, staged / "closure.csv")
            write_table(closure.pairs, staged / "affected.csv")
            links = links.merge(closure.links, "left", LINK)
            stations["closed"] = stations["station"].isin(closure.stations)
        features.write_links(network, links, staged / "links.geojson")
        write_table(stations, staged / "stations.geojson", figure=None)
