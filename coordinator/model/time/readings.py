"""Counts with time, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Floats, Ints
from coordinator.errors import InputError
from coordinator.model.area import to_e6
from coordinator.progress import log
from coordinator.tables.counts.intervals import GAPS_OF_A_DAY, shortest_sum
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES
from edge.week import position_name

_SERIES_SHARE = 0.4  # of the rows, that must follow another of their site within a day
_TELLING_GAPS = 6
_ALIVE_DAY_TOTAL = 20  # below this, a day of zeros may be chance


@dataclass(frozen=True)
class Readings:
    site: Ints
    minute: Ints  # local, from a Monday at 0:00
    value: Floats
    sites: int
    interval_minutes: int

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: Ints | Bools) -> "Readings":
        return replace(self, site=self.site[rows], minute=self.minute[rows], value=self.value[rows])

    @cached_property
    def day(self) -> Ints:
        return self.minute // DAY_MINUTES

    @cached_property
    def slot(self) -> Ints:
        return self.minute % WEEK_MINUTES // self.interval_minutes

    @property
    def slots(self) -> int:
        return WEEK_MINUTES // self.interval_minutes

    def last_days(self) -> Ints:
        """By site; 0 for one with no reading."""
        last = np.zeros(self.sites, int)
        np.maximum.at(last, self.site, self.day)
        return last


def local_minutes(times: "pd.Series") -> Ints:
    """Minutes of local time since a Monday at 0:00."""
    minutes: Ints = times.to_numpy("datetime64[m]").astype(np.int64)
    return minutes + EPOCH_MINUTE_OF_WEEK


def site_names(table: pd.DataFrame, by_position: bool) -> "pd.Series":
    if not by_position:
        return table["sensor_id"]
    places = pd.MultiIndex.from_arrays([to_e6(table["lat"]), to_e6(table["lon"])])
    codes, distinct = places.factorize()
    names = np.array([position_name(*place) for place in distinct], object)
    return pd.Series(names[codes], table.index)


def interval_of(counts: pd.DataFrame) -> int | None:
    """The usual minutes between a site's readings; None if the counts are no time series."""
    if "time" not in counts:
        return None
    site, names = pd.factorize(site_names(counts, "sensor_id" not in counts))
    minute = local_minutes(counts["time"])
    order = np.lexsort((minute, site))
    site, minute = site[order], minute[order]
    follows = (np.diff(site) == 0) & (np.diff(minute) > 0)
    gaps = np.diff(minute)[follows]
    lengths, uses = np.unique(gaps, return_counts=True)
    if np.sum(gaps <= DAY_MINUTES) < max(1, _SERIES_SHARE * len(counts)):
        log.warning("time is left out but for its year: too few sites are counted daily or more")
        return None
    usual = int(lengths[np.where(lengths <= DAY_MINUTES, uses, 0).argmax()])
    # Missing rows make longer gaps too, but they do not make all of a site's gaps longer.
    for span, telling in ((WEEK_MINUTES, _TELLING_GAPS), (DAY_MINUTES, GAPS_OF_A_DAY)):
        by_span = pd.Series(gaps).groupby([site[1:][follows], minute[1:][follows] // span])
        own = by_span.agg(["min", "median", "size"])
        other = own[
            (own["size"] >= telling) & (own["min"] != usual) & (own["min"] == own["median"])
        ]
        if len(other) or usual >= 60:  # only a finer interval hides hours within its week
            break
    if len(other):
        finer, coarser = sorted([usual, int(other["min"].iloc[0])])
        remedy = _remedy(60 * usual, *(60 * other["min"].unique()))
        raise InputError(
            f"some readings are {finer} minutes apart and others {coarser}, as at site "
            f"{names[other.index[0][0]]}; {remedy}"
        )
    if DAY_MINUTES % usual:
        # Readings that seem 7 minutes apart may be 7.5, and add up to 15.
        seconds = np.diff(counts["time"].to_numpy("datetime64[s]").astype(np.int64)[order])
        exact = float(np.median(seconds[follows][gaps == usual]))
        raise InputError(
            f"readings are mostly {exact / 60:g} minutes apart, but a model's are whole minutes "
            f"that divide a day; {_remedy(exact)}"
        )
    return usual


def _remedy(*seconds: float) -> str:
    if minutes := shortest_sum(*seconds):
        return f"sum them with --per {minutes}"
    return "resample them all to one interval, such as 60 minutes"


def gather(counts: pd.DataFrame, interval_minutes: int) -> tuple[pd.DataFrame, Readings]:
    """Each site's latest row, by its name, and the readings in order of site and time."""
    site, names = pd.factorize(site_names(counts, "sensor_id" not in counts), sort=True)
    minute, value = local_minutes(counts["time"]), counts["value"].to_numpy(float)
    order = np.lexsort((value, minute, site))
    readings = Readings(site, minute, value, len(names), interval_minutes)[order]
    sites = counts.iloc[order[np.append(np.diff(readings.site) > 0, True)]]
    return sites.set_axis(pd.Index(names.astype("str").str.strip())), readings


def dead_rows(readings: Readings) -> Bools:
    """Days of nothing but zeros at a busy site, unless it is closed on that weekday every week."""
    value = readings.value
    if value.min() < 0 or not value.any() or (value % 1).any():
        return np.zeros(len(value), bool)
    table = pd.DataFrame({"site": readings.site, "day": readings.day, "value": value})
    by_day = table.groupby(["site", "day"])["value"]
    days = by_day.agg(["sum", "size"]).reset_index()
    zero = days["sum"] == 0
    rate = (days["sum"] / days["size"]).where(~zero)
    usual = rate.groupby(days["site"]).transform("median").fillna(rate.median())
    weekday = zero.groupby([days["site"], days["day"] % 7])
    closed = weekday.transform("all") & (weekday.transform("size") > 1)
    closed &= zero.groupby(days["site"]).transform("mean") < 0.5
    whole = days["size"] >= days.groupby("site")["size"].transform("max") / 2
    dead = zero & whole & ~closed & (usual * days["size"] >= _ALIVE_DAY_TOTAL)
    rows: Bools = dead.to_numpy()[by_day.ngroup().to_numpy()]
    return rows
