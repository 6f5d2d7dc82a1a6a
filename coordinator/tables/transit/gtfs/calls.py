"""A feed's stop times, as the hops of each trip from one station to the next."""

import numpy as np
import pandas as pd

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables.transit.gtfs.files import File

_FLEX = (
    "location_id",
    "location_group_id",
    "start_pickup_drop_off_window",
    "end_pickup_drop_off_window",
)
_NOT_OFFERED = 1  # of pickup_type and drop_off_type


def read_calls(files: dict[str, File], wanted: Bools) -> pd.DataFrame:
    """Return a row for each call of the wanted trips at a stop, in order.

    The columns are trip, stop, arrives and leaves in minutes, and whether riders may get on and
    off: boards and alights.
    """
    times = files["stop_times"]
    trip = times.rows_in("trip_id", files["trips"], "trips")
    on_demand = np.any([times.text(name) != "" for name in _FLEX], axis=0)
    flexible = np.unique(trip[on_demand & wanted[trip]])
    _left_out(times, len(flexible), "on demand (GTFS Flex), with no fixed stops and times")
    kept = wanted[trip] & ~np.isin(trip, flexible)
    times, trip = times.rows(kept), trip[kept]
    arrives, leaves = times.minutes("arrival_time"), times.minutes("departure_time")
    order = times.numbers("stop_sequence")
    times.refuse(np.isnan(order), "stop_sequence", "is empty; mend the feed")
    calls = pd.DataFrame(
        {
            "trip": trip,
            "stop": times.rows_in("stop_id", files["stops"], "stops"),
            "arrives": np.where(np.isnan(arrives), leaves, arrives),
            "leaves": np.where(np.isnan(leaves), arrives, leaves),
            "boards": times.numbers("pickup_type") != _NOT_OFFERED,
            "alights": times.numbers("drop_off_type") != _NOT_OFFERED,
        }
    ).iloc[np.lexsort((order, trip))]
    is_end = (calls["trip"].diff() != 0) | (calls["trip"].diff(-1) != 0)
    untimed = calls["trip"][is_end & calls["leaves"].isna()].unique()
    _left_out(times, len(untimed), "with no time at the first or last stop")
    calls = calls[~calls["trip"].isin(untimed) & calls["trip"].duplicated(keep=False)]
    if calls.empty:
        raise InputError(f"{times.sheet.source} has no timed trip between two stops; check it")
    calls = _all_timed(calls.reset_index(drop=True))
    return calls[calls["boards"] | calls["alights"]]  # the others are passed without a stop


def hops_of(calls: pd.DataFrame, station_of_stop: Ints) -> pd.DataFrame:
    """Turn calls into a row for each run of a trip from one station to the next.

    The columns are trip; from, from_stop, leaves and boards; to, to_stop, arrives and alights.
    """
    calls = calls.assign(station=station_of_stop[calls["stop"]])
    visit = (calls[["trip", "station"]].diff() != 0).any(axis=1).cumsum()
    calls[["boards", "alights"]] = calls.groupby(visit)[["boards", "alights"]].transform("any")
    at = np.flatnonzero((calls["trip"].diff(-1) == 0) & (calls["station"].diff(-1) != 0))
    start = calls.iloc[at][["trip", "station", "stop", "leaves", "boards"]]
    end = calls.iloc[at + 1][["station", "stop", "arrives", "alights"]]
    return pd.concat(
        [
            each.rename(columns={"station": side, "stop": f"{side}_stop"}).reset_index(drop=True)
            for each, side in ((start, "from"), (end, "to"))
        ],
        axis=1,
    )


def _all_timed(calls: pd.DataFrame) -> pd.DataFrame:
    """Only timepoints need a time, and some feeds start again from 00:00 within a trip."""
    clock = pd.Series(calls[["arrives", "leaves"]].to_numpy().ravel())
    trip = calls["trip"].to_numpy().repeat(2)
    wraps = clock.ffill().groupby(trip).diff() < -720
    clock += 1440 * wraps.groupby(trip).cumsum()
    arrives, leaves = clock[::2].reset_index(drop=True), clock[1::2].reset_index(drop=True)
    place = pd.Series(calls.index).where(leaves.notna())
    along = (calls.index - place.ffill()) / (place.bfill() - place.ffill())
    between = leaves.ffill() + along * (arrives.bfill() - leaves.ffill())
    return calls.assign(arrives=arrives.fillna(between), leaves=leaves.fillna(between))


def _left_out(times: File, trips: int, cause: str) -> None:
    if trips:
        log.warning(f"{times.sheet.source}: left out {number_of(trips, 'trip')} {cause}")
