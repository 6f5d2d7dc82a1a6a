"""Writes GeoJSON through GDAL. Each column keeps its name and its type."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from coordinator.tables.outputs.column_types import DIGITS, gdal_column
from coordinator.tables.outputs.content import Content

_OPTIONS = {
    "WRITE_NAME": "NO",
    "COORDINATE_PRECISION": 7,  # a centimetre
    "SIGNIFICANT_FIGURES": DIGITS,
    "AUTODETECT_JSON_STRINGS": "NO",  # a user's text stays text
}


def write_geojson(content: Content, path: Path) -> None:
    """Writes a feature for each row, in WGS84."""
    # Not `write_arrow`, which merges columns whose names differ only in case.
    from pyogrio.raw import write

    columns = {
        str(name): gdal_column(str(name), _plain(column), "GeoJSON")
        for name, column in content.table.items()
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the lack of a CRS
        write(
            buffer,
            shapely.to_wkb(content.shapes),
            [_array(column) for column in columns.values()],
            list(columns),
            [column.isna().to_numpy() for column in columns.values()],
            driver="GeoJSON",
            geometry_type="Unknown",
            layer_options=_OPTIONS,
        )
    path.write_bytes(buffer.getbuffer())


def _plain(column: "pd.Series") -> "pd.Series":
    """As booleans, finite numbers or text, which is all that a property can be."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        column = column.astype(object).convert_dtypes()
    if column.dtype.kind == "M":
        return column.map(lambda time: time.isoformat(timespec="seconds"), "ignore").astype("str")
    if column.dtype.kind == "m":
        return column.map(pd.Timedelta.isoformat, "ignore").astype("str")
    if column.dtype == object:
        return column.map(_text, "ignore").astype("str")
    if column.dtype.kind == "f":
        return column.replace([np.inf, -np.inf], np.nan)
    return column if column.dtype.kind in "iub" else column.astype("str")


def _text(value: object) -> str:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    is_nested = isinstance(value, list | tuple | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_nested else str(value)


def _array(column: "pd.Series") -> np.ndarray:
    kinds = {"b": (bool, False), "i": (np.int64, 0), "f": (float, np.nan)}
    kind, missing = kinds.get(column.dtype.kind, (object, None))
    return column.to_numpy(kind, na_value=missing)
