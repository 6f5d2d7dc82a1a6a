"""For transit tests: writes small GTFS feeds, and journeys on them."""

from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.tables.layout import Layout
from coordinator.transit.model import load_network
from leafcast import TransitModel

WEDNESDAY, SATURDAY = "2025-06-11", "2025-06-14"
_WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def hms(minute):
    return "{:02}:{:02}:{:02}".format(*divmod(int(minute), 60), round(minute % 1 * 60))


class Feed:
    """A stop that is not described is named by its id in capitals, and lies far from the others."""

    def __init__(self, folder):
        self.path = Path(folder) / "feed"
        self.rows = {name: [] for name in ("stops", "routes", "trips", "stop_times", "calendar")}

    def add(self, file, **cells):
        self.rows.setdefault(file, []).append(cells)
        return self

    def stop(self, key, name=None, metres=None, **cells):
        """`metres` are north of one spot."""
        metres = 5000 + 1500 * len(self.rows["stops"]) if metres is None else metres
        place = {"stop_lat": 45 + metres / 111_200, "stop_lon": 5}
        return self.add("stops", stop_id=key, stop_name=name or key.upper(), **place, **cells)

    def route(self, key, days="1111111", **cells):
        cells = {"route_short_name": key, "route_type": 1} | cells
        dates = {"start_date": 20250101, "end_date": 20251231}
        self.add("calendar", service_id=key, **dict(zip(_WEEK, days, strict=True)), **dates)
        return self.add("routes", route_id=key, **cells)

    def trip(self, route, stops, start, hop=4, key=None, **cells):
        key = key or f"t{len(self.rows['trips'])}"
        if all(row["route_id"] != route for row in self.rows["routes"]):
            self.route(route)
        for i, stop in enumerate(stops):
            if all(row["stop_id"] != stop for row in self.rows["stops"]):
                self.stop(stop)
            times = dict.fromkeys(["arrival_time", "departure_time"], hms(start + hop * i))
            self.add("stop_times", trip_id=key, stop_id=stop, stop_sequence=10 * i, **times)
        return self.add("trips", route_id=route, service_id=route, trip_id=key, **cells)

    def line(self, route, stops, every=6, hours=(5, 23), hop=4, both_ways=True):
        for order in (stops, stops[::-1])[: 1 + both_ways]:
            for start in np.arange(60 * hours[0], 60 * hours[1], every):
                self.trip(route, order, start, hop)
        return self

    def written(self):
        self.path.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            if rows:
                pd.DataFrame(rows, dtype=object).to_csv(self.path / f"{name}.txt", index=False)
        return self.path

    def network(self, *modes):
        return load_network(None, None, self.written(), Layout(), modes)

    def model(self, journeys, **options):
        return TransitModel.fit(journeys, gtfs=self.written(), **options)

    def loads(self, journeys, **options):
        return self.model(journeys).loads(journeys, **options)


def riders(origin, destination, count=240, hours=(8, 16), day=WEDNESDAY, minutes=None):
    """Evenly over the hours. Without `minutes` they have no exit times."""
    entry = 60 * (hours[0] + (np.arange(count) + 0.5) / count * (hours[1] - hours[0]))
    table = pd.DataFrame(
        {"day": day, "origin": origin, "destination": destination, "entry_minute": entry.round(2)}
    )
    if minutes is not None:
        took = minutes + np.random.default_rng(count).normal(0, 1, count)
        table["exit_minute"] = (entry + took).round(2)
    return table


def boarded(loads, station):
    """By line."""
    rows = loads.boardings[loads.boardings["station"] == station]
    return rows.set_index("line")["boardings"].to_dict()
