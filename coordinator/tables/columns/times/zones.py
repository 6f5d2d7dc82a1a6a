"""The time zone that a table's times are local to."""

from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, closest


def zone_at(
    lat: ArrayLike, lon: ArrayLike, chosen: str | None = None, rows: Ints | None = None
) -> str:
    """The name of the time zone at the middle site by longitude, or else the `chosen` one.

    Each position counts for its number of `rows`. With no position, the zone is UTC.
    """
    if chosen:
        check_zone(chosen)
        return chosen
    from tzfpy import get_tz

    lat, lon = np.asarray(lat), np.asarray(lon)
    known = ~np.isnan(lat + lon) & ((lat != 0) | (lon != 0))
    if not known.any():
        return "UTC"
    lat, lon = lat[known], lon[known]
    if rows is None:
        middle = np.argpartition(lon, len(lon) // 2)[len(lon) // 2]
    else:
        order = np.lexsort((lat, lon))
        below = np.cumsum(rows[known][order])
        middle = order[np.searchsorted(below, below[-1] // 2, "right")]
    return str(get_tz(float(lon[middle]), float(lat[middle]))) or "UTC"


def check_zone(name: str) -> None:
    """Refuses a name that is no time zone, and suggests the closest one."""
    if name not in (zones := available_timezones()):
        raise InputError(f"no time zone '{name}'; the closest is '{closest(name, zones)[0]}'")


def utc_seconds(local: "pd.Series", earlier: ArrayLike, zone: str) -> Ints:
    """Local times as seconds since 1970 in UTC.

    `earlier` says which rows of an hour that a clock change repeats are its first round.
    """
    aware = local.dt.tz_localize(zone, ambiguous=np.asarray(earlier), nonexistent="shift_forward")
    seconds: Ints = aware.dt.tz_convert(None).to_numpy("datetime64[s]").astype(np.int64)
    return seconds


def is_repeated(local: "pd.Series", zone: str) -> Bools:
    """Whether the clocks show each time twice, as they are put back."""
    aware = local.dt.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward")
    return np.asarray(aware.isna() & local.notna())


def is_skipped(local: "pd.Series", zone: str) -> Bools:
    """Whether the clocks never show each time, as they are put forward."""
    aware = local.dt.tz_localize(zone, ambiguous=np.ones(len(local), bool), nonexistent="NaT")
    return np.asarray(aware.isna() & local.notna())
