"""The commands `transit fit`, `predict`, `loads`, `compare` and `paths`."""

from pathlib import Path
from typing import Annotated

import typer

from coordinator.errors import some
from coordinator.plurals import number_of
from coordinator.tables.layout import Layout, listed
from leafcast.commands.layout_options import READS_JOURNEYS, with_layout
from leafcast.commands.options import PLACELESS_FORMATS, argument, option, output
from leafcast.terminal import note, print_table, printable

ModelFile = Annotated[Path, argument("MODEL", "A file from `leafcast transit fit`.")]
JourneysFile = Annotated[
    Path,
    argument(
        "JOURNEYS", "A table with origin, destination and entry; optionally exit, day and count."
    ),
]
Scale = Annotated[
    float, option("Passengers for each journey, such as 20 for a 5% sample.", metavar="X")
]
_SHOWN = 10  # rows of a table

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
        Path | None,
        option(
            "The network's links: line, from, to; optionally minutes, headway and branch.",
            metavar="FILE",
        ),
    ] = None,
    stations: Annotated[
        Path | None, option("The network's stations: name, lat, lon.", metavar="FILE")
    ] = None,
    gtfs: Annotated[
        Path | None, option("The network as a GTFS feed: a zip file or a folder.", metavar="FEED")
    ] = None,
    modes: Annotated[
        str | None, option("Keep only the feed's routes of these kinds.", metavar="subway,rail,...")
    ] = None,
    paper: Annotated[
        bool, option("Fit the published algorithm, in place of the default.", "--paper")
    ] = False,
    method: Annotated[
        str | None,
        option(
            "With --paper: maximum likelihood, or variational inference. Default: ml.",
            metavar="ml|vi",
        ),
    ] = None,
) -> None:
    """Learn the delays and the choice of paths from journeys."""
    from coordinator.transit import storage
    from coordinator.transit.model import Transit, load_network

    network = load_network(links, stations, gtfs, layout, listed(modes))
    model = Transit.fit(source, network, layout, paper, method)
    storage.save(model, target)
    print(
        f"{target}: {number_of(model.journeys, 'journey')}, {len(network.names):,} stations, "
        f"{number_of(len(network.lines), 'line')}"
    )


@app.command(epilog="Example: leafcast transit predict tube.transit journeys.csv -o minutes.csv")
@with_layout(READS_JOURNEYS)
def predict(
    layout: Layout,
    model_file: ModelFile,
    source: JourneysFile,
    target: Annotated[
        Path, output("OUT.csv", f"Gets the rows in order, plus minutes. Or {PLACELESS_FORMATS}.")
    ],
) -> None:
    """Give each journey the minutes that it is expected to take."""
    from coordinator.tables.outputs.writing import check_writable, write_table
    from coordinator.transit import storage

    check_writable(target, placeless="journeys")
    table = storage.load(model_file).predict(source, layout)
    write_table(table, target)
    print(f"{table['minutes'].count():,} of {number_of(len(table), 'journey')} predicted: {target}")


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
        str | None, option("The days to average over. Default: weekdays.", metavar="Mon,...")
    ] = None,
    between: Annotated[
        str | None,
        option(
            "The hours that the ranking, boardings and a closure's figures cover. Default: all.",
            metavar="07:00-10:00",
        ),
    ] = None,
    scale: Scale = 1,
    capacity: Annotated[
        Path | None,
        option(
            "A table with line and capacity (passengers an hour, each way); optionally from, to.",
            metavar="FILE",
        ),
    ] = None,
    close: Annotated[
        list[str] | None,
        option(
            "Close a line's stretch, every line's (FROM:TO), or a station; repeatable.",
            metavar="LINE:FROM:TO",
        ),
    ] = None,
    close_between: Annotated[
        str | None, option("The hours of the closure. Default: all day.", metavar="08:00-10:00")
    ] = None,
) -> None:
    """Count the passengers on every link and at every station, by quarter hour."""
    from coordinator.transit import storage
    from coordinator.transit.loads import find_loads
    from leafcast.pages.transit import check_target, write_loads

    check_target(target)
    model = storage.load(model_file)
    found = find_loads(
        model, source, layout, listed(days), scale, capacity, close or (), between, close_between
    )
    write_loads(model.network, found, between, target)
    print(
        f"The busiest links{f' in {between}' if between else ''}, "
        f"on {'the mean of ' * (len(found.days) > 1)}{some(found.days, 7)}:"
    )
    print_table(found.busiest.head(_SHOWN))
    if closure := found.closure:
        print(f"\nClosed: {printable(closure.what)}.\n{closure.sentence()}")
        print_table(closure.links.drop(columns="closed").head(_SHOWN))
        if len(cut_off := closure.pairs[closure.pairs["cut_off"] > 0]):
            print("\nCut off:")
            print_table(cut_off[["origin", "destination", "cut_off"]].head(_SHOWN))
    print("", *found.caveats, f"Report: {target / 'report.html'}", sep="\n")


@app.command(
    epilog=(
        "Example: leafcast transit compare tube.transit journeys.csv "
        "--before 2024-03-01:2024-03-14 --after 2024-03-15:2024-03-28 -o change"
    )
)
@with_layout(READS_JOURNEYS)
def compare(
    layout: Layout,
    model_file: ModelFile,
    source: JourneysFile,
    target: Annotated[Path, output("DIR", "Gets report.html, changes.csv and more.")],
    later: Annotated[
        Path | None,
        argument("[LATER]", "The second period's journeys, if they have a file of their own."),
    ] = None,
    before: Annotated[
        str | None, option("The first period: a range of dates, or days.", metavar="DATE:DATE")
    ] = None,
    after: Annotated[
        str | None, option("The second period: a range of dates, or days.", metavar="DATE:DATE")
    ] = None,
    days: Annotated[
        str | None,
        option("The days of each period to average over. Default: weekdays.", metavar="Mon,..."),
    ] = None,
    between: Annotated[
        str | None, option("Compare only these hours.", metavar="07:00-10:00")
    ] = None,
    scale: Scale = 1,
) -> None:
    """Compare the loads of two periods."""
    from coordinator.transit import storage
    from coordinator.transit.comparison import compare_loads
    from leafcast.pages.transit import check_comparison_target, write_comparison

    check_comparison_target(target)
    model = storage.load(model_file)
    periods = listed(before), listed(after), listed(days)
    found = compare_loads(model, source, later, layout, *periods, scale, between)
    write_comparison(model.network, found, target)
    print(found.sentence())
    print_table(found.links.head(_SHOWN))
    print("", *found.caveats, f"Report: {target / 'report.html'}", sep="\n")


@app.command(epilog="Example: leafcast transit paths tube.transit Bank Waterloo")
def paths(
    model_file: ModelFile,
    origin: Annotated[str, argument("ORIGIN", "The name or id of the station to start from.")],
    destination: Annotated[str, argument("DESTINATION", "The name or id of the station to go to.")],
    days: Annotated[
        str | None,
        option("With a timetable, the days of travel. Default: weekdays.", metavar="Sat,..."),
    ] = None,
    between: Annotated[
        str | None,
        option(
            "With a timetable, the hours of travel. Default: 07:00-19:00.", metavar="22:00-24:00"
        ),
    ] = None,
) -> None:
    """Show the paths between two stations, with their shares and minutes."""
    from coordinator.transit import storage
    from coordinator.transit.ways import caveat

    ways = storage.load(model_file).paths(origin, destination, listed(days), between)
    print_table(ways.assign(**{end: ways[end].map("{:.1%}".format) for end in ("lower", "upper")}))
    if len(ways) > 1:
        note(f"note: {caveat(ways)}")
