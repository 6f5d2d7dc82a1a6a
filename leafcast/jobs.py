"""Reading, writing and evaluating from Python, with pandas in and out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from coordinator.counters import annual as averaging
from coordinator.counters import checking, comparison
from coordinator.errors import InputError
from coordinator.evaluation import cross_validation
from coordinator.tables.counts import reading as counts_tables
from coordinator.tables.formats.sources import Table, as_source
from coordinator.tables.layout import Layout
from coordinator.tables.outputs import writing
from coordinator.tables.queries import read_queries
from coordinator.tables.roads.attributes import DETAILS, ONEWAY, ROAD_CLASS, STREET

File = str | Path
_FIGURES = ("gain", "change", "vehicle_km", "mean", "value")


def read_counts(*sources: Table, **options: Any) -> pd.DataFrame:
    """A counts table from any published file. `options` are those of `leafcast import`."""
    files = [as_source(each) for each in sources]
    return counts_tables.read_counts(files, Layout.of(options))


def read_roads(path: File, **options: Any) -> pd.DataFrame:
    """A row for each road: its own columns, its attributes, its middle and its `geometry`."""
    roads = read_queries(None, Layout.of({"roads": path, **options}), {ROAD_CLASS: False})
    own, read = roads.original, roads.table
    if ONEWAY in own and own[ONEWAY].dtype == "str":  # in a map, empty means no
        own[ONEWAY] = own[ONEWAY].replace("", None).fillna("no")
    added = [name for name in (*DETAILS, STREET) if name in read and name not in own]
    return own.assign(**read[["lat", "lon", ROAD_CLASS, *added]], geometry=roads.shapes)


def write_table(table: pd.DataFrame, path: File, figure: str | None = None) -> None:
    """As the commands' -o does. A GeoPackage's style shows `figure`, or else the main answer.

    Rows are placed by a `geometry` column of shapes in degrees, or else by `lat` and `lon`.
    """
    if figure is not None and figure not in table:
        raise InputError(f"the table has no column '{figure}' to show")
    figure = figure or next((name for name in _FIGURES if name in table), None)
    shapes = table["geometry"].to_numpy(object, na_value=None) if "geometry" in table else None
    if shapes is None or not shapely.is_valid_input(shapes).all():
        writing.write_table(table, Path(path), figure=figure)
    elif (abs(shapely.total_bounds([None, *shapes])) > (360, 90, 360, 90)).any():
        raise InputError("the geometry is not in degrees; convert it to EPSG:4326")
    else:
        writing.write_table(table.drop(columns="geometry"), Path(path), lambda: shapes, figure)


def evaluate(
    counts: pd.DataFrame,
    covariates: Sequence[str] = (),
    experts: int | None = None,
    max_bytes: int | None = None,
    folds: int | None = None,
) -> pd.DataFrame:
    """The table of `leafcast evaluate`."""
    table = counts_tables.read_counts([counts], None, covariates)
    return cross_validation.evaluate(table, covariates, experts, max_bytes, folds).scores


def annual(counts: pd.DataFrame, year: int | None = None) -> pd.DataFrame:
    """The table of `leafcast annual`."""
    return averaging.annual(counts_tables.read_counts([counts]), year)


def check(counts: pd.DataFrame, holidays: str | None = None) -> pd.DataFrame:
    """faults.csv of `leafcast check`."""
    return checking.check(counts_tables.read_counts([counts]), holidays).faults


def compare(
    counts: pd.DataFrame,
    before: str,
    after: str,
    sites: Sequence[str] | None = None,
    holidays: str | None = None,
) -> pd.DataFrame:
    """The table of `leafcast compare`. A period is written as 2024-03-01:2024-03-28."""
    periods = comparison.read_period(before, "before"), comparison.read_period(after, "after")
    names = [sites] if isinstance(sites, str) else sites
    return comparison.compare(counts_tables.read_counts([counts]), *periods, names, holidays)
