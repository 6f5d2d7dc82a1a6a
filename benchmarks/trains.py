"""The trains that a GTFS feed runs on a day. It shares no code with Leafcast's own reader.

Left out: in-seat transfers, pathways, and changes of the clocks. A transfer for certain routes or
trips counts for all of them, unless it forbids.
"""

import io
import zipfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

CHANGE_MINUTES = 2.0  # where the feed gives none
_METRES_A_MINUTE = 75
_NEAR_METRES, _NAMESAKE_METRES = 250, 800
_FILES = "stops routes trips stop_times calendar calendar_dates frequencies transfers"
_QUALIFIERS = ["from_route_id", "to_route_id", "from_trip_id", "to_trip_id"]
_OPTIONAL = {
    "stops": ["parent_station"],
    "stop_times": ["pickup_type", "drop_off_type", "arrival_time", "departure_time"],
    "transfers": ["transfer_type", "min_transfer_time", *_QUALIFIERS],
}

Feed = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Pattern:
    """Trains of one route with the same stops, in order. None overtakes another."""

    route: str
    stations: tuple[str, ...]
    boards: tuple[bool, ...]
    alights: tuple[bool, ...]
    arrives: np.ndarray  # (trains, stops), minutes from the day's midnight
    leaves: np.ndarray


@dataclass(frozen=True)
class Trains:
    stations: list[str]
    patterns: list[Pattern]
    walks: dict[tuple[str, str], float]  # minutes; from a station to itself is a change there
    first: float  # departures of the day's own services
    last: float


def read_feed(path: Path | str) -> Feed:
    """A zip or a folder. Every cell is text, and a missing file is an empty table."""
    path, feed = Path(path), {}
    root = path if path.is_dir() else zipfile.Path(path)
    for name in _FILES.split():
        file, table = root / f"{name}.txt", pd.DataFrame()
        if file.exists() and (content := file.read_bytes()).strip():
            table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
        feed[name] = table.assign(**{c: "" for c in _OPTIONAL.get(name, []) if c not in table})
    return feed


def trains_on(feed: Feed, day: pd.Timestamp, route_types: Collection[int]) -> Trains:
    """With the night's trains of the days before and after, which a rider cannot tell apart."""
    routes, stops = feed["routes"], feed["stops"].set_index("stop_id")
    station = stops["parent_station"].where(stops["parent_station"] != "", stops.index).to_dict()
    wanted = routes["route_id"][routes["route_type"].astype(int).isin(route_types)]
    trips = feed["trips"][feed["trips"]["route_id"].isin(wanted)].set_index("trip_id")
    running = {shift: _services(feed, day + pd.Timedelta(days=shift)) for shift in (-1, 0, 1)}
    trips = trips[trips["service_id"].isin(set().union(*running.values()))]
    calls, starts = _calls(feed, trips.index, station), _starts(feed["frequencies"])
    columns = [calls[name].to_numpy() for name in ("station", "boards", "alights")]
    times = calls[["arrives", "leaves"]].to_numpy().T
    alike, own = defaultdict(list), []
    for trip, rows in calls.groupby("trip_id").indices.items():
        key = (trips.at[trip, "route_id"], *(tuple(each[rows].tolist()) for each in columns))
        listed = times[1, rows[0]]
        for shift in (s for s in running if trips.at[trip, "service_id"] in running[s]):
            for start in starts.get(trip, [listed]):
                run = times[:, rows] - listed + start + 1440 * shift
                if shift == 0:
                    own += [run[1, 0], run[1, :-1].max(initial=start)]
                if shift == 0 or (run.max() > 0 and run.min() < 1440 + 360):
                    alike[key].append(run)
    if not own:
        raise ValueError(f"no train of the route types {list(route_types)} runs on {day:%Y-%m-%d}")
    patterns = [Pattern(*key, *each) for key, runs in alike.items() for each in _in_order(runs)]
    served = sorted({name for pattern in patterns for name in pattern.stations})
    return Trains(served, patterns, _walks(feed, station, served), min(own), max(own))


def _minutes(clocks: pd.Series) -> pd.Series:
    """NaN for a blank. Hours may pass 24."""
    codes, distinct = pd.factorize(clocks)
    parts = pd.Series(distinct, dtype=str).str.extract(r"(\d+):(\d+):(\d+)").to_numpy(float)
    return pd.Series((parts @ [3600, 60, 1] / 60)[codes], clocks.index)


def _services(feed: Feed, day: pd.Timestamp) -> set[str]:
    weeks, exceptions, date = feed["calendar"], feed["calendar_dates"], f"{day:%Y%m%d}"
    found = set()
    if len(weeks):
        within = (weeks["start_date"] <= date) & (date <= weeks["end_date"])
        found = set(weeks["service_id"][within & (weeks[day.day_name().lower()] == "1")])
    if len(exceptions):
        today = exceptions[exceptions["date"] == date]
        found |= set(today["service_id"][today["exception_type"] == "1"])
        found -= set(today["service_id"][today["exception_type"] == "2"])
    return found


def _calls(feed: Feed, trips: pd.Index, station: dict[str, str]) -> pd.DataFrame:
    rows = feed["stop_times"][feed["stop_times"]["trip_id"].isin(trips)]
    arrives, leaves = _minutes(rows["arrival_time"]), _minutes(rows["departure_time"])
    calls = rows[["trip_id"]].assign(
        order=rows["stop_sequence"].astype(int),
        station=rows["stop_id"].map(station),
        boards=rows["pickup_type"] != "1",
        alights=rows["drop_off_type"] != "1",
        arrives=arrives.fillna(leaves),
        leaves=leaves.fillna(arrives),
    )
    calls = calls.sort_values(["trip_id", "order"], ignore_index=True)
    # Only a trip on demand (Flex) lacks a stop, or a time at either end.
    ends = ~calls["trip_id"].duplicated() | ~calls["trip_id"].duplicated(keep="last")
    on_demand = calls["station"].isna() | (ends & calls["leaves"].isna())
    calls = calls[~calls["trip_id"].isin(calls["trip_id"][on_demand])]
    between = calls["leaves"].interpolate()
    calls = calls.assign(arrives=calls["arrives"].fillna(between), leaves=between)
    return calls[calls["boards"] | calls["alights"]]  # the train does not stop at the others


def _starts(frequencies: pd.DataFrame) -> dict[str, list[float]]:
    """When the trains of each repeated trip leave its first stop."""
    starts = defaultdict(list)
    if len(frequencies):
        first, end = (_minutes(frequencies[name]) * 60 for name in ("start_time", "end_time"))
        every = frequencies["headway_secs"].astype(int)
        for trip, *span in zip(frequencies["trip_id"], first, end, every, strict=True):
            starts[trip] += [second / 60 for second in range(*map(round, span))]
    return starts


def _in_order(runs: list[np.ndarray]) -> list[np.ndarray]:
    """Queues of (2, trains, stops). A train that overtakes joins another queue."""
    queues: list[list[np.ndarray]] = []
    for run in sorted(runs, key=lambda run: run[1, 0]):
        queue = next((queue for queue in queues if (queue[-1] <= run).all()), None)
        if queue is None:
            queues.append(queue := [])
        queue.append(run)
    return [np.stack(queue, axis=1) for queue in queues]


def _walks(feed: Feed, station: dict[str, str], served: list[str]) -> dict[tuple[str, str], float]:
    stops = feed["stops"].set_index("stop_id").loc[served]
    lat, lon = (stops[name].to_numpy(float) for name in ("stop_lat", "stop_lon"))
    place = 111_200 * (lon * np.cos(np.radians(lat.mean())) + 1j * lat)
    metres = abs(place[:, None] - place)
    minutes = pd.DataFrame(CHANGE_MINUTES + metres / _METRES_A_MINUTE, served, served)
    joined = np.eye(len(served), dtype=bool)
    if (feed["stops"]["parent_station"] == "").all():
        # Such a feed lists platforms alone, at times numbered as Zapata and Zapata_1.
        names = stops["stop_name"].str.casefold().str.replace(r"_.*", "", regex=True).to_numpy()
        joined = metres < np.where(names[:, None] == names, _NAMESAKE_METRES, _NEAR_METRES)
    walks = {(served[a], served[b]): minutes.iat[a, b] for a, b in np.argwhere(joined)}
    given, forbidden = defaultdict(list), set()
    for row in feed["transfers"].to_dict("records"):
        pair = station.get(row.get("from_stop_id")), station.get(row.get("to_stop_id"))
        kind = row["transfer_type"]
        if not set(pair) <= set(served):
            continue
        if kind == "3" and not any(row[name] for name in _QUALIFIERS):
            forbidden.add(pair)
        elif kind in ("", "0", "1", "2"):
            seconds = "0" if kind == "1" else row["min_transfer_time"]  # type 1 waits for them
            given[pair].append(float(seconds) / 60 if seconds else minutes.at[pair])
    walks |= {pair: min(each) for pair, each in given.items()}
    return {pair: float(each) for pair, each in walks.items() if pair not in forbidden}
