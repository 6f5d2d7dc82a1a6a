"""Small generated files to follow the guides with. None of it is real."""

from pathlib import Path

import pandas as pd

from coordinator.tables.outputs.atomic import check_empty, filling
from coordinator.tables.outputs.writing import write_table
from sim import metro
from sim.city import FIRST_DAY, GeneratedCity

GROWTH = 1.4  # from hourly.csv to later.csv, which gives retraining something to find
JOURNEYS = 20_000
PLAN = """\
# Which board and battery last two years, and still tell the coordinator within the hour?
[city]
counts = "hourly.csv"
days = 4

[nodes]
at = "nodes.csv"

[budget]
battery_days_min = { at_least = 730 }
delay_minutes = { at_most = 60 }

[sweep]
strategy = ["stream", "batch", "surprise"]
board = ["esp32-firebeetle", "pico-w"]
battery = ["18650", "aa-lithium"]
"""


def counted_city() -> GeneratedCity:
    """The city of counts.csv and roads.geojson."""
    return GeneratedCity(300)


def write_examples(folder: Path) -> list[str]:
    """Fill an empty folder with the guides' files, and return their names."""
    check_empty(folder)
    with filling(folder) as staged:
        city = counted_city()
        roads, lines = city.roads()
        write_table(city.sites.drop(columns="road_class"), staged / "counts.csv")
        write_table(roads, staged / "roads.geojson", lambda: lines)

        counts = GeneratedCity(16, 1).counts(35)[["sensor_id", "lat", "lon", "time", "value"]]
        later = counts["time"] >= FIRST_DAY + pd.Timedelta(days=21)
        write_table(counts[~later], staged / "hourly.csv")
        write_table(
            counts[later].assign(value=(counts["value"] * GROWTH).round()), staged / "later.csv"
        )
        nodes = counts.drop_duplicates("sensor_id")[["lat", "lon", "sensor_id"]].head(4)
        nodes.insert(0, "node_id", [f"post-{i + 1:02}" for i in range(len(nodes))])
        write_table(nodes, staged / "nodes.csv")
        write_table(metro.journeys(JOURNEYS)[0], staged / "journeys.csv")
        write_table(metro.links(), staged / "links.csv")
        write_table(metro.stations(), staged / "stations.csv")
        (staged / "plan.toml").write_text(PLAN, "utf-8")
        return sorted(each.name for each in staged.iterdir())
