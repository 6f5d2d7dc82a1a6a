"""Writes tables as CSV, Parquet or GeoJSON, by the name of the file."""

import gzip
import json
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow
import shapely
from pyarrow import csv

from coordinator.errors import InputError
from coordinator.tables.columns.numbers import unambiguous
from coordinator.tables.outputs.atomic import replacing

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"[\s+\-\d.,;eE]*"  # numbers and positions, which a spreadsheet cannot run
_NEEDS_QUOTES = r'[,"\r\n]'
_UNWRITABLE = (".xlsx", ".xls", ".ods", ".gpkg", ".shp", ".zip", ".tsv")


def check_writable(path: Path) -> None:
    """For use before long work."""
    if path.suffix.lower() in _UNWRITABLE:
        raise InputError(f"cannot write {path}; name it .csv, .csv.gz, .parquet or .geojson")


def write_table(table: pd.DataFrame, path: Path, shapes: Callable[[], Any] | None = None) -> None:
    """GeoJSON takes its geometry from `shapes()`, or else from lat and lon."""
    check_writable(path)
    suffix = path.suffix.lower()
    with replacing(path) as staged:
        if suffix == ".parquet":
            table.to_parquet(staged, index=False)
        elif suffix in (".geojson", ".json"):
            staged.write_text(_geojson(table, shapes() if shapes else points(table)), "utf-8")
        elif suffix == ".gz":
            with staged.open("wb") as file, gzip.GzipFile("", "wb", 3, file, mtime=0) as packed:
                _write_csv(table, packed)  # type: ignore[arg-type]
        else:
            with staged.open("wb") as file:
                _write_csv(table, file)


def points(table: pd.DataFrame) -> Any:
    xy = table[["lon", "lat"]].to_numpy(float)
    return np.where(np.isnan(xy).any(1), None, shapely.points(xy))


def _write_csv(table: pd.DataFrame, file: IO[bytes]) -> None:
    header = _as_text(pd.Series(table.columns, dtype="str"))
    file.write(pd.DataFrame(columns=header).to_csv(index=False, lineterminator="\n").encode())
    columns = [_csv_column(table.iloc[:, i]) for i in range(table.shape[1])]
    quoted = any(each.dtype == "str" and each.str.contains(_NEEDS_QUOTES).any() for each in columns)
    cells = pyarrow.table({str(i): pyarrow.array(each) for i, each in enumerate(columns)})
    csv.write_csv(
        cells,
        file,
        csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none"),
    )


def _csv_column(column: "pd.Series") -> "pd.Series":
    if column.dtype.kind == "M":
        codes, times = pd.factorize(column, use_na_sentinel=False)
        return pd.Series(times.strftime("%Y-%m-%dT%H:%M:%S"), dtype="str").take(codes)
    if column.dtype.kind == "f" and column.name not in ("lat", "lon"):
        # If every fraction has three digits, they would read as thousands.
        fractions = column.to_numpy(float, na_value=np.nan)
        fractions = fractions[fractions != np.floor(fractions)]
        if len(fractions) and all(
            unambiguous(each) != repr(each) for each in fractions[:1000].tolist()
        ):
            return column.map(unambiguous, na_action="ignore").astype("str")
    return column if column.dtype.kind in "iufb" else _as_text(column.astype("str"))


def _as_text(text: "pd.Series") -> "pd.Series":
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return text.where(~risky | text.str.fullmatch(_HARMLESS), "'" + text)


def _geojson(table: pd.DataFrame, shapes: Any) -> str:
    rounded = shapely.transform(shapes, lambda xy: xy.round(7))
    rows = json.loads(
        table.to_json(
            orient="records",
            date_format="iso",
            date_unit="s",
            double_precision=15,
            default_handler=str,
        )
    )
    features = ",\n".join(
        f'{{"type":"Feature","properties":{json.dumps(row, ensure_ascii=False)},'
        f'"geometry":{geometry or "null"}}}'
        for row, geometry in zip(rows, shapely.to_geojson(rounded), strict=True)
    )
    return f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n'
