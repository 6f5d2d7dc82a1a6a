"""A transit network and its timetable from a GTFS feed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.errors import InputError
from coordinator.tables.layout import Layout
from coordinator.tables.transit.gtfs.calendar import read_calendar
from coordinator.tables.transit.gtfs.calls import hops_of, read_calls
from coordinator.tables.transit.gtfs.files import open_feed
from coordinator.tables.transit.gtfs.patterns import Patterns, read_departures
from coordinator.tables.transit.gtfs.routes import of_modes, read_lines
from coordinator.tables.transit.gtfs.stops import Stations
from coordinator.tables.transit.gtfs.transfers import barred_by, read_rules, walks_of
from coordinator.tables.transit.plan import LINK, WALK, Plan, Timetable, check_size


def read_gtfs(feed: Path, layout: Layout, modes: Sequence[str] = ()) -> Plan:
    """Read a feed, a zip file or a folder, into a plan with a timetable.

    `modes` are names or numbers of route types; without any, all routes are read.
    """
    files = open_feed(feed, layout)
    routes, trips = files["routes"], files["trips"]
    trips.refuse(trips.text("trip_id").duplicated(), "trip_id", "is listed twice; keep one")
    route = trips.rows_in("route_id", routes, "routes")
    wanted = of_modes(routes, modes)[route]
    calls = read_calls(files, wanted)
    stations = Stations(files["stops"], calls["stop"].to_numpy())
    hops = hops_of(calls, stations.of_stop)
    if hops.empty:
        raise InputError(f"{feed} has no trip between two stations; check stop_times.txt")
    route = route[hops["trip"]]
    lines, colours = read_lines(routes, np.isin(np.arange(len(routes)), route))
    hops["line"], hops["route"] = lines[route].array, routes.text("route_id")[route].array
    hops["link"] = hops.groupby(LINK).ngroup()
    check_size(len(stations.table), hops["link"].max() + 1, "choose its rail lines with --modes")

    departures = read_departures(hops, trips, files["frequencies"])
    repeats = np.bincount(departures["trip"])
    patterns = Patterns(hops, trips, files["transfers"], repeats)
    service = np.zeros(len(trips), int)
    service[wanted], weeks, exceptions = read_calendar(
        files["calendar"], files["calendar_dates"], trips.rows(wanted)
    )
    runs = patterns.of_trips.assign(onward=lambda each: service[each["last"]]).drop(columns="last")
    departures = departures.assign(service=service[departures["trip"]]).merge(
        runs.drop_duplicates()
    )
    rules = read_rules(files["transfers"], stations)
    walks = walks_of(rules, stations, hops)
    links = pd.concat(
        [_links(hops, repeats[hops["trip"]]), walks.assign(line=WALK)], ignore_index=True
    )
    names = stations.table["name"].to_numpy()
    return Plan(
        stations.table,
        links.assign(**{end: names[links[end]] for end in ("from", "to")}),
        patterns.through,
        ids=stations.ids,
        namesakes=stations.namesakes(walks),
        colours=colours,
        barred=barred_by(rules, stations, hops),
        timetable=Timetable(patterns.hops, departures.drop(columns="trip"), weeks, exceptions),
        unserved=[] if wanted.all() else stations.unserved,
    )


def _links(hops: pd.DataFrame, trains: Ints) -> pd.DataFrame:
    """A run is timed from departure to arrival, so that no layover counts."""
    minutes = (hops["arrives"] - hops["leaves"]).clip(lower=0)
    weighted = hops.assign(minutes=minutes * trains, trains=trains)
    totals = weighted.groupby(LINK)[["minutes", "trains"]].sum()
    return (totals["minutes"] / totals["trains"]).rename("minutes").reset_index()
