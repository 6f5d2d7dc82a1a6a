"""A weather year, as pvlib reads it: EPW, TMY3, or the CSV or JSON of PVGIS."""

import io
from pathlib import Path
from typing import Any

import pandas as pd

from coordinator.errors import InputError
from coordinator.extras import require
from coordinator.plurals import number_of

HOURS = 8760
_MAX_BYTES = 20_000_000
_YEAR = 2023  # any without a leap day
_POSSIBLE = {"ghi": (-50, 2000), "dni": (-50, 2000), "dhi": (-50, 2000), "temp_air": (-90, 65)}
_MOST_MISSING_HOURS = 72


def read_weather(path: Path) -> tuple[pd.DataFrame, float, float]:
    """Light and temperature at the middle of each hour of a year in UTC; latitude; longitude."""
    require("solar")
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over 20 MB, the limit for a weather year")
    try:
        hours, place = _parsed(path)
        hours = hours[list(_POSSIBLE)].astype(float).tz_convert("UTC")
        lat, lon = float(place["latitude"]), float(place["longitude"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"{path} is no weather year; give an EPW, TMY3 or PVGIS typical year, as downloaded"
        ) from None
    for name, (low, high) in _POSSIBLE.items():  # each format marks a gap with its own number
        hours[name] = hours[name].where(hours[name].between(low, high))
    year = pd.date_range(f"{_YEAR}-01-01 00:30", periods=HOURS, freq="h", tz="UTC")
    hours = hours.groupby(hours.index.strftime("%m%d%H")).mean().reindex(year.strftime("%m%d%H"))
    if (missing := hours.isna().any(axis=1).sum()) > _MOST_MISSING_HOURS:
        raise InputError(
            f"{path} lacks light or temperature in {number_of(missing, 'hour')}; give a whole year"
        )
    hours["temp_air"] = hours["temp_air"].interpolate(limit_direction="both")
    return hours.fillna(0).set_axis(year), lat, lon


def _parsed(path: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Each row at the middle of its hour."""
    from pvlib import iotools

    text, half_hour = path.read_text("utf-8-sig", "replace"), pd.Timedelta(minutes=30)
    if text.startswith("LOCATION"):
        hours, place = iotools.read_epw(io.StringIO(text))
        return hours.shift(freq=half_hour), place
    if text.startswith("Latitude"):
        hours, about = iotools.read_pvgis_tmy(io.BytesIO(text.encode()), "csv")
        return hours, about["inputs"]
    if text.startswith("{"):
        hours, about = iotools.read_pvgis_tmy(io.StringIO(text), "json")
        return hours, about["inputs"]["location"]
    hours, place = iotools.read_tmy3(io.StringIO(text))
    return hours.shift(freq=-half_hour), place
