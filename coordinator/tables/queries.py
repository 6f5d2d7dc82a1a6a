"""Rows to be answered: queries, candidate sites, or roads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.tables import names
from coordinator.tables.columns.locations import Locations
from coordinator.tables.columns.places import Places
from coordinator.tables.columns.selection import select
from coordinator.tables.columns.times.finding import asked_time_columns
from coordinator.tables.columns.times.stamps import read_times
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.writing import points
from coordinator.tables.roads.attributes import DETAILS, NUMBERS, ROAD_CLASS
from coordinator.tables.roads.joining import join
from coordinator.tables.roads.network import Network, Roads, read_roads
from coordinator.tables.sheet import GEOMETRY, Sheet


@dataclass(frozen=True)
class Queries:
    """A file's rows twice, in its order: as the user gave them, and as a model takes them.

    `table` has NaN where a row lacks a position.
    """

    original: pd.DataFrame  # the user's columns, and lat and lon if they had none
    table: pd.DataFrame  # as a model takes them
    shapes: Any  # geometry in degrees, or None
    roads: Roads | None = None  # that were given
    network: Network | None = None  # if the rows are roads

    def with_answers(self, answers: pd.DataFrame) -> pd.DataFrame:
        """The user's columns, then the answers; a column of theirs by the same name is renamed."""
        renamed = {name: f"{name}_input" for name in answers if name in self.original}
        return self.original.loc[answers.index].rename(columns=renamed).join(answers)

    def geometry(self) -> Any:
        """Each row's shape in degrees: the file's own, or else a point."""
        return self.as_points() if self.shapes is None else self.shapes

    def as_points(self, rows: pd.Index | None = None) -> Any:
        """A point in degrees for each of these rows, or for all; None with no position."""
        return points(self.table if rows is None else self.table.loc[rows])


def read_queries(
    source: Source | None,
    layout: Layout,
    numeric: Mapping[str, bool],
    timed: bool = False,
    at: str | None = None,
    else_at: str | None = None,
) -> Queries:
    """Reads the rows to predict for. Without a source, they are the layout's roads.

    `numeric` says of each of the model's covariates whether it holds numbers, and `timed` whether
    the model needs a time. `at` is the time of all rows, and `else_at` that of a file with no time
    of its own.
    """
    roads = read_roads(layout.roads, layout) if layout.roads else None
    if source is not None:
        sheet = select(Opener(layout).sheet(source), layout.where)
    elif roads:
        sheet, chosen = roads.sheet, select(roads.described, layout.where)
        layout = Layout(
            timezone=layout.timezone, day_first=layout.day_first, year_first=layout.year_first
        )
    else:
        raise InputError("name a file of places, or give --roads FILE")
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each place")
    locations = Locations(layout.locations, layout) if layout.locations else None
    # A road's columns describe the road, whatever dates they hold.
    is_timed = timed and not at and (source is not None or bool(sheet.find(names.TIME)))
    places = Places(sheet, layout, locations, asked_time_columns(sheet, layout) if is_timed else ())
    table = places.table
    table.loc[places.nowhere, ["lat", "lon"]] = np.nan
    if roads and source is None:
        _add_own_attributes(table, roads, numeric)
        places.add_covariates(numeric)
    elif roads and ROAD_CLASS in numeric:
        places.add_covariates({name: kind for name, kind in numeric.items() if name != ROAD_CLASS})
        hints = sheet.frame.drop(columns=[*table, "value", GEOMETRY], errors="ignore")
        joined = join(table.join(hints), roads, layout, set(table) & set(DETAILS)).table
        table = table.assign(**joined[list(roads.attributes)])
    else:
        titles = [layout.road_class] if layout.road_class else names.ROAD_CLASS
        if ROAD_CLASS in numeric and (column := sheet.find([ROAD_CLASS, *titles])):
            table[ROAD_CLASS] = places.covariate(ROAD_CLASS, column, numeric[ROAD_CLASS])
        places.add_covariates(numeric)
    if at := at or (None if "time" in table else else_at):
        table["time"] = _moment(at, layout)
    elif timed and "time" not in table:
        raise InputError(
            f"{sheet.source} has no 'time' column, and the model predicts by time; "
            "add one, or give --at '2025-03-04 08:00'"
        )
    original = sheet.frame[sheet.columns]
    if not (sheet.find(names.LAT) and sheet.find(names.LON)):
        original = original.assign(lat=table["lat"].round(6).array, lon=table["lon"].round(6).array)
    original, table = original.reset_index(drop=True), table.reset_index(drop=True)
    if source is not None or not roads:
        return Queries(original, table, places.shapes, roads)
    asked = sheet.frame.index.get_indexer(chosen.frame.index)
    own, taken = (each.iloc[asked].reset_index(drop=True) for each in (original, table))
    return Queries(own, taken, roads.shapes[asked], roads, Network(roads, table, asked))


def _moment(at: str, layout: Layout) -> pd.Timestamp:
    sheet = Sheet("--at", pd.DataFrame({"time": [at]}, index=[1]))
    try:
        return read_times(sheet, ["time"], layout, lambda: layout.timezone or "UTC").iloc[0]
    except InputError:
        raise InputError(
            f"--at '{at[:40]}' is no sure time; write it as '2025-03-04 08:00'"
        ) from None


def _add_own_attributes(table: pd.DataFrame, roads: Roads, numeric: Mapping[str, bool]) -> None:
    if ROAD_CLASS in numeric:
        roads.need_classes()
    for name in roads.attributes:
        if name not in NUMBERS or numeric.get(name, True):  # else the model has its text as classes
            table[name] = roads.attributes[name].array
