"""Follows the advice of `import`, and compares what it then writes with the clean table."""

from pathlib import Path

import pandas as pd

from tests.coordinator.tables.published import assert_same, clean
from tests.leafcast.advice.following import refusal

IMPORT = "import in.csv -o out.csv"
TRUE = clean()


def refused(leafcast, table, *options):
    table.to_csv("in.csv", index=False)
    return refusal(leafcast, IMPORT, *options)


def imported():
    """Once: a later step that writes nothing must not pass on it."""
    table = pd.read_csv("out.csv", dtype={"sensor_id": "str", "value": float})
    Path("out.csv").unlink()
    return table.astype({"time": "datetime64[s]"}) if "time" in table else table


def is_right(true=TRUE):
    assert_same(imported().round({"lat": 5, "lon": 5}), true)
