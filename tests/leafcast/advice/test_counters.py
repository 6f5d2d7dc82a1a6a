"""Advice about comparing periods."""

import pandas as pd
import pytest

from tests import samples
from tests.leafcast.advice.following import follows, refusal

EARLY, LATE = "2024-02-05:2024-02-18", "2024-03-01:2024-03-28"
COMPARE = "compare counts.csv --sites S0000 --holidays none -o change.csv"


@pytest.fixture(autouse=True)
def _counts(leafcast):
    """The first site doubles in March."""
    counts = samples.hourly(sites=6, days=63, minutes=360)
    counts = counts.assign(time=counts["time"] - (samples.FIRST_DAY - pd.Timestamp("2024-01-29")))
    is_doubled = (counts["sensor_id"] == "S0000") & (counts["time"] >= "2024-03-01")
    counts.assign(value=counts["value"] * (1 + is_doubled)).to_csv("counts.csv", index=False)


def has_doubled():
    return pd.read_csv("change.csv")["change"].item() == pytest.approx(1, abs=0.2)


@follows("write {} as its first and last date")
def test_a_period_is_written_as_shown(leafcast):
    told = refusal(leafcast, f"{COMPARE} --before {EARLY} --after March")
    told.retry("--after", told.find(r"such as (\S+)"))
    assert has_doubled()


@follows("--before must end before --after starts")
def test_periods_are_put_in_order(leafcast):
    told = refusal(leafcast, f"{COMPARE} --before {LATE} --after {EARLY}")
    told.retry(f"--before {EARLY} --after {LATE}")
    assert has_doubled()


@follows("no count but zeros in {}")
def test_a_period_is_moved_to_where_the_counts_are(leafcast):
    told = refusal(leafcast, f"{COMPARE} --before 2023-01-01:2023-01-14 --after {LATE}")
    told.retry("--before", told.find(r"from (\S+) to") + ":2024-02-18")
    assert has_doubled()
