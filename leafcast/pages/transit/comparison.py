"""The files of `transit compare`."""

from pathlib import Path

from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.writing import write_table
from coordinator.transit.comparison import Comparison
from coordinator.transit.network import Network
from leafcast.pages.page import Page
from leafcast.pages.transit import features, words
from leafcast.pages.transit.comparison_map import comparison_map
from leafcast.pages.transit.folders import COMPARISON, REPORT


def check_comparison_target(folder: Path) -> None:
    """Refuse a folder in which `transit compare` would replace a file that it did not write."""
    if stranger := COMPARISON.stranger_in(folder):
        raise InputError(
            f"{stranger} is not from `transit compare`, and would be lost; give -o another folder"
        )


def write_comparison(network: Network, comparison: Comparison, folder: Path) -> None:
    """Fill a folder with a comparison's report, tables and GeoJSON."""
    totals = features.station_totals(network, comparison.boardings)
    before, after = totals["boardings_before"], totals["boardings_after"]
    stations = totals[["station", "lines"]].assign(
        before=before, after=after, change=after - before
    )
    page = Page.render(
        "transit_comparison",
        comparison=comparison,
        stations=stations.sort_values("change", key=abs, ascending=False, kind="stable"),
        words=words,
        map=comparison_map(network, comparison),
    )
    with filling(folder) as staged:
        page.write(staged / REPORT)
        write_table(comparison.links, staged / "changes.csv")
        write_table(comparison.boardings, staged / "boardings.csv")
        features.write_links(network, comparison.links, staged / "changes.geojson")
