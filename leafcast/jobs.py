"""Reading, writing and evaluating from Python, with pandas in and out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from coordinator import parallel
from coordinator.advice import reworded_by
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
from leafcast.commands.layout_options import READS_COUNTS, READS_PLACES
from leafcast.keywords import in_keywords, public

File = str | Path
_FIGURES = ("gain", "change", "vehicle_km", "mean", "value")


@public(READS_COUNTS)
def read_counts(*sources: Table, **options: Any) -> pd.DataFrame:
    """Reads counts from files or data frames, as cities publish them, into one plain table.

    The table has `lat`, `lon` and `value`, and `time` and `sensor_id` if the counts do. `options`
    are those of `leafcast import`, with underscores.

    >>> counts = read_counts("counts.xlsx", value="AADT", roads="roads.geojson")
    """
    files = [as_source(each) for each in sources]
    return counts_tables.read_counts(files, Layout.of(options, READS_COUNTS))


@public(READS_PLACES)
def read_roads(path: File, **options: Any) -> pd.DataFrame:
    """Reads a road network, with a row for each road.

    A row has the file's own columns, the road's class and other attributes, the `lat` and `lon` of
    its middle, and its `geometry`. `options` are those that go with `--roads`, such as `roads_crs`
    and `where`.
    """
    roads = read_queries(
        None, Layout.of({"roads": path, **options}, READS_PLACES), {ROAD_CLASS: False}
    )
    own, read = roads.original, roads.table
    if ONEWAY in own and own[ONEWAY].dtype == "str":  # in a map, empty means no
        own[ONEWAY] = own[ONEWAY].replace("", None).fillna("no")
    added = [name for name in (*DETAILS, STREET) if name in read and name not in own]
    return own.assign(**read[["lat", "lon", ROAD_CLASS, *added]], geometry=roads.shapes)


@public()
def write_table(table: pd.DataFrame, path: File, figure: str | None = None) -> None:
    """Writes a table in the format that the path's suffix names, whole or not at all.

    In a `.gpkg` or `.geojson`, rows are placed by a `geometry` column of shapes in degrees, or else
    by `lat` and `lon`. A GeoPackage's style shows the column `figure`, or else the main answer.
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


@public()
def evaluate(
    counts: Table,
    covariates: Sequence[str] = (),
    experts: int | None = None,
    max_bytes: int | None = None,
    folds: int | None = None,
) -> pd.DataFrame:
    """Hides whole sites, predicts them, and scores Leafcast beside six other methods.

    Returns a row for each method, as `scores.csv` of `leafcast evaluate`. `covariates` names the
    columns to learn from, and `experts` and `max_bytes` are as for `GaussianModelTree`. `folds` is
    the number of parts that the sites are split into.
    """
    table = counts_tables.read_counts([as_source(counts)], None, covariates)
    return cross_validation.evaluate(table, covariates, experts, max_bytes, folds).scores


@public()
def annual(counts: Table, year: int | None = None) -> pd.DataFrame:
    """Estimates each site's average day over a year, even where only part of it was counted.

    Returns `sensor_id`, `lat`, `lon`, `value`, and the 90% interval from `lower` to `upper`.
    """
    return averaging.annual(counts_tables.read_counts([as_source(counts)]), year)


@public()
def check(counts: Table, holidays: str | None = None) -> pd.DataFrame:
    """Finds broken counters, such as those that are stuck or have stepped to another level.

    Returns a row for each fault, with `sensor_id`, `kind`, `start` and `end`. `holidays` is a code
    such as "DE-BE", a file of dates, or "none"; left out, it follows from where the sites are.
    """
    return checking.check(counts_tables.read_counts([as_source(counts)]), holidays).faults


@public()
def compare(
    counts: Table,
    before: str,
    after: str,
    sites: Sequence[str] | None = None,
    holidays: str | None = None,
) -> pd.DataFrame:
    """Measures the change at each site between two periods, each as "2024-03-01:2024-03-28".

    Returns `change`, in which 0.1 is 10% more, with its 90% interval. If `sites` names some, the
    others serve as controls.
    """
    periods = comparison.read_period(before, "before"), comparison.read_period(after, "after")
    names = [sites] if isinstance(sites, str) else sites
    return comparison.compare(
        counts_tables.read_counts([as_source(counts)]), *periods, names, holidays
    )


@contextmanager
def running_on(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Says where the training, evaluation and sweeps of a `with` block run.

    `workers` is a number of processes on this computer, or -1 for all its cores. `scheduler` is the
    address of a Dask cluster, and needs the extra `dask`.
    """
    with (
        reworded_by(lambda message: in_keywords(message, ["workers", "scheduler"])),
        parallel.running_on(workers, scheduler),
    ):
        yield
