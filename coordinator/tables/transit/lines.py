"""A transit network from two tables, and the tables of aliases and capacities that go with it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Floats
from coordinator.errors import InputError, closest, some
from coordinator.tables import names
from coordinator.tables.columns.numbers import read_numbers
from coordinator.tables.columns.positions import position_columns, read_positions
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit import services
from coordinator.tables.transit.directory import SHARED, Directory
from coordinator.tables.transit.plan import LINK, Plan
from coordinator.tables.transit.spellings import commonest_spellings, spelling_key

_STATION = ("name", "station", "station_name", "stop_name")
_ID = ("id", "station_id", "stop_id", "station_code", "code")
_LINE = ("line", "route", "line_name")
_FROM = ("from", "from_station", "station1", "origin", "from_id", "from_station_id", "from_stop_id")
_TO = ("to", "to_station", "station2", "destination", "to_id", "to_station_id", "to_stop_id")
_MINUTES = ("minutes", "run_time", "time")
_ALIAS = ("alias", "raw_name")
_WANTED = (*names.KNOWN, *_STATION, *_LINE, *_FROM, *_TO, *_ALIAS, "capacity")


def read_network(links: Source, stations: Source, layout: Layout) -> Plan:
    """Read a table of links and one of stations into a plan."""
    plan = _read_stations(_open(stations, layout), layout)
    sheet = _open(links, layout)
    line, first, last = (
        sheet.need_usual(usual, "a link needs line, from and to") for usual in (_LINE, _FROM, _TO)
    )
    lines = sheet.text(line)
    _refuse(sheet, line, lines == "", "is empty; name the line in each row")
    lines = lines.map(commonest_spellings(lines, sheet.source))
    table = _ends(sheet, first, last, Directory(plan)).assign(line=lines)[LINK]
    _refuse(sheet, last, table["from"] == table["to"], "is its own start; remove the row")
    minutes, headways = (_minutes(sheet, each, layout) for each in (_MINUTES, services.HEADWAY))
    _refuse(sheet, sheet.find(_MINUTES), minutes < 0, "is below 0; mend it")
    _refuse(sheet, sheet.find(services.HEADWAY), headways <= 0, "must be above 0, or empty")
    one_way = services.read_one_way(sheet)
    return replace(
        plan,
        links=services.both_ways(table.assign(minutes=minutes), one_way, LINK),
        services=services.read_services(sheet, table, headways, one_way),
        colours=services.read_colours(sheet, lines),
    )


def _read_stations(sheet: Sheet, layout: Layout) -> Plan:
    """A plan with no links yet. Stations with ids may share a name."""
    column = sheet.need_usual(_STATION, "name each station there")
    layout = replace(layout, thousands=None, decimal=None, missing=())  # those are the journeys'
    if not position_columns(sheet, layout):
        raise InputError(
            f"{sheet.source} has no positions (it has {some(sheet.columns)}); add lat and lon"
        )
    positions, id_column = read_positions(sheet, layout), sheet.find(_ID)
    places = pd.DataFrame({"name": sheet.text(column), "lat": positions.lat, "lon": positions.lon})
    ids = sheet.text(id_column) if id_column else pd.Series("", places.index)
    _refuse(sheet, column, places["name"] == "", "is empty; name each station")
    _refuse(sheet, column, places.isna().any(axis=1), "has no position; add its lat and lon")
    repeats = places["name"].duplicated(keep=False) & (ids == "")
    twice = places["name"].duplicated() & repeats.groupby(places["name"]).transform("any")
    _refuse(sheet, column, twice, "is listed twice; keep one, or give each an id")
    _refuse(sheet, id_column, ids.duplicated() & (ids != ""), "is listed twice; keep one")
    # Rows of one name and place are one station with several ids.
    first_id = ids.groupby([places[each] for each in places]).transform("first")
    is_shared = first_id.groupby(places["name"]).transform("nunique") > 1
    unique = places["name"].where(~is_shared, places["name"] + " (" + first_id + ")")
    namesakes = unique[is_shared].groupby(places["name"]).unique()
    return Plan(
        places.assign(name=unique).drop_duplicates("name", ignore_index=True),
        pd.DataFrame(columns=[*LINK, "minutes"]),
        ids={key: name for key, name in zip(ids, unique, strict=True) if key},
        namesakes={str(name): list(stations) for name, stations in namesakes.items()},
    )


def _ends(sheet: Sheet, first: str, last: str, directory: Directory) -> pd.DataFrame:
    """The columns from and to, with the stations' own names."""
    ends, every = {}, [*sheet.text(first), *sheet.text(last)]
    for end, column in (("from", first), ("to", last)):
        text = sheet.text(column)
        numbers = directory.numbers(text.tolist(), every)
        if (wrong := numbers < 0).any():
            cell = text[wrong].iloc[0]
            problem = (
                f"is the name of several stations; write {directory.choices(cell)}"
                if numbers[wrong][0] == SHARED
                else f"is no station; the closest is '{directory.closest(cell)[0]}'"
            )
            raise sheet.error(wrong, column, problem)
        ends[end] = [directory.names[i] for i in numbers]
    return pd.DataFrame(ends, sheet.frame.index, dtype="str")


def _minutes(sheet: Sheet, usual: tuple[str, ...], layout: Layout) -> Floats:
    if not (column := sheet.find(usual)):
        return np.full(len(sheet), np.nan)
    in_seconds = {"s", "sec", "secs", "seconds"} & set(names.words(column))
    if in_seconds:
        return _large_numbers(sheet, column, layout) / 60
    # No train takes a thousand minutes, so 2,500 is a fraction.
    sign = "," if sheet.text(column).str.contains("[,，]").any() else "."
    text = sheet.text(column).str.replace("[.,，．]", sign, regex=True)
    plain = Layout(decimal=sign, missing=layout.missing)
    return read_numbers(sheet.with_frame(text.to_frame(column)), column, plain)


def _large_numbers(sheet: Sheet, column: str, layout: Layout) -> Floats:
    """Where 1,041 and 1.041 can only be thousands."""
    hint = "," if sheet.text(column).str.contains("[.．]").any() else "."
    return read_numbers(replace(sheet, separator=","), column, layout, hint)


def read_aliases(source: Source, layout: Layout) -> dict[str, str]:
    """Read a table of aliases into a mapping from each to a station's name or id."""
    sheet = _open(source, layout)
    alias, name = (
        sheet.need_usual(usual, "it needs the columns alias and name")
        for usual in (_ALIAS, (*_STATION, *_ID))
    )
    empty = np.asarray((sheet.text(alias) == "") | (sheet.text(name) == ""))
    sheet = sheet.without(empty, "no alias or no name")
    aliases, targets = sheet.text(alias), sheet.text(name)
    keys = targets.map(names.plain)
    differs = keys != keys.groupby(aliases).transform("first")
    _refuse(sheet, alias, differs, "stands for another station in an earlier row; keep one")
    return dict(zip(aliases, targets, strict=True))


def read_capacities(source: Source, directory: Directory, layout: Layout) -> "pd.Series":
    """Read each link's capacity in passengers an hour, each way; NaN where none is given.

    A row with from and to overrides its line's.
    """
    sheet, links = _open(source, layout), directory.plan.links[LINK].reset_index(drop=True)
    line, amount = (
        sheet.need_usual(usual, "it needs line and capacity") for usual in (_LINE, ["capacity"])
    )
    capacity = _large_numbers(sheet, amount, layout)
    _refuse(sheet, amount, ~(capacity > 0), "must be above 0")
    table = pd.DataFrame({"line": _lines(sheet, line, links), "capacity": capacity})
    first, last = sheet.find(_FROM), sheet.find(_TO)
    has_first, has_last = (
        np.asarray(sheet.text(each) != "") if each else np.zeros(len(sheet), bool)
        for each in (first, last)
    )
    _refuse(sheet, line, has_first != has_last, "has one end of a link; give both from and to")
    of_lines = links["line"].map(table[~has_first].groupby("line")["capacity"].last())
    if not (first and last and has_first.any()):
        return of_lines.astype(float)
    sheet = sheet.with_frame(sheet.frame[has_first])
    table = table[has_first].join(_ends(sheet, first, last, directory))
    listed = pd.MultiIndex.from_frame(table[LINK]).isin(pd.MultiIndex.from_frame(links))
    _refuse(sheet, line, ~listed, "has no such link; check from and to")
    table = services.both_ways(table, np.zeros(len(table), bool), LINK)
    return links.merge(table, "left", LINK)["capacity"].fillna(of_lines)


def _lines(sheet: Sheet, column: str, links: pd.DataFrame) -> "pd.Series":
    """As the network spells them."""
    known, written = pd.Series(links["line"].unique()), sheet.text(column)
    keys = known.map(spelling_key)
    loose = dict(zip(keys, known.where(~keys.duplicated(keep=False)), strict=True))
    lines = written.where(written.isin(known), written.map(spelling_key).map(loose))
    if (unknown := lines.isna()).any():
        hint = closest(written[unknown].iloc[0], known)[0]
        _refuse(sheet, column, unknown, f"is no line; the closest is '{hint}'")
    return lines


def _open(source: Source, layout: Layout) -> Sheet:
    sheet = Opener(Layout(encoding=layout.encoding), _WANTED).sheet(source)
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add some")
    return sheet


def _refuse(sheet: Sheet, column: str | None, rows: ArrayLike, problem: str) -> None:
    if column and np.any(rows):
        raise sheet.error(np.asarray(rows), column, problem)
