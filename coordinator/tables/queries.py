"""Rows to be answered: queries, candidate sites, or roads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.tables import names, reshaping
from coordinator.tables.layout import Layout
from coordinator.tables.locations import Locations
from coordinator.tables.places import Places
from coordinator.tables.roads import ROAD_CLASS, read_roads
from coordinator.tables.sheet import GEOMETRY, Sheet
from coordinator.tables.sources import Opener, Source
from coordinator.tables.times import read_times
from coordinator.tables.writing import points


@dataclass(frozen=True)
class Queries:
    """The same rows twice, in the file's order. `table` has NaN where a row lacks a position."""

    original: pd.DataFrame  # the user's columns, and lat and lon if they had none
    table: pd.DataFrame  # as a model takes them
    shapes: Any  # geometry in degrees, or None

    def with_answers(self, answers: pd.DataFrame) -> pd.DataFrame:
        """The user's columns, then the answers; a column of theirs by the same name is renamed."""
        renamed = {name: f"{name}_input" for name in answers if name in self.original}
        return self.original.loc[answers.index].rename(columns=renamed).join(answers)

    def labels(self) -> "pd.Series":
        """What each row is called, if the file says."""
        titles = (
            name for name in self.original if names.plain(name) in ("name", "street", "sensorid")
        )
        title = next(titles, None)
        return (
            self.original[title].astype("str").fillna("")
            if title
            else pd.Series("", self.original.index)
        )

    def geometry(self) -> Any:
        return self.as_points() if self.shapes is None else self.shapes

    def as_points(self, rows: pd.Index | None = None) -> Any:
        return points(self.table if rows is None else self.table.loc[rows])


def read_queries(
    source: Source | None,
    layout: Layout,
    numeric: Mapping[str, bool],
    timed: bool = False,
    at: str | None = None,
) -> Queries:
    """`numeric` names the model's covariates. Without a source, the roads are the queries."""
    roads = read_roads(layout.roads, layout) if layout.roads else None
    if source is not None:
        sheet = reshaping.select(Opener(layout).sheet(source), list(layout.where))
    elif roads:
        sheet, where, layout = roads.sheet, list(layout.where), Layout(timezone=layout.timezone)
        sheet = replace(
            sheet, frame=sheet.frame.assign(**{GEOMETRY: roads.positions.shapes}), crs=None
        )
        sheet = reshaping.select(sheet, where)
    else:
        raise InputError("name a file of places, or give --roads FILE")
    if not len(sheet):
        raise InputError(f"{sheet.source} has a header but no rows; add a row for each place")
    locations = Locations(layout.locations, layout) if layout.locations else None
    places = Places(sheet, layout, locations, timed and not at)
    table = places.table
    table.loc[places.nowhere, ["lat", "lon"]] = np.nan
    if ROAD_CLASS in numeric and not sheet.find([ROAD_CLASS]) and not roads:
        if column := sheet.find([layout.road_class] if layout.road_class else names.ROAD_CLASS):
            table[ROAD_CLASS] = sheet.text(column).array
    elif ROAD_CLASS in numeric and roads:
        if source is None and roads.classes is not None:
            table[ROAD_CLASS] = roads.classes[sheet.frame.index].array
        else:
            table[ROAD_CLASS] = roads.classes_at(table)[0].array
    places.add_covariates(numeric)
    if at:
        moment = Sheet("--at", pd.DataFrame({"time": [at]}, index=[1]))
        table["time"] = read_times(moment, ["time"], layout, lambda: layout.timezone or "UTC").iloc[
            0
        ]
    elif timed and "time" not in table:
        raise InputError(
            f"{sheet.source} has no 'time' column, and the model predicts by time; "
            "add one, or give --at '2025-03-04 08:00'"
        )
    original = sheet.frame[sheet.columns]
    if not (sheet.find(names.LAT) and sheet.find(names.LON)):
        original = original.assign(lat=table["lat"].round(6).array, lon=table["lon"].round(6).array)
    return Queries(original.reset_index(drop=True), table.reset_index(drop=True), places.shapes)
