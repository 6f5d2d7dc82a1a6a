"""What a fleet has reported, as a counts table."""

from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.fleet.ledger import Entry, Ledger
from coordinator.fleet.store import Post, Store
from coordinator.tables.collected import AT_LEAST, AT_MOST, IMPLIED, SOURCE
from coordinator.tables.layout import Layout
from coordinator.tables.sources import Opener

COLUMNS = ["sensor_id", "lat", "lon", "time", "value", SOURCE, AT_LEAST, AT_MOST, "node_id"]


def check_target(path: Path) -> None:
    """`collect` writes its file anew each time, so it must be no other counts."""
    if path.is_file() and path.stat().st_size and not Opener(Layout()).sheet(path).find([AT_LEAST]):
        raise InputError(f"{path} is not from `collect`, and would be lost; give -o another name")


def collected(store: Store) -> tuple[pd.DataFrame, int]:
    """The table, and the intervals between a node's first and last row that stay unknown."""
    ledger, zone = Ledger(store), store.timezone()
    parts, unknown = [], 0
    for name, member in store.members(retired_too=True).items():
        if entries := dict(sorted(ledger.entries(name).items())):
            parts.append(_rows(member.post, entries, zone))
            seconds = np.array(
                [each.manifest.settings.interval_seconds for each in entries.values()]
            )
            unknown += int(np.maximum(np.diff(list(entries)) // seconds[:-1] - 1, 0).sum())
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS), unknown


def _rows(post: Post, entries: dict[int, Entry], zone: str) -> pd.DataFrame:
    value = np.array([each.value for each in entries.values()])
    source = np.array([each.source for each in entries.values()])
    settings = [each.manifest.settings for each in entries.values()]
    watched = np.array([each.strategy in ("surprise", "delta") for each in settings])
    # GEH < t for hourly flows means (a - b)**2 < k * (a + b) for counts of the interval.
    k = np.array([each.tolerance_tenths**2 * each.interval_minutes / 12000 for each in settings])
    reach = np.sqrt(k * k / 4 + 2 * k * value)
    low = np.where(source == IMPLIED, np.clip(np.floor(value + k / 2 - reach) + 1, 0, value), value)
    high = np.where(source == IMPLIED, np.maximum(np.ceil(value + k / 2 + reach) - 1, value), value)
    time = pd.to_datetime(list(entries), unit="s", utc=True).tz_convert(zone).tz_localize(None)
    lat, lon = np.array([each.manifest.position for each in entries.values()]).T / 1e6
    site = [each.manifest.site or post.name for each in entries.values()]
    bounds = np.where(watched, [low, high], np.nan)
    cells = [site, lat, lon, time, value, source, *bounds, post.name]
    return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)) | post.covariates)
