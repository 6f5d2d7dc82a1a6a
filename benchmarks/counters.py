"""How many faults `check` finds in real counts, and how often `compare` sees a change in none."""

import sys

import numpy as np
import pandas as pd

from benchmarks.measuring import counts, show
from coordinator.counters.checking import check
from coordinator.counters.comparison import compare
from coordinator.progress import quietly
from sim.city import GeneratedCity

SETS = (
    "berlin_hourly_two_years",
    "edinburgh_bikes_hourly",
    "montreal_bikes_daily",
    "melbourne_pedestrians_2026",
)
DAY = pd.Timedelta(days=1)
FAULTS = {"stuck": "stuck", "zeros": "outage", "halved": "step", "tripled": "step"}


def found_in(table: pd.DataFrame, seed: int) -> list[tuple[str, bool]]:
    """Four sites get a fault each, on a day with two weeks of counts on both sides."""
    rng, table, planted = np.random.default_rng(seed), table.copy(), []
    for fault, site in zip(FAULTS, rng.permutation(table["sensor_id"].unique()), strict=False):
        own = table["sensor_id"] == site
        totals = table["value"][own].groupby(table["time"][own].dt.normalize()).sum()
        whole = (totals.asfreq("D") >= 20).rolling(29, center=True).sum() >= 27
        if not whole.any():
            continue
        start = rng.choice(whole.index[whole & (totals.asfreq("D") >= 20)])
        later = own & (table["time"] >= start)
        if FAULTS[fault] == "step":
            table.loc[later, "value"] = (table["value"] * (0.5 if fault == "halved" else 3)).round()
        else:
            value = max(round(table["value"][own].mean()), 1) * (fault == "stuck")
            table.loc[later & (table["time"] < start + rng.integers(5, 30) * DAY), "value"] = value
        planted.append((fault, site, start))
    faults = check(table).faults
    return [
        (
            fault,
            (
                (faults["sensor_id"] == site)
                & (faults["kind"] == FAULTS[fault])
                & ((faults["start"] - start).abs() <= 3 * DAY)
            ).any(),
        )
        for fault, site, start in planted
    ]


def faults() -> None:
    everything = []
    for name in SETS:
        table = counts(name)
        found = pd.DataFrame([each for seed in range(12) for each in found_in(table, seed)])
        show(
            f"{name}: faults found",
            found[1].mean(),
            ">= 0.9",
            str(found.groupby(0)[1].mean().round(2).to_dict()),
        )
        everything.append(found[1])
    show("all", pd.concat(everything).mean(), ">= 0.9", f"of {sum(map(len, everything))}")
    alarms = sum(len(check(GeneratedCity(50, seed).counts(365)).faults) for seed in range(4))
    show("false alarms in ten site-years, generated", alarms / 20, "<= 1")


def changes() -> None:
    for name in SETS:
        table, rng, held = counts(name), np.random.default_rng(0), []
        first, days = table["time"].min().normalize(), np.ptp(table["time"]).days
        for _ in range(20):
            length = rng.integers(14, 29)
            start = rng.integers(days - 2 * length)
            later = rng.integers(start + length, min(start + 200, days - length) + 1)
            periods = [
                (first + each * DAY, first + (each + length - 1) * DAY) for each in (start, later)
            ]
            counted = [
                set(table["sensor_id"][table["time"].between(*each) & (table["value"] > 0)])
                for each in periods
            ]
            if len(both := sorted(counted[0] & counted[1])) > 4:
                found = compare(
                    table, *periods, list(rng.choice(both, len(both) // 4, False))
                ).dropna()
                held += ((found["lower"] <= 0) & (found["upper"] >= 0)).tolist()
        show(f"{name}: intervals that hold zero", np.mean(held), "about 0.9", f"of {len(held)}")


if __name__ == "__main__":
    with quietly():
        {"faults": faults, "changes": changes}[sys.argv[1]]()
