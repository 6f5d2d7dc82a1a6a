"""A line of four stations, and files of journeys on it."""

import numpy as np
import pandas as pd

from coordinator.tables.layout import Layout
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.journeys import read_records
from coordinator.tables.transit.plan import Plan

NAMES = ["Quay", "Old Town", "Fair & Field", "Zoo"]


def directory(names=NAMES, aliases=None, lines=None, **said):
    stations = pd.DataFrame({"name": names, "lat": 50.0, "lon": 8 + np.arange(len(names)) / 50})
    links = pd.DataFrame({"line": lines or "Red", "from": names[:-1], "to": names[1:]})
    return Directory(Plan(stations, links.assign(minutes=3), **said), aliases or {})


def reader(folder):
    def read(table, timed=True, stations=None, **options):
        path = folder / "journeys.csv"
        text = table if isinstance(table, str) else table.to_csv(index=False)
        path.write_text(text, "utf-8")
        return read_records(path, Layout.of(options), stations or directory(), timed)

    return read


def rows(records):
    """Sorted, with times to the second."""
    times = (np.round(each * 60).tolist() for each in (records.entry, records.minutes))
    return sorted(zip(records.day, *times, records.origin, records.destination, strict=True))
