"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from coordinator.errors import InputError
from coordinator.tables.layout import Layout


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


def output(metavar: str, text: str) -> Any:
    check = _refuse_table_name if metavar == "DIR" else None
    return typer.Option(
        "-o", "--output", help=text, metavar=metavar, show_default=False, callback=check
    )


def _refuse_table_name(folder: Path) -> Path:
    if folder.suffix.lower() in (".csv", ".xlsx", ".gpkg", ".geojson") and not folder.is_dir():
        raise InputError(f"this command fills a folder; give -o {folder.with_suffix('')}")
    return folder


PLACELESS_FORMATS = ".xlsx, .parquet, .csv.gz"
FORMATS = f".gpkg, .geojson, {PLACELESS_FORMATS}"
ModelFile = Annotated[Path, argument("MODEL", "A file from `leafcast train`.")]
CountsFiles = Annotated[
    list[Path], argument("COUNTS...", "Counts, in any form that `import` reads.")
]
Experts = Annotated[
    int | None,
    option("Leaves at most. Default: one for 50 sites, or for 8 with time.", metavar="N"),
]
MaxBytes = Annotated[
    int | None, option("Of each expert. Default: 1,024, or 4,096 with time.", metavar="N")
]
Covariates = Annotated[
    list[str] | None,
    option("A column that describes the site; repeatable.", "--covariate", metavar="COL"),
]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes. Default: all cores.")
]
Scheduler = Annotated[str | None, option("Run on this Dask cluster.", metavar="ADDRESS")]
Holidays = Annotated[
    str | None,
    option(
        "Such as CA-QC; a file of dates; or none. Default: where the sites are.", metavar="REGION"
    ),
]
At = Annotated[
    str | None, option("The local time of all rows, for a model with time.", metavar="TIME")
]
Unit = Annotated[
    str | None, option("What is counted, for the page: such as 'vehicles a day'.", metavar="TEXT")
]

_Text = str | None
_LAYOUT: dict[str, Any] = {
    "value": Annotated[_Text, option("The column of counts.", metavar="COL")],
    "site": Annotated[_Text, option("The column that names the site.", metavar="COL")],
    "time": Annotated[
        _Text,
        option("The time, or its parts from the year to the second; or `none`.", metavar="COL,..."),
    ],
    "time_marks": Annotated[
        _Text, option("Which end of its interval a time is. Default: start.", metavar="start|end")
    ],
    "position": Annotated[
        _Text, option("One column, or LAT,LON; with --crs, EAST,NORTH.", metavar="COL[,COL]")
    ],
    "crs": Annotated[
        _Text, option("The system of positions that are no WGS84 degrees.", metavar="EPSG:N")
    ],
    "locations": Annotated[
        Path | None, option("A second file with each site's position.", metavar="FILE")
    ],
    "location_site": Annotated[
        _Text, option("The column of that file that names the site.", metavar="COL")
    ],
    "location_sheet": Annotated[_Text, option("That file's sheet or layer.", metavar="NAME")],
    "location_encoding": Annotated[
        _Text, option("Of that file. Default: as --encoding.", metavar="NAME")
    ],
    "wide": Annotated[bool, option("The file has a column for each site.", "--wide")],
    "intervals": Annotated[_Text, option("Columns that divide the day.", metavar="FIRST:LAST")],
    "where": Annotated[
        list[str] | None, option("Keep only such rows; repeatable.", metavar="COL=VALUE")
    ],
    "sum": Annotated[bool, option("Add up the rows of one site and time.", "--sum")],
    "mean": Annotated[bool, option("Average the rows of one site and time.", "--mean")],
    "per": Annotated[
        int | None, option("Sum finer counts into intervals this long.", metavar="MINUTES")
    ],
    "missing": Annotated[
        list[str] | None, option("A mark for no value, or `none`; repeatable.", metavar="MARK")
    ],
    "day_first": Annotated[
        bool | None, option("How to read 01/02/2024.", "--day-first/--month-first")
    ],
    "year_first": Annotated[bool, option("Read 240305 as 5 March 2024.", "--year-first")],
    "thousands": Annotated[_Text, option("The sign that groups thousands.", metavar="CHAR")],
    "decimal": Annotated[_Text, option("The decimal sign.", metavar="CHAR")],
    "timezone": Annotated[
        _Text, option("Such as Europe/Berlin. Default: from the positions.", metavar="ZONE")
    ],
    "encoding": Annotated[_Text, option("Of text files. Default: UTF-8.", metavar="NAME")],
    "sheet": Annotated[
        _Text, option("A workbook's sheet, a GeoPackage's layer or an edgeData id.", metavar="NAME")
    ],
    "roads": Annotated[
        Path | None, option("Roads, with their class, lanes, speed and name.", metavar="FILE")
    ],
    "roads_crs": Annotated[
        _Text, option("The system of roads that are not in WGS84 degrees.", metavar="EPSG:N")
    ],
    "roads_layer": Annotated[_Text, option("The roads' layer in a GeoPackage.", metavar="NAME")],
    "matches": Annotated[
        Path | None, option("The list of doubtful roads, with your corrections.", metavar="FILE")
    ],
    "road_class": Annotated[_Text, option("The column of the roads' class.", metavar="COL")],
    "on_roads": Annotated[bool, option("Leave out the counts that lie on no road.", "--on-roads")],
    "origin": Annotated[
        _Text, option("The place of 0,0 in a SUMO network with no projection.", metavar="LAT,LON")
    ],
    "start": Annotated[
        _Text, option("The local time of SUMO's second 0. Default: a Monday.", metavar="DATE")
    ],
}
_COUNTS_ONLY = (
    "value",
    "wide",
    "intervals",
    "sum",
    "mean",
    "per",
    "on_roads",
    "matches",
    "start",
    "time_marks",
)
READS_COUNTS = tuple(_LAYOUT)
READS_PLACES = tuple(name for name in _LAYOUT if name not in _COUNTS_ONLY)
READS_ROADS = ("roads", "roads_crs", "roads_layer", "road_class", "origin", "where", "encoding")
_JOURNEYS: dict[str, Any] = {
    "origin": Annotated[_Text, option("The column of the first station.", metavar="COL")],
    "destination": Annotated[_Text, option("The column of the last station.", metavar="COL")],
    "entry": Annotated[
        _Text, option("The tap-in: minutes, a clock time, a timestamp or an hour.", metavar="COL")
    ],
    "exit": Annotated[_Text, option("The tap-out, likewise; or `none`.", metavar="COL")],
    "day": Annotated[_Text, option("The column of dates or weekday names.", metavar="COL")],
    "count": Annotated[_Text, option("The riders of each row; or `none`.", metavar="COL")],
    "times_as": Annotated[
        _Text, option("How to read 815: clock, minutes, seconds or hours.", metavar="UNIT")
    ],
    "taps": Annotated[bool, option("Each row is one tap: card, station, time, tap.", "--taps")],
    "card": Annotated[_Text, option("The column of card ids, which no output has.", metavar="COL")],
    "station": Annotated[_Text, option("With --taps, the column of stations.", metavar="COL")],
    "time": Annotated[_Text, option("With --taps, the column of times.", metavar="COL")],
    "tap": Annotated[_Text, option("With --taps, the column of in and out.", metavar="COL")],
    "tap_values": Annotated[_Text, option("That column's own two marks.", metavar="IN,OUT")],
    "header": Annotated[
        _Text, option("The columns of a file that has no header.", metavar="A,B,...")
    ],
    "aliases": Annotated[
        Path | None, option("Other spellings of stations: alias, name.", metavar="FILE")
    ],
}
READS_JOURNEYS = (
    *_JOURNEYS,
    *("where", "missing", "day_first", "year_first", "thousands", "decimal"),
    *("timezone", "encoding", "sheet"),
)
Command = Callable[..., int | None]


def with_layout(names: tuple[str, ...]) -> Callable[[Command], Command]:
    """Replace a command's `layout` parameter by an option for each of these fields."""

    # Both have an --origin and a --time.
    options = _LAYOUT | _JOURNEYS if names == READS_JOURNEYS else _JOURNEYS | _LAYOUT

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def parsed(**given: Any) -> int | None:
            fields = {name: value for name in names if (value := given.pop(name)) is not None}
            return command(layout=Layout(**fields), **given)

        own = [
            each for each in inspect.signature(command).parameters.values() if each.name != "layout"
        ]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if getattr(Layout, name) is False else None,
                annotation=options[name],
            )
            for name in names
        ]
        parsed.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        parsed.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return parsed

    return decorate
