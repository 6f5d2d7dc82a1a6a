"""Files with geometry: GeoJSON, GeoPackage, Shapefile and OpenStreetMap extracts."""

import codecs
import glob
import json
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import shapely
from shapely.geometry import shape

from coordinator.errors import InputError, some
from coordinator.tables.formats.text import unknown_encoding
from coordinator.tables.sheet import GEOMETRY, Sheet, check_width, unambiguous, with_lists_as_text

# GDAL picks its driver by content, and some drivers follow links to other files and hosts.
_SIGNATURES = {
    ".gpkg": b"SQLite format 3",
    ".shp": b"\0\0\x27\x0a",
    ".pbf": b"OSMHeader",
    ".osm": b"<osm",
}
GDAL_SUFFIXES = tuple(_SIGNATURES)


def read_geojson(source: str, text: str) -> Sheet:
    """Reads GeoJSON, or a JSON list of records, as a sheet with a row for each feature."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{source} nests too deeply, or has too long a number, for GeoJSON"
        ) from None
    if isinstance(document, list) and document and all(isinstance(row, dict) for row in document):
        document = {
            "type": "FeatureCollection",
            "features": [{"properties": row} for row in document],
        }
    kind = document.get("type") if isinstance(document, dict) else None
    features = [document] if kind == "Feature" else document.get("features") if kind else None
    if not isinstance(features, list):
        raise InputError(f"{source} is JSON, but no GeoJSON FeatureCollection; export it as one")
    rows, shapes = [], []
    for number, feature in enumerate(features, 1):
        try:
            rows.append(dict(feature.get("properties") or {}))
            shapes.append(shape(feature["geometry"]) if feature.get("geometry") else None)
        except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError):
            raise InputError(
                f"{source}, row {number}: not a valid GeoJSON feature; mend it"
            ) from None
    titles = list(dict.fromkeys(name for row in rows for name in row))
    check_width(source, len(titles))
    columns = {name: _column([row.get(name) for row in rows]) for name in titles}
    frame = pd.DataFrame(columns | {GEOMETRY: pd.Series(shapes, dtype=object)})
    crs = pd.json_normalize({"crs": document.get("crs")}).get("crs.properties.name")
    return Sheet(source, _numbered(frame), crs=None if crs is None else str(crs.iloc[0]))


def read_gdal(source: str, path: Path, layer: str | None, encoding: str | None) -> Sheet:
    """Reads one layer of a GeoPackage, Shapefile or OpenStreetMap extract as a sheet.

    Without a `layer`, it takes an extract's lines, and of other files the only layer, or the only
    one of lines.
    """
    import pyarrow
    import pyogrio

    suffix = path.suffix.lower()
    damaged = InputError(f"{source} is damaged or lacks a part; download or export it again")
    with path.open("rb") as file:
        start = file.read(1024)
    is_xml_or_pbf = suffix in (".osm", ".pbf")
    if b"VRT" in start or not (
        _SIGNATURES[suffix] in start if is_xml_or_pbf else start.startswith(_SIGNATURES[suffix])
    ):
        raise damaged
    try:
        with warnings.catch_warnings(action="ignore"), _plainly_named(path.resolve()) as plain:
            layers = {name: kind for name, kind in pyogrio.list_layers(plain) if kind}
            layer = layer or ("lines" if is_xml_or_pbf else _only_layer(source, layers))
            if layer not in layers:
                raise InputError(f"{source}: no layer '{layer}'; it has {some(layers)}")
            # GDAL knows fewer names for an encoding than Python.
            charset = codecs.lookup(encoding).name if encoding and suffix == ".shp" else None
            meta, table = pyogrio.read_arrow(
                plain, layer, encoding=charset, datetime_as_string=True
            )
            table.validate(full=True)  # or bad text fails far from here
            column = meta["geometry_name"] or "wkb_geometry"
            frame = table.drop_columns(column).to_pandas(integer_object_nulls=True)
            frame[GEOMETRY] = shapely.from_wkb(table[column].to_numpy(zero_copy_only=False))
    except LookupError:
        raise unknown_encoding(encoding) from None
    except (UnicodeError, pyarrow.ArrowInvalid):
        raise InputError(f"{source} is not UTF-8 text; name its encoding with --encoding") from None
    except (RuntimeError, OSError, shapely.errors.ShapelyError):
        raise damaged from None
    return Sheet(source, _numbered(with_lists_as_text(frame)), crs=meta["crs"])


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """pyogrio takes what follows a `!` for a member of an archive."""
    if "!" not in str(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        for part in path.parent.glob(f"{glob.escape(path.stem)}.*"):
            shutil.copyfile(part, Path(folder, part.name.replace("!", "_")))
        yield Path(folder, path.name.replace("!", "_"))


def _only_layer(source: str, layers: dict[str, str]) -> str:
    lines = [name for name, kind in layers.items() if "Line" in kind]
    if len(layers) != 1 and len(lines) != 1:
        raise InputError(f"{source} has the layers {some(layers)}; choose one with --sheet")
    return (lines or list(layers))[0]


def _column(values: list[Any]) -> "pd.Series":
    """Properties keep their type, unless the types are mixed."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or (kinds == {int} and all(abs(each or 0) < 2**63 for each in values)):
        return pd.Series(pd.array(values))
    if kinds in ({float}, {int, float}):
        return pd.Series(values, dtype=float)
    return pd.Series(map(_text, values), dtype="str")


def _text(value: object) -> str | None:
    if isinstance(value, float):
        return unambiguous(value)
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
