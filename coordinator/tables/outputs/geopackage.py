"""Writes a GeoPackage: one layer in WGS84, and the style that QGIS gives it."""

import io
import itertools
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import shapely

from coordinator.errors import InputError
from coordinator.progress import log
from coordinator.tables.outputs.column_types import gdal_column, typed
from coordinator.tables.outputs.content import Content, DoesNotFit
from coordinator.tables.outputs.legend import legend
from coordinator.tables.outputs.qgis_style import style

MAX_COLUMNS = 1998  # SQLite's 2,000, less the row's number and its geometry
_KINDS = ("Point", "LineString", "Polygon")  # by their dimension
_AS_MULTI = (shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)
_RESERVED = ("gpkg", "sqlite_", "rtree_", "layer_styles")
_STYLES = """
CREATE TABLE layer_styles (
    id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    f_table_catalog TEXT DEFAULT '', f_table_schema TEXT DEFAULT '',
    f_table_name TEXT, f_geometry_column TEXT,
    styleName TEXT, styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN,
    description TEXT, owner TEXT, ui TEXT,
    update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
);
INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id)
VALUES ('layer_styles', 'attributes', 'layer_styles', 0);
"""


def check_closed(path: Path) -> None:
    """Refuses to replace a GeoPackage that a GIS is editing.

    SQLite would replay the old file's log of edits onto the new one.
    """
    edits = Path(f"{path.resolve()}-wal")
    if edits.is_file() and edits.stat().st_size:
        raise InputError(f"{path} is being edited, as {edits.name} shows; close it in your GIS")


def write_geopackage(content: Content, path: Path) -> None:
    """Writes the rows as one layer named after the file, coloured by the `figure`."""
    import pyogrio

    table = content.table.drop(columns=[*content.in_shapes])
    if (width := table.shape[1]) > MAX_COLUMNS:
        raise DoesNotFit(f"a GeoPackage holds {MAX_COLUMNS:,} columns, and this has {width:,}")
    columns = _with_distinct_names(typed(table), content.figure)
    taken = {name.lower() for name in columns}
    key, geometry, layer = _free("fid", taken), _free("geom", taken), _layer_name(path)
    shapes, kind, dimension = _of_one_kind(content.shapes)
    arrays = {
        name: pyarrow.array(gdal_column(name, column, "a GeoPackage"), from_pandas=True)
        for name, column in columns.items()
    }
    # In memory, as pyogrio takes a path with `!` in it for one inside an archive.
    buffer = io.BytesIO()
    pyogrio.write_arrow(
        pyarrow.table(
            arrays | {geometry: pyarrow.array(shapely.to_wkb(shapes, output_dimension=2), "binary")}
        ),
        buffer,
        layer,
        "GPKG",
        geometry,
        kind,
        "EPSG:4326",
        dataset_options={"VERSION": "1.2"},  # QGIS on an older GDAL warns of later ones
        layer_options={"FID": key, "GEOMETRY_NAME": geometry},
    )
    path.write_bytes(buffer.getbuffer())
    figure = content.figure if content.figure in columns else None
    is_share = figure == "gain" or bool(table.attrs.get("is_share"))
    shown = legend(figure, columns[figure], is_share) if figure else None
    places = len(pd.DataFrame(shapely.bounds(shapes)).drop_duplicates())
    _add_style(path, layer, geometry, style(shown, dimension, places))


def _with_distinct_names(
    columns: list[tuple[str, "pd.Series"]], figure: str | None
) -> dict[str, "pd.Series"]:
    """SQLite ignores case. Of such twins, Leafcast's own in lower case keeps its name."""
    names = [name for name, _ in columns]
    taken, kept = {name.lower() for name in names}, set()
    for i in sorted(range(len(names)), key=lambda i: (names[i] != figure, not names[i].islower())):
        if not names[i] or names[i].lower() in kept:
            renamed = _free(names[i] or "column", taken)
            log.warning(f"a GeoPackage needs distinct names, so '{names[i]}' is '{renamed}' there")
            names[i] = renamed
            taken.add(renamed.lower())
        kept.add(names[i].lower())
    return {name: column for name, (_, column) in zip(names, columns, strict=True)}


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each.lower() not in taken)


def _layer_name(path: Path) -> str:
    name = re.sub(r"\W+", "_", path.stem).strip("_")
    return (
        name if name and not name.lower().startswith(_RESERVED) else f"leafcast_{name}".strip("_")
    )


def _of_one_kind(given: Any) -> tuple[Any, str, int]:
    """The shapes, the layer's type, and the dimension that most of them have."""
    shapes = np.array(given, object)
    shapes[shapely.is_empty(shapes)] = None
    is_there = ~shapely.is_missing(shapes)
    dimensions = np.bincount(shapely.get_dimensions(shapes[is_there]), minlength=1)
    dimension, types = int(dimensions.argmax()), shapely.get_type_id(shapes)
    is_collection = types == shapely.GeometryType.GEOMETRYCOLLECTION
    if np.count_nonzero(dimensions) > 1 or is_collection.any():
        return shapes, "Unknown", dimension
    is_multi = types >= shapely.GeometryType.MULTIPOINT
    if not is_multi.any():
        return shapes, _KINDS[dimension], dimension
    if (is_single := is_there & ~is_multi).any():
        shapes[is_single] = _AS_MULTI[dimension](shapes[is_single, None])
    return shapes, f"Multi{_KINDS[dimension]}", dimension


def _add_style(path: Path, layer: str, geometry: str, qml: str) -> None:
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(_STYLES)
            database.execute(
                "INSERT INTO layer_styles (f_table_name, f_geometry_column, styleName, styleQML, "
                "useAsDefault) VALUES (?, ?, 'Leafcast', ?, 1)",
                (layer, geometry, qml),
            )
    except sqlite3.OperationalError as error:  # such as a full disk
        raise InputError(f"cannot write {path.name} ({error}); choose another place") from None
