"""A generated metro, and a week of journeys on it with a known truth. No real place."""

from itertools import pairwise

import numpy as np
import pandas as pd

from coordinator import geo
from coordinator.tables.transit.days import WEEKDAYS
from coordinator.tables.transit.plan import LINK, Plan
from coordinator.transit.network import Network
from coordinator.transit.paths.search import find_paths
from sim.city import CENTRE

# Kilometres north and east of the centre.
_STATIONS = {
    "Airport": (0, -6),
    "Mill": (0, -4),
    "West Gate": (0, -2),
    "Central": (0, 0),
    "East Gate": (0, 2),
    "Docks": (0, 4.5),
    "Hills": (4.5, 0),
    "North Gate": (2, 0),
    "South Gate": (-2, 0),
    "Stadium": (-4, 0),
    "University": (1.5, 1.5),
    "Market": (-1.5, -1.5),
}
_LINES = {
    "Red": ["Airport", "Mill", "West Gate", "Central", "East Gate", "Docks"],
    "Blue": ["Hills", "North Gate", "Central", "South Gate", "Stadium"],
    "Ring": [
        "West Gate",
        "North Gate",
        "University",
        "East Gate",
        "South Gate",
        "Market",
        "West Gate",
    ],
}


def stations() -> pd.DataFrame:
    """Return the metro's 12 stations, as name, lat and lon."""
    north, east = 1000 * np.array(list(_STATIONS.values())).T
    lat, lon = geo.from_metres(north, east, CENTRE)
    return pd.DataFrame({"name": list(_STATIONS), "lat": lat, "lon": lon}).round(5)


def links() -> pd.DataFrame:
    """Return the links of its three lines, one way each, as line, from, to and minutes."""
    rows = [(line, *pair, 3) for line, stops in _LINES.items() for pair in pairwise(stops)]
    return pd.DataFrame(rows, columns=["line", "from", "to", "minutes"])


def journeys(count: int, seed: int = 0) -> tuple[pd.DataFrame, "pd.Series"]:
    """Draw a week's fare records, and count how many really used each (line, from, to)."""
    rng, one_way = np.random.default_rng(seed), links()
    network = Network(
        Plan(stations(), pd.concat([one_way, one_way.rename(columns={"from": "to", "to": "from"})]))
    )
    size = len(network.names)
    paths = find_paths(network, np.arange(size * size))
    minutes = 4 + paths.total(rng.uniform(2, 5, len(network.line))[paths.link]) + 4 * paths.changes
    popularity = np.where(np.isin(network.names, ["Central", "University"]), 4, 1)
    weight = paths.shares(-0.3 * minutes - paths.changes) * popularity[paths.pair % size]
    path = rng.choice(len(paths), count, p=weight / weight.sum())
    day = rng.choice(7, count, p=np.array([3, 3, 3, 3, 3, 2, 1]) / 18)
    peak = rng.choice(3, count)
    entry = np.clip(
        rng.normal(np.array([490, 780, 1050])[peak], np.array([45, 220, 70])[peak]), 330, 1430
    ).round()
    took = (
        minutes[path]
        + 1.5 * (peak == 0)
        + rng.normal(0, 1.3, count)
        + rng.exponential(12, count) * (rng.random(count) < 0.02)
    )
    names = np.array(network.names)
    table = pd.DataFrame(
        {
            "day": np.array(WEEKDAYS)[day],
            "origin": names[paths.pair[path] // size],
            "destination": names[paths.pair[path] % size],
            "entry_minute": entry.astype(int),
            "exit_minute": (entry + np.maximum(took, 2)).round().astype(int),
        }
    )
    riders = np.bincount(paths.link[paths.steps_of(path)[0]], minlength=len(network.line))
    return table, pd.Series(riders, pd.MultiIndex.from_frame(network.links[LINK]))
