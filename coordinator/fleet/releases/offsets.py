"""A time zone's coming changes of offset, in the form that a manifest carries."""

from datetime import UTC, datetime
from functools import cache

import numpy as np
import pandas as pd

YEARS = 10


@cache
def _changes(zone: str, first_year: int, last_year: int) -> tuple[int, ...]:
    steps = pd.date_range(f"{first_year}-01-01", f"{last_year + 1}-01-01", freq="15min", unit="s")
    local = steps.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    minute = steps.to_numpy().astype(np.int64) // 60
    offset = local.to_numpy().astype(np.int64) // 60 - minute
    changes = np.flatnonzero(np.diff(offset)) + 1
    waits = np.diff(minute[changes], prepend=0)
    return (int(offset[0]), *np.column_stack([waits, offset[changes]]).ravel().tolist())


def coming_offsets(zone: str, utc: int, since_year: int = 9999) -> list[int]:
    """Returns a zone's offset from UTC, then a wait and a new offset for each change.

    All are in minutes, and the first wait counts from 1970. They span whole years, so that releases
    within one year agree. Earlier years, back to `since_year`, serve for rehearsals.
    """
    year = datetime.fromtimestamp(utc, UTC).year
    return list(_changes(zone, min(max(since_year, year - YEARS), year), year + YEARS))


def phase_seconds(offsets: list[int], interval_minutes: int) -> int:
    """Returns the seconds to add to UTC so that intervals start with the local standard day."""
    return min(offsets[::2]) % interval_minutes * 60
