"""What was understood of a file: enough to see at a glance whether it was read as meant."""

import numpy as np
import pandas as pd

from coordinator import geo
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from coordinator.tables.counts.intervals import steps
from coordinator.tables.counts.parts import groups, places_of, site_keys
from coordinator.tables.roads.joining import site_labels
from edge.units import DAY_SECONDS

_FAR_KM = 50
_FAR_RATIO = 5  # times the reach of the other sites
_UNITS = {"day": DAY_SECONDS, "hour": 3600, "minute": 60, "second": 1}


def describe(counts: pd.DataFrame) -> str:
    """The lines that `import` prints: rows, sites, extent, period, interval and values."""
    lat, lon, value = counts["lat"], counts["lon"], counts["value"]
    sites = counts.iloc[places_of(counts)[0]]
    north_km, east_km = (
        np.ptp(geo.to_metres(sites["lat"], sites["lon"], (lat.mean(), lon.iloc[0])), axis=1) / 1000
    )
    lines = {
        "rows": f"{len(counts):,}",
        "sites": f"{groups(counts, site_keys(counts)).max() + 1:,}",
        "extent": f"latitude {lat.min():.5f} to {lat.max():.5f}, longitude {lon.min():.5f} to "
        f"{lon.max():.5f} ({north_km:,.1f} by {east_km:,.1f} km)",
        "period": "none",
        "interval": "none: each row stands for its site as a whole",
        "typical": f"{value.median():,.6g} (the median)",
        "values": f"{value.min():,.10g} to {value.max():,.10g}, sum {value.sum():,.2f}",
    }
    if "time" in counts:
        lines |= _of_time(counts)
    return "\n".join(f"{name:<10}{text}" for name, text in lines.items())


def _of_time(counts: pd.DataFrame) -> dict[str, str]:
    time, step = counts["time"], steps(counts)
    lines = {"period": f"{time.min():%Y-%m-%d %H:%M} to {time.max():%Y-%m-%d %H:%M}"}
    if np.isnan(step).any():
        return lines | {"interval": "unknown: no site has two readings"}
    usual, *others = pd.Series(step).value_counts().index
    if usual > DAY_SECONDS:
        return lines | {"interval": "over a day: the counts are taken for separate surveys"}
    lines["interval"] = _length(usual)
    if others:
        lines["interval"] += f"; in some rows {', '.join(map(_length, others[:3]))}"
    alike = counts[step == usual]
    lines["typical"] = f"{alike['value'].median():,.6g} in {_length(usual)} (the median)"
    by_hour = alike["value"].groupby(alike["time"].dt.hour).mean()
    if usual <= 3600 and len(by_hour) > 1:
        lines["typical"] += f"; the day is highest from {by_hour.idxmax():02}:00"
    return lines


def _length(seconds: float) -> str:
    name, size = next(unit for unit in _UNITS.items() if not seconds % unit[1])
    return number_of(seconds // size, name)


def point_out_far_sites(counts: pd.DataFrame, source: str) -> None:
    """Notes any sites that lie far from all the others, as a mistyped position does."""
    places = counts.iloc[places_of(counts)[0]]
    if len(places) < 4:
        return
    lat, lon = places["lat"].to_numpy(), places["lon"].to_numpy()
    km = geo.metres_from(lat, lon, (np.median(lat), np.median(lon))) / 1000
    far = km > max(_FAR_KM, _FAR_RATIO * np.quantile(km, 0.9, method="lower"))
    if far.any():
        log.warning(
            f"{source}: kept {far.sum():,} of {len(places):,} sites that "
            f"{agreeing(far.sum(), 'lies', 'lie')} far from the others, "
            f"up to {km.max():,.0f} km; check {site_labels(places[far])}"
        )
