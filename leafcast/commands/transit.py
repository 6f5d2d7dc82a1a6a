"""transit fit, predict, loads and paths."""

from pathlib import Path
from typing import Annotated

import typer

from coordinator.tables.layout import Layout
from leafcast.commands.options import (
    PLACELESS_FORMATS,
    READS_JOURNEYS,
    argument,
    option,
    output,
    with_layout,
)
from leafcast.terminal import print_table

ModelFile = Annotated[Path, argument("MODEL", "A file from `leafcast transit fit`.")]
JourneysFile = Annotated[
    Path, argument("JOURNEYS", "origin, destination, entry, exit, and optionally day.")
]

app = typer.Typer(
    help="Turn tap-in and tap-out records into loads on every link.",
    epilog="Example: leafcast transit paths tube.transit Bank Waterloo",
)


@app.command(epilog="Example: leafcast transit fit journeys.csv --gtfs feed.zip -o tube.transit")
@with_layout(READS_JOURNEYS)
def fit(
    layout: Layout,
    source: JourneysFile,
    target: Annotated[Path, output("MODEL", "The model file to write.")],
    links: Annotated[
        Path | None, option("line, from, to, and optionally minutes.", metavar="FILE")
    ] = None,
    stations: Annotated[Path | None, option("name, lat, lon.", metavar="FILE")] = None,
    gtfs: Annotated[
        Path | None, option("The network as a GTFS feed instead.", metavar="FEED")
    ] = None,
    paper: Annotated[bool, option("The published algorithm.", "--paper")] = False,
    method: Annotated[str | None, option("With --paper. Default: ml.", metavar="ml|vi")] = None,
) -> None:
    """Learn the delays and the choice of paths from journeys."""
    from coordinator.transit.model import Transit, load_network

    network = load_network(links, stations, gtfs, layout)
    model = Transit.fit(source, network, layout, paper, method)
    model.save(target)
    print(
        f"{target}: {model.journeys:,} journeys, {len(network.names):,} stations, "
        f"{len(network.lines)} lines"
    )


@app.command(epilog="Example: leafcast transit predict tube.transit journeys.csv -o minutes.csv")
@with_layout(READS_JOURNEYS)
def predict(
    layout: Layout,
    model_file: ModelFile,
    source: JourneysFile,
    target: Annotated[
        Path, output("OUT.csv", f"The rows in order, plus minutes. Or {PLACELESS_FORMATS}.")
    ],
) -> None:
    """Give each journey the minutes that it is expected to take."""
    from coordinator.tables.outputs.writing import check_writable, write_table
    from coordinator.transit.model import Transit

    check_writable(target, placeless="journeys")
    table = Transit.load(model_file).predict(source, layout)
    write_table(table, target)
    print(f"{table['minutes'].count():,} of {len(table):,} journeys predicted: {target}")


@app.command(
    epilog=(
        "Example: leafcast transit loads tube.transit journeys.csv --between 07:00-10:00 -o loads"
    )
)
@with_layout(READS_JOURNEYS)
def loads(
    layout: Layout,
    model_file: ModelFile,
    source: JourneysFile,
    target: Annotated[Path, output("DIR", "Gets report.html, links.csv, stations.csv and more.")],
    days: Annotated[
        str | None, option("The days of the mean day. Default: weekdays.", metavar="Mon,...")
    ] = None,
    between: Annotated[
        str | None, option("Rank the busiest links within these hours.", metavar="07:00-10:00")
    ] = None,
    scale: Annotated[
        float, option("Passengers for each journey, such as 20 for a 5% sample.", metavar="X")
    ] = 1,
    capacity: Annotated[
        Path | None,
        option("line and capacity (an hour, each way); optionally from and to.", metavar="FILE"),
    ] = None,
    close: Annotated[
        list[str] | None, option("Close a stretch, both ways; repeatable.", metavar="LINE:FROM:TO")
    ] = None,
) -> None:
    """Count the passengers on every link and at every station, by quarter hour."""
    from coordinator.transit.loads import find_loads
    from coordinator.transit.model import Transit
    from leafcast.pages.transit import check_target, write_loads

    check_target(target)
    model = Transit.load(model_file)
    found = find_loads(
        model,
        source,
        layout,
        days.split(",") if days else (),
        scale,
        capacity,
        close or (),
        between,
    )
    write_loads(model.network, found, between, target)
    print(
        f"The busiest links{f' in {between}' if between else ''}, "
        f"on the mean of {', '.join(found.days)}:"
    )
    print_table(found.busiest.head(10))
    if found.closure:
        print(f"\n{found.closure.sentence()}")
        print_table(found.closure.links.head(10))
    print(f"\nReport: {target / 'report.html'}")


@app.command(epilog="Example: leafcast transit paths tube.transit Bank Waterloo")
def paths(
    model_file: ModelFile,
    origin: Annotated[str, argument("ORIGIN", "A station.")],
    destination: Annotated[str, argument("DESTINATION", "Another.")],
) -> None:
    """Show the paths between two stations, with their shares and minutes."""
    from coordinator.transit.model import Transit

    print_table(Transit.load(model_file).paths(origin, destination))
