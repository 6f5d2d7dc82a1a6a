"""A transit network from two tables, and the tables of aliases and capacities that go with it."""

import numpy as np
import pandas as pd

from coordinator.errors import InputError, closest
from coordinator.tables import names
from coordinator.tables.columns.numbers import read_numbers
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit.plan import Plan

_STATION = ("name", "station", "station_name", "stop_name")
_LINE = ("line", "route", "line_name")
_FROM, _TO = (
    ("from", "from_station", "station1", "origin"),
    ("to", "to_station", "station2", "destination"),
)
_MINUTES = ("minutes", "run_time", "time")
_ALIAS = ("alias", "raw_name")
_WANTED = (*names.KNOWN, *_STATION, *_LINE, *_FROM, *_TO, *_ALIAS, "capacity")


def read_network(links: Source, stations: Source, layout: Layout) -> Plan:
    sheet = _open(stations, layout)
    column, positions = (
        sheet.need_usual(_STATION, "name each station there"),
        read_positions(sheet, layout),
    )
    places = pd.DataFrame({"name": sheet.text(column), "lat": positions.lat, "lon": positions.lon})
    _refuse(sheet, column, places["name"] == "", "is empty; name each station")
    _refuse(sheet, column, places["name"].duplicated(), "is listed twice; keep one")
    _refuse(sheet, column, places.isna().any(axis=1), "has no position; add its lat and lon")

    sheet = _open(links, layout)
    columns = [
        sheet.need_usual(usual, "a link needs line, from and to") for usual in (_LINE, _FROM, _TO)
    ]
    table = pd.DataFrame(
        {
            name: sheet.text(column)
            for name, column in zip(("line", "from", "to"), columns, strict=True)
        }
    )
    for end, column in zip(("from", "to"), columns[1:], strict=True):
        if (unknown := ~table[end].isin(places["name"])).any():
            hint = closest(table[end][unknown].iloc[0], places["name"])[0]
            _refuse(sheet, column, unknown, f"is no station; the closest is '{hint}'")
    _refuse(sheet, columns[2], table["from"] == table["to"], "is its own start; remove the row")
    table["minutes"] = np.nan
    if timed := sheet.find(_MINUTES):
        table["minutes"] = read_numbers(sheet, timed, layout)
        _refuse(sheet, timed, table["minutes"] < 0, "is below 0; mend it")
    two_way = table
    if one_way := sheet.find(["one_way"]):
        two_way = table[~sheet.text(one_way).str.lower().isin(["1", "true", "yes"])]
    both = pd.concat([table, two_way.rename(columns={"from": "to", "to": "from"})])
    return Plan(
        places.reset_index(drop=True),
        both.drop_duplicates(["line", "from", "to"], ignore_index=True),
    )


def read_aliases(source: Source, layout: Layout) -> dict[str, str]:
    sheet = _open(source, layout)
    alias, name = (
        sheet.need_usual(usual, "it needs the columns alias and name")
        for usual in (_ALIAS, _STATION)
    )
    return dict(zip(sheet.text(alias), sheet.text(name), strict=True))


def read_capacities(source: Source, links: pd.DataFrame, layout: Layout) -> "pd.Series":
    """Passengers an hour each way, for each link. A row with from and to overrides its line's."""
    sheet = _open(source, layout)
    line, amount = (
        sheet.need_usual(usual, "it needs line and capacity") for usual in (_LINE, ["capacity"])
    )
    table = pd.DataFrame(
        {"line": sheet.text(line), "capacity": read_numbers(sheet, amount, layout)}
    )
    for end, usual in (("from", _FROM), ("to", _TO)):
        table[end] = sheet.text(column) if (column := sheet.find(usual)) else ""
    _refuse(sheet, amount, ~(table["capacity"] > 0), "must be above 0")
    if (unknown := ~table["line"].isin(links["line"])).any():
        hint = closest(table["line"][unknown].iloc[0], links["line"])[0]
        _refuse(sheet, line, unknown, f"is no line; the closest is '{hint}'")
    keys, whole = ["line", "from", "to"], table["from"] == ""
    listed = pd.MultiIndex.from_frame(table[keys]).isin(pd.MultiIndex.from_frame(links[keys]))
    _refuse(sheet, line, ~whole & ~listed, "has no such link; check from and to")
    of_links = table[~whole]
    of_links = pd.concat(
        [of_links, of_links.rename(columns={"from": "to", "to": "from"})]
    ).drop_duplicates(keys)
    own = links[keys].merge(of_links, "left", keys)["capacity"]
    return own.fillna(links["line"].map(table[whole].groupby("line")["capacity"].last()))


def _open(source: Source, layout: Layout) -> Sheet:
    sheet = Opener(Layout(encoding=layout.encoding), _WANTED).sheet(source)
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add some")
    return sheet


def _refuse(sheet: Sheet, column: str, rows: "pd.Series", problem: str) -> None:
    if rows.any():
        raise sheet.error(np.asarray(rows), column, problem)
