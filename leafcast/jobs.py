"""Reading and evaluating from Python, with pandas in and out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coordinator.counters import annual as averaging
from coordinator.counters import checking, comparison
from coordinator.evaluation import cross_validation
from coordinator.tables.counts import reading as counts_tables
from coordinator.tables.formats.sources import Table, as_source
from coordinator.tables.layout import Layout
from coordinator.tables.queries import read_queries
from coordinator.tables.roads.attributes import DETAILS, ONEWAY, ROAD_CLASS, STREET

File = str | Path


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


def evaluate(
    counts: pd.DataFrame,
    covariates: Sequence[str] = (),
    experts: int | None = None,
    max_bytes: int | None = None,
    folds: int = cross_validation.FOLDS,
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
