"""Loads on a real timetable, against made-up riders who were put on its very trains.

python -m benchmarks.timetables FEED DATE [RIDERS]
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks import riders
from benchmarks.measuring import show, timed
from coordinator.tables.layout import Layout
from coordinator.tables.transit.gtfs.files import open_feed
from coordinator.tables.transit.gtfs.routes import of_modes, read_lines
from leafcast import TransitModel

MODES, TYPES = ["subway", "rail"], (1, 2)
LINK = ["line", "from", "to"]


def true_loads(feed: Path, model: TransitModel, rides: pd.DataFrame) -> "pd.Series":
    """By link and quarter hour, under the model's names."""
    routes, ids = open_feed(feed, Layout())["routes"], model.model_.network.plan.ids
    lines = read_lines(routes, of_modes(routes, MODES))[0]
    line_of = dict(zip(routes.text("route_id")[lines.index], lines, strict=True))
    rides = rides.assign(
        line=rides["route_id"].map(line_of),
        start_minute=rides["minute"] // 15 * 15,
        **{end: rides[end].map(ids) for end in ("from", "to")},
    )
    return rides[rides["from"] != rides["to"]].groupby([*LINK, "start_minute"])["riders"].sum()


def figures(feed: Path, date: str, count: int = 20_000, seed: int = 0) -> dict[str, float]:
    journeys, rides = riders.simulate(feed, date, TYPES, count, seed)
    seconds, model = timed(lambda: TransitModel.fit(journeys, gtfs=feed, modes=MODES))
    loads, true = model.loads(journeys), true_loads(feed, model, rides)
    day, quarters = (
        table[table["line"] != "walk"]
        .set_index(keys)[["load", "lower", "upper"]]
        .join(true.groupby(keys).sum(), how="outer")
        .fillna(0)
        for table, keys in ((loads.busiest, LINK), (loads.links, [*LINK, "start_minute"]))
    )
    return {
        "journeys left out": 1 - model.model_.journeys / len(journeys),
        "error by track": _error(day.groupby(["from", "to"]).sum()),
        "error by line and link": _error(day),
        "error by quarter hour": _error(quarters),
        "coverage of days": _coverage(day),
        "coverage of quarter hours": _coverage(quarters),
        "slow rows": len(loads.slow),
        "seconds to fit": seconds,
    }


def _error(table: pd.DataFrame) -> float:
    return (table["load"] - table["riders"]).abs().sum() / table["riders"].sum()


def _coverage(table: pd.DataFrame) -> float:
    """Without the loads that are sure and right."""
    holds = table["riders"].between(table["lower"] - 0.05, table["upper"] + 0.05)
    return holds[~holds | (table["upper"] > table["lower"])].mean()


if __name__ == "__main__":
    for name, value in figures(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])).items():
        show(name, value)
