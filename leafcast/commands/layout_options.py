"""The options that say how a file is laid out: one for each field of `Layout`."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from coordinator.tables.layout import Layout
from leafcast.commands.options import Command, option

_Text = str | None
_LAYOUT: dict[str, Any] = {
    "value": Annotated[_Text, option("The column that holds the counts.", metavar="COL")],
    "site": Annotated[_Text, option("The column that names the site.", metavar="COL")],
    "time": Annotated[
        _Text,
        option(
            "The column of the time, or up to six columns from the year to the second. "
            "`none` reads no time. Default: found by name or by content.",
            metavar="COL,...",
        ),
    ],
    "time_marks": Annotated[
        _Text,
        option(
            "Whether a time marks the start or the end of its interval. "
            "Default: start, unless the file shows otherwise.",
            metavar="start|end",
        ),
    ],
    "position": Annotated[
        _Text,
        option(
            "The column of the position, or two columns as LAT,LON. "
            "With --crs, they are EAST,NORTH.",
            metavar="COL[,COL]",
        ),
    ],
    "crs": Annotated[
        _Text,
        option("The coordinate system of positions that are not WGS84 degrees.", metavar="EPSG:N"),
    ],
    "locations": Annotated[
        Path | None, option("Take each site's position from this second file.", metavar="FILE")
    ],
    "location_site": Annotated[
        _Text, option("The column of --locations that names the site.", metavar="COL")
    ],
    "location_sheet": Annotated[
        _Text, option("The sheet or layer of --locations to read.", metavar="NAME")
    ],
    "location_encoding": Annotated[
        _Text,
        option("The text encoding of --locations. Default: that of --encoding.", metavar="NAME"),
    ],
    "wide": Annotated[
        bool, option("Read a file that has a column for each site. It needs --locations.", "--wide")
    ],
    "intervals": Annotated[
        _Text,
        option(
            "The first and last column of a file that has one for each interval of the day.",
            metavar="FIRST:LAST",
        ),
    ],
    "where": Annotated[
        list[str] | None,
        option(
            "Keep only the rows that have this value in this column. It may be repeated.",
            metavar="COL=VALUE",
        ),
    ],
    "sum": Annotated[
        bool, option("Add up the rows of one site and time, such as its two directions.", "--sum")
    ],
    "mean": Annotated[bool, option("Average the rows of one site and time.", "--mean")],
    "per": Annotated[
        int | None,
        option(
            "Sum shorter counts into intervals of so many minutes, such as 60.", metavar="MINUTES"
        ),
    ],
    "missing": Annotated[
        list[str] | None,
        option(
            "Read this mark as a missing value. It may be repeated. "
            "With `none`, numbers such as -1 are real values.",
            metavar="MARK",
        ),
    ],
    "day_first": Annotated[
        bool | None,
        option(
            "Read 01/02/2024 as 1 February, or as January 2. "
            "Default: as the file's other dates show.",
            "--day-first/--month-first",
        ),
    ],
    "year_first": Annotated[bool, option("Read 240305 as 5 March 2024.", "--year-first")],
    "thousands": Annotated[
        _Text,
        option("The character that groups thousands, such as the dot in 1.234,5.", metavar="CHAR"),
    ],
    "decimal": Annotated[
        _Text,
        option("The character before the decimals, such as the comma in 1.234,5.", metavar="CHAR"),
    ],
    "timezone": Annotated[
        _Text,
        option(
            "The local time zone, such as Europe/Berlin. Default: found from the positions.",
            metavar="ZONE",
        ),
    ],
    "encoding": Annotated[
        _Text,
        option("The encoding of text files, such as latin-1. Default: UTF-8.", metavar="NAME"),
    ],
    "sheet": Annotated[
        _Text,
        option(
            "The sheet of a workbook, layer of a GeoPackage or id of a SUMO output to read.",
            metavar="NAME",
        ),
    ],
    "roads": Annotated[
        Path | None,
        option(
            "The road network, as lines with a class, and optionally lanes, speed limit and name.",
            metavar="FILE",
        ),
    ],
    "roads_crs": Annotated[
        _Text,
        option(
            "The coordinate system of --roads, if that file is in metres and names none.",
            metavar="EPSG:N",
        ),
    ],
    "roads_layer": Annotated[
        _Text, option("The layer to read, if --roads is a GeoPackage.", metavar="NAME")
    ],
    "matches": Annotated[
        Path | None,
        option(
            "Correct which road a count is on, by your edited copy of the .matches.csv that "
            "`import` or `train` wrote.",
            metavar="FILE",
        ),
    ],
    "road_class": Annotated[
        _Text,
        option(
            "The column of --roads that holds the class. Default: highway, fclass or road_class.",
            metavar="COL",
        ),
    ],
    "on_roads": Annotated[bool, option("Leave out the counts that lie on no road.", "--on-roads")],
    "origin": Annotated[
        _Text,
        option(
            "The position of the point 0,0 in a SUMO network that has no projection.",
            metavar="LAT,LON",
        ),
    ],
    "start": Annotated[
        _Text,
        option(
            "The local time of a SUMO run's second 0. Default: Monday 2024-01-29, 00:00.",
            metavar="DATE",
        ),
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
    "origin": Annotated[
        _Text, option("The column of the station where a journey starts.", metavar="COL")
    ],
    "destination": Annotated[
        _Text, option("The column of the station where a journey ends.", metavar="COL")
    ],
    "entry": Annotated[
        _Text,
        option(
            "The column of the tap-in's time: minutes since midnight, a clock time, a timestamp "
            "or an hour.",
            metavar="COL",
        ),
    ],
    "exit": Annotated[
        _Text,
        option("The column of the tap-out's time, or `none` to read no such times.", metavar="COL"),
    ],
    "day": Annotated[
        _Text,
        option("The column of dates or weekday names, or `none` to read no days.", metavar="COL"),
    ],
    "count": Annotated[
        _Text,
        option(
            "The column with the number of riders that a row stands for, or `none` for one each.",
            metavar="COL",
        ),
    ],
    "times_as": Annotated[
        _Text,
        option(
            "How to read a time such as 815: as clock (08:15), minutes, seconds or hours.",
            metavar="UNIT",
        ),
    ],
    "taps": Annotated[
        bool,
        option(
            "Read a file with a row for each tap, and the columns card, station, time and tap.",
            "--taps",
        ),
    ],
    "card": Annotated[
        _Text, option("The column of card ids. They never reach an output.", metavar="COL")
    ],
    "station": Annotated[_Text, option("With --taps, the column of stations.", metavar="COL")],
    "time": Annotated[_Text, option("With --taps, the column of times.", metavar="COL")],
    "tap": Annotated[
        _Text,
        option("With --taps, the column that says whether a tap is in or out.", metavar="COL"),
    ],
    "tap_values": Annotated[
        _Text,
        option("With --taps, the two values that mean a tap in and a tap out.", metavar="IN,OUT"),
    ],
    "header": Annotated[
        _Text,
        option("The names for the columns of a file that has no header row.", metavar="A,B,..."),
    ],
    "aliases": Annotated[
        Path | None,
        option(
            "A table of other spellings of stations, with the columns alias and name.",
            metavar="FILE",
        ),
    ],
}
READS_JOURNEYS = (
    *_JOURNEYS,
    *("where", "missing", "day_first", "year_first", "thousands", "decimal"),
    *("timezone", "encoding", "sheet"),
)


def with_layout(names: tuple[str, ...]) -> Callable[[Command], Command]:
    """Replaces a command's `layout` parameter by an option for each of these fields."""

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
