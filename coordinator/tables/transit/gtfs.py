"""A transit network from a GTFS feed: which stations follow which, and how long that takes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.tables.columns.numbers import read_numbers
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.columns.times.clocks import clock_seconds
from coordinator.tables.formats import archives
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout
from coordinator.tables.sheet import Sheet
from coordinator.tables.transit.plan import WALK, Plan

_NEEDED = {
    "stops": ("stop_id", "stop_name", "stop_lat", "stop_lon"),
    "routes": ("route_id",),
    "trips": ("route_id", "trip_id"),
    "stop_times": ("trip_id", "stop_id", "stop_sequence", "arrival_time", "departure_time"),
}
_OPTIONAL = {
    "transfers": ("from_stop_id", "to_stop_id"),
    "frequencies": ("trip_id", "start_time", "end_time", "headway_secs"),
}
_SAME_STATION_DEGREES = 0.005  # stops of one name, with no parent


def read_gtfs(feed: Path, layout: Layout) -> Plan:
    sheets = _sheets(feed, layout)
    stations, station_of = _stations(sheets["stops"])
    routes, trips, sheet = (sheets[name] for name in ("routes", "trips", "stop_times"))
    line = _text(routes, "route_short_name")
    for name in ("route_long_name", "route_id"):
        line = line.where(line != "", _text(routes, name))
    line_of = _text(trips, "route_id").map(dict(zip(_text(routes, "route_id"), line, strict=True)))
    calls = pd.DataFrame(
        {"trip": _text(sheet, "trip_id"), "from": _text(sheet, "stop_id").map(station_of)}
    )
    calls["line"] = calls["trip"].map(dict(zip(_text(trips, "trip_id"), line_of, strict=True)))
    for column, name, file in (("from", "stop_id", "stops"), ("line", "trip_id", "trips")):
        if calls[column].isna().any():
            raise sheet.error(
                calls[column].isna().to_numpy(), name, f"is not in {file}.txt; mend the feed"
            )
    calls["order"] = read_numbers(sheet, sheet.need("stop_sequence", "GTFS"), layout)
    calls["minute"] = _minutes(sheet, "departure_time").fillna(_minutes(sheet, "arrival_time"))
    calls = calls.sort_values(["trip", "order"])
    # Only timepoints need a time; every trip starts and ends with one.
    calls["minute"] = calls["minute"].interpolate()
    calls = calls[(calls[["trip", "from"]] != calls[["trip", "from"]].shift()).any(axis=1)]
    by_trip = calls.groupby("trip", sort=False)
    calls = calls.assign(
        to=by_trip["from"].shift(-1),
        then=by_trip["from"].shift(-2),
        minutes=-by_trip["minute"].diff(-1),
    )
    calls = calls.dropna(subset="to")
    if calls.empty:
        raise InputError(f"{feed} has no trip between two stations; check stop_times.txt")
    calls["runs"] = calls["trip"].map(_runs(sheets.get("frequencies"), layout)).fillna(1)
    totals = (
        calls.assign(minutes=calls["minutes"].clip(lower=0) * calls["runs"])
        .groupby(["line", "from", "to"])[["minutes", "runs"]]
        .sum()
    )
    links = (totals["minutes"] / totals["runs"]).rename("minutes").reset_index()
    through = calls.dropna(subset="then")[["line", "from", "to", "then"]].drop_duplicates()
    # A loop's last call is its first, and riders stay on.
    first, last = (
        calls.drop_duplicates("trip", keep=end).set_index("trip") for end in ("first", "last")
    )
    loops = last.assign(then=first["to"])[
        (last["to"] == first["from"]) & (last["from"] != first["to"])
    ]
    through = (
        pd.concat([through, loops[list(through)]])
        .drop_duplicates()
        .set_axis(["line", "from", "via", "to"], axis=1)
    )
    stations = stations[stations["name"].isin([*links["from"], *links["to"]])]
    if "transfers" in sheets:
        walks = _walks(sheets["transfers"], station_of, layout)
        links = pd.concat(
            [links, walks[walks[["from", "to"]].isin(stations["name"].tolist()).all(axis=1)]]
        )
    return Plan(stations.reset_index(drop=True), links.reset_index(drop=True), through)


def _sheets(feed: Path, layout: Layout) -> dict[str, Sheet]:
    if not feed.exists():
        raise InputError(f"{feed} does not exist; check the name")
    sheets = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            files = (
                feed.iterdir()
                if feed.is_dir()
                else archives.unzip(str(feed), feed, Path(folder)).values()
            )
        except archives.DAMAGE:
            raise InputError(
                f"{feed} is damaged or is no zip file; download the feed again"
            ) from None
        by_name = {file.name: file for file in files}
        for name, columns in (_NEEDED | _OPTIONAL).items():
            if file := by_name.get(f"{name}.txt"):
                archives.check_size(str(file), file.stat().st_size, file.stat().st_size)
                sheet = Opener(Layout(encoding=layout.encoding), columns).read(
                    f"{feed}/{name}.txt", file
                )
                if len(sheet):
                    sheets[name] = sheet
                    for column in columns:
                        sheet.need(column, "GTFS")
            if name in _NEEDED and name not in sheets:
                raise InputError(f"{feed} has no rows in {name}.txt, so it is no GTFS feed")
    return sheets


def _text(sheet: Sheet, name: str) -> "pd.Series":
    column = sheet.find([name])
    return sheet.text(column) if column else pd.Series("", sheet.frame.index, "str")


def _minutes(sheet: Sheet, name: str) -> "pd.Series":
    """Times run past 24:00 for trips after midnight."""
    codes, text = sheet.distinct(column := sheet.need(name, "GTFS"))
    seconds = np.array([clock_seconds(each) for each in text])
    if (wrong := np.isnan(seconds) & (text != "").to_numpy()).any():
        raise sheet.error(wrong[codes], column, "is no time; write it as 25:10:00")
    return pd.Series(seconds[codes] / 60, sheet.frame.index)


def _stations(sheet: Sheet) -> tuple[pd.DataFrame, dict[str, str]]:
    """Platforms count as their parent station. Returns the stations, and each stop's."""
    positions = read_positions(sheet, Layout(position="stop_lat,stop_lon"))
    stops = pd.DataFrame(
        {"name": _text(sheet, "stop_name"), "lat": positions.lat, "lon": positions.lon}
    )
    ids, parent = _text(sheet, "stop_id"), _text(sheet, "parent_station")
    top = dict(zip(ids, parent.where(parent.isin(ids), ids), strict=True))
    roots = ids.map(top).map(top)  # a boarding area's parent is a platform
    stops = stops.set_index(ids.to_numpy())[(roots == ids).to_numpy()].dropna()
    # Stations far apart that share a name are told apart by their id.
    places = stops.groupby("name")[["lat", "lon"]]
    apart = (stops[["lat", "lon"]] - places.transform("first")).abs().max(
        axis=1
    ) > _SAME_STATION_DEGREES
    stops["name"] = stops["name"].where(~apart, stops["name"] + " (" + stops.index + ")")
    station_of = dict(zip(ids, roots.map(stops["name"].to_dict()), strict=True))
    return stops.groupby("name", as_index=False).mean(), station_of


def _runs(sheet: Sheet | None, layout: Layout) -> dict[str, float]:
    """How many trains a trip in frequencies.txt stands for."""
    if sheet is None:
        return {}
    headway = np.maximum(read_numbers(sheet, sheet.need("headway_secs", "GTFS"), layout), 1) / 60
    runs = ((_minutes(sheet, "end_time") - _minutes(sheet, "start_time")) / headway).clip(lower=1)
    return dict(runs.groupby(_text(sheet, "trip_id")).sum())


def _walks(sheet: Sheet, station_of: dict[str, str], layout: Layout) -> pd.DataFrame:
    walks = pd.DataFrame(
        {end: _text(sheet, f"{end}_stop_id").map(station_of) for end in ("from", "to")}
    )
    column = sheet.find(["min_transfer_time"])
    walks = walks.assign(
        line=WALK, minutes=read_numbers(sheet, column, layout) / 60 if column else np.nan
    )
    possible = _text(sheet, "transfer_type").isin(["", "0", "1", "2"]) & (
        walks["from"] != walks["to"]
    )
    return walks[possible].groupby(["line", "from", "to"], as_index=False)["minutes"].mean()
