"""Positions in two columns or one, as text or geometry, in degrees or any projected system."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator import geo
from coordinator.arrays import Floats, looked_up
from coordinator.errors import InputError, some
from coordinator.tables import names
from coordinator.tables.columns.numbers import is_missing, read_numbers, to_floats
from coordinator.tables.columns.shapes import middles
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import GEOMETRY, Sheet

_ANGLE = re.compile(
    r"([NSEW]?)\s*([+-]?[\d.,]+)\s*[°º]?\s*(?:([\d.,]+)\s*['′]\s*)?(?:([\d.,]+)\s*(?:\"|″|'')\s*)?([NSEW]?)"
)
_PAIR = r"^[(\[]?\s*([+-]?\d+(?:\.\d+)?)\s*[,; ]\s*([+-]?\d+(?:\.\d+)?)\s*[)\]]?$"
_PAIR_WITH_COMMAS = r"^[(\[]?\s*([+-]?\d+,\d+)\s*(?:[; ]|, )\s*([+-]?\d+,\d+)\s*[)\]]?$"
_LIKE_A_PLACE = (
    r"(?i)[(\[]?\s*[+-]?\d+[.,]?\d*[,; ]+[+-]?\d+[.,]?\d*\s*[)\]]?$"
    r"|\{|srid=|(multi)?(point|line|polygon|geometryc)\w*( z)? ?\("
)
_METRES = 1000  # coordinates beyond this are not mistyped degrees


@dataclass(frozen=True)
class Positions:
    """Each row's WGS84 degrees, NaN where it has none, and the columns that they came from."""

    lat: Floats
    lon: Floats
    columns: list[str]
    shapes: Any = None  # the rows' geometry in degrees, if they have one
    decimal: str = ""  # the sign that the file uses


def position_columns(sheet: Sheet, layout: Layout) -> list[str]:
    """The one or two columns that hold the positions; an empty list if there are none."""
    if layout.position:
        return sheet.need_several(layout.position, "--position")
    degrees = [sheet.find(names.LAT), sheet.find(names.LON)]
    plane = [sheet.find(names.EAST), sheet.find(names.NORTH)]
    if not all(degrees) and not all(plane):  # such as start_lat and start_lng
        degrees = [_ending_in(sheet, names.LAT[:2]), _ending_in(sheet, names.LON[:4])]
    single = [
        name
        for usual in names.POSITION
        if (name := sheet.find([usual])) and _holds_places(sheet, name)
    ]
    choices: list[Sequence[str | None]] = [degrees, single[:1], plane]
    if layout.crs:
        choices.reverse()
    if GEOMETRY in sheet.frame and sheet.frame[GEOMETRY].notna().any():
        return [GEOMETRY]
    return next(
        ([str(name) for name in choice] for choice in choices if choice and all(choice)), []
    )


def read_positions(sheet: Sheet, layout: Layout) -> Positions:
    """Finds a sheet's positions and converts them to WGS84 degrees.

    A line counts at its middle. It refuses a sheet that has none, and a position off the Earth.
    """
    columns = position_columns(sheet, layout)
    if not columns:
        lacking = (
            "lon" if sheet.find(names.LAT) else "lat" if sheet.find(names.LON) else "lat and lon"
        )
        raise InputError(
            f"{sheet.source} has no coordinates: its header lacks {lacking} (it has "
            f"{some(sheet.columns)}); name them with --position, or supply them with --locations"
        )
    system = _system(layout.crs or (sheet.crs if columns == [GEOMETRY] else None))
    projected = system is not None and not system.is_geographic
    shapes, decimal = None, ""
    if len(columns) == 2:
        first, second = (_coordinates(sheet, name, layout, projected) for name in columns)
        east_first = _is_east_first(columns, projected)
        x, y = (first, second) if east_first else (second, first)
        columns = columns[::-1] if east_first else columns
        sample = "".join(map(str, sheet.frame[columns[0]].head(20)))
        decimal = "" if projected else "," if "," in sample else "." * ("." in sample)
    else:
        x, y, shapes = _from_one_column(sheet, columns[0], layout, projected)
    nowhere = (x == 0) & (y == 0)
    if system is not None:
        x, y, shapes = _to_degrees(sheet, columns[0], system, x, y, shapes)
    if nowhere.any():
        x, y = np.where(nowhere, 0, x), np.where(nowhere, 0, y)
    _check_range(sheet, columns, y, x)
    return Positions(y, x, columns, shapes, decimal)


def _ending_in(sheet: Sheet, usual: tuple[str, ...]) -> str | None:
    found = [name for name in sheet.columns if set(re.split(r"[\W_]+", name.lower())) & set(usual)]
    return found[0] if len(found) == 1 else None


def _holds_places(sheet: Sheet, column: str) -> bool:
    """A column named `location` may hold addresses."""
    text = sheet.frame[column].head(200).astype("str").str.strip()
    return bool(text.str.match(_LIKE_A_PLACE).any())


def _is_east_first(columns: list[str], projected: bool) -> bool:
    first, second = (names.without_units(name) for name in columns)
    if (
        first in names.LON + names.EAST
        or first.endswith(names.LON[:4])
        or second in names.LAT + names.NORTH
    ):
        return True
    return projected and not (first in names.LAT + names.NORTH or second in names.LON + names.EAST)


def _coordinates(sheet: Sheet, column: str, layout: Layout, projected: bool) -> Floats:
    if sheet.frame[column].dtype.kind in "iuf":
        return read_numbers(sheet, column, layout)
    codes, text = sheet.distinct(column)
    text = text.str.replace("−", "-", regex=False).str.removeprefix("'")
    values = to_floats(text)
    odd = np.isnan(values) & ~is_missing(text, Layout())
    if projected and (odd.any() or np.nanmax(np.abs(values), initial=0) < _METRES):
        return read_numbers(sheet, column, layout)  # metres may have thousands
    if odd.any():
        values = values.copy()
        values[odd] = [_angle(each) for each in text[odd]]
        if (wrong := odd & np.isnan(values)).any():
            raise sheet.error(wrong[codes], column, "is not a number; write degrees, such as 52.52")
    return looked_up(values, codes)


def _angle(text: str) -> float:
    """Such as 52.5 N or 13°24'18"E."""
    if not (parts := _ANGLE.fullmatch(text.upper())):
        return np.nan
    try:
        degrees, minutes, seconds = (
            float((each or "0").replace(",", ".")) for each in parts.groups()[1:4]
        )
    except ValueError:
        return np.nan
    negative = parts[2].startswith("-") or (parts[1] or parts[5]) in ("S", "W")
    return (abs(degrees) + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def _from_one_column(
    sheet: Sheet, column: str, layout: Layout, projected: bool
) -> tuple[Floats, Floats, Any]:
    if column == GEOMETRY:
        shapes = sheet.frame[column].to_numpy()
        return *middles(shapes), shapes
    codes, text = sheet.distinct(column)
    missing = is_missing(text, Layout())
    pairs = text.str.extract(_PAIR).fillna(text.str.extract(_PAIR_WITH_COMMAS)).fillna("")
    first, second = to_floats(pairs[0].astype("str")), to_floats(pairs[1].astype("str"))
    if not np.isnan(first).all():
        # Square brackets are GeoJSON's order; otherwise degrees come as latitude, longitude.
        east_first = projected or text.str.startswith("[").any() or np.nanmedian(np.abs(first)) > 90
        if (
            not east_first
            and not text[~missing].str.contains(r"[,;]").any()
            and np.nanmax(np.abs(second)) <= 90
        ):
            raise sheet.error(
                ~missing[codes], column, "may start with either coordinate; write 'lat, lon' or WKT"
            )
        x, y, shapes = *((first, second) if east_first else (second, first)), None
    else:
        wkt = text.str.replace(r"(?i)^srid=\d+;", "", regex=True).to_numpy(object)
        is_json = text.str.startswith("{").to_numpy(bool)
        shapes = shapely.from_wkt(np.where(is_json | missing, None, wkt), on_invalid="ignore")
        shapes[is_json] = shapely.from_geojson(wkt[is_json], on_invalid="ignore")
        x, y = middles(shapes)
        missing = missing | shapely.is_empty(shapes)
    if (wrong := np.isnan(x) & ~missing).any():
        raise sheet.error(wrong[codes], column, "is no position; write 'lat, lon' or WKT")
    return x[codes], y[codes], None if shapes is None else shapes[codes]


def _system(crs: str | None) -> Any:
    """None for plain WGS84 degrees."""
    if not crs:
        return None
    try:
        return geo.coordinate_system(crs)
    except geo.UnknownSystem:
        raise InputError(
            f"no coordinate system '{crs[:60]}'; give --crs a code such as EPSG:25833"
        ) from None


def _to_degrees(
    sheet: Sheet, column: str, system: Any, x: Floats, y: Floats, shapes: Any
) -> tuple[Floats, Floats, Any]:
    try:
        convert = geo.to_wgs84(system)
    except geo.UnknownSystem:
        raise InputError(
            f"{system.name} cannot be turned into degrees; give another --crs"
        ) from None
    lon, lat = convert(x, y)
    known = ~np.isnan(x + y) & ((x != 0) | (y != 0))
    if known.any() and not system.is_geographic:
        west, south, east, north = (
            system.area_of_use.bounds if system.area_of_use else (-180, -90, 180, 90)
        )
        # Countries use one zone well beyond its strip.
        inside = (
            (south - 3 < lat)
            & (lat < north + 3)
            & ((west > east) | ((west - 12 < lon) & (lon < east + 12)))
        )
        if inside[known].mean() < 0.5 or np.abs([x[known], y[known]]).max() <= 180:
            raise sheet.error(
                known,
                column,
                f"lies outside {system.name}; check --crs, and that --position is EAST,NORTH",
            )
    if shapes is not None:
        shapes = shapely.transform(shapes, lambda xy: np.column_stack(convert(*xy.T)))
    return np.where(known, lon, np.nan), np.where(known, lat, np.nan), shapes


def _check_range(sheet: Sheet, columns: list[str], lat: Floats, lon: Floats) -> None:
    if not ((lat > 90) | (lat < -90) | (lon > 180) | (lon < -180)).any():
        return
    size = pd.Series(np.maximum(np.abs(lat), np.abs(lon)))
    if size[size > 0].median() > _METRES:
        raise sheet.error(
            (size > _METRES).to_numpy(),
            columns[0],
            "looks like metres; name the system with --crs EPSG:N",
        )
    for values, column, name, limit in (
        (lat, columns[0], "latitude", 90),
        (lon, columns[-1], "longitude", 180),
    ):
        if (beyond := np.abs(values) > limit).any():
            raise sheet.error(
                beyond,
                column,
                f"is no {name}, which runs from -{limit} to {limit}; mend it, or check --position",
            )
