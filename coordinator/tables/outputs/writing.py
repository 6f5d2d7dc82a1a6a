"""Writes a table in the format that the name of the file asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError
from coordinator.tables.outputs.atomic import refuse_folder, replacing
from coordinator.tables.outputs.content import Content, DoesNotFit
from coordinator.tables.outputs.delimited import write_csv, write_gzipped_csv
from coordinator.tables.outputs.geojson import write_geojson
from coordinator.tables.outputs.geopackage import check_closed, write_geopackage
from coordinator.tables.outputs.workbook import write_workbook


@dataclass(frozen=True)
class _Format:
    write: Callable[[Content, Path], None]
    needs_places: bool = False
    check: Callable[[Path], None] = lambda path: None


_FORMATS = {
    ".csv": _Format(write_csv),  # and any suffix that is unknown
    ".gz": _Format(write_gzipped_csv),
    ".parquet": _Format(lambda content, path: content.table.to_parquet(path, index=False)),
    ".xlsx": _Format(write_workbook),
    ".geojson": _Format(write_geojson, needs_places=True),
    ".json": _Format(write_geojson, needs_places=True),
    ".gpkg": _Format(write_geopackage, needs_places=True, check=check_closed),
}
_UNWRITABLE = (".xls", ".ods", ".shp", ".zip", ".tsv", ".html")


def check_writable(path: Path, placeless: str | None = None) -> None:
    """Refuses an output's name or format that cannot work, so that long work is not lost.

    `placeless` names the rows, if they will have no place on a map.
    """
    refuse_folder(path)
    if path.suffix.lower() in _UNWRITABLE:
        raise InputError(
            f"cannot write {path}; name it .csv, .csv.gz, .xlsx, .parquet, .geojson or .gpkg"
        )
    if placeless and _format(path).needs_places:
        raise InputError(f"{placeless} have no place on a map; name {path} .csv, .xlsx or .parquet")
    _format(path).check(path)


def write_table(
    table: pd.DataFrame,
    path: Path,
    shapes: Callable[[], Any] | None = None,
    figure: str | None = "value",
) -> None:
    """Writes a table, whole or not at all, in the format of the path's suffix.

    Geometry comes from `shapes()`, or else from lat and lon. A GeoPackage is coloured by the column
    `figure`.
    """
    has_places = shapes or {"lat", "lon"} <= set(table)
    check_writable(path, None if has_places else "rows without lat and lon")
    chosen = _format(path)
    if path.suffix.lower() != ".parquet":
        table = _with_bytes_as_text(table)
    content = _placed(table, shapes, figure) if chosen.needs_places else Content(table)
    try:
        with replacing(path) as staged:
            chosen.write(content, staged)
    except DoesNotFit as limit:
        raise InputError(f"cannot write {path}: {limit}; name it .csv or .parquet") from None


def _with_bytes_as_text(table: pd.DataFrame) -> pd.DataFrame:
    others = table.select_dtypes(object, exclude="str")
    kinds = {name: pd.api.types.infer_dtype(column) for name, column in others.items()}
    binary = [name for name, kind in kinds.items() if kind == "bytes"]
    if not binary:
        return table
    return table.assign(**{name: table[name].map(bytes.hex, na_action="ignore") for name in binary})


def points(table: pd.DataFrame) -> Any:
    """A shapely point for each row's `lon` and `lat`, or None where one is missing."""
    xy = table[["lon", "lat"]].to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(xy).any(1), None, shapely.points(xy))


def _placed(table: pd.DataFrame, shapes: Callable[[], Any] | None, figure: str | None) -> Content:
    if shapes:
        return Content(table, shapes(), figure)
    is_whole = table["lat"].notna().any() and table["lat"].isna().equals(table["lon"].isna())
    return Content(table, points(table), figure, ("lat", "lon") if is_whole else ())


def _format(path: Path) -> _Format:
    return _FORMATS.get(path.suffix.lower(), _FORMATS[".csv"])
