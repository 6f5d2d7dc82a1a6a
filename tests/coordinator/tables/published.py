"""One clean table, to be written as cities publish theirs."""

from pathlib import Path

import numpy as np
import pandas as pd

from coordinator.tables.counts.reading import read_counts
from coordinator.tables.layout import Layout

SITES = pd.DataFrame(
    {"sensor_id": ["2", "315", "9041"], "lat": [52.5, 52.51, 52.53], "lon": [13.4, 13.42, 13.39]}
)


def clean(every="h", start="2023-06-07", days=3):
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=every)[:-1]
    table = SITES.merge(pd.DataFrame({"time": times.as_unit("s")}), how="cross")
    return table.assign(value=np.random.default_rng(1).integers(60, 2000, len(table)).astype(float))


def with_columns(table, **columns):
    """In place of `time`: a text is a format for strftime, and anything else the cells."""
    cells = {
        name: table["time"].dt.strftime(each) if isinstance(each, str) else each
        for name, each in columns.items()
    }
    return table.drop(columns="time").assign(**cells)


def read(table, **options):
    if isinstance(table, pd.DataFrame):
        table.to_csv("in.csv", index=False)
        table = "in.csv"
    return read_counts([Path(table)], Layout.of(options))


def assert_same(found, true):
    def ordered(table):
        return table[list(true)].sort_values(["lat", "time"], kind="stable", ignore_index=True)

    pd.testing.assert_frame_equal(ordered(found), ordered(true))
