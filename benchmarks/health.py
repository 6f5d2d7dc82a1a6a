"""Alerts on real counts, as they are and with faults put in: python -m benchmarks.health"""

from collections import Counter

import pandas as pd

from benchmarks.measuring import counts, show
from coordinator.fleet.health import diagnose
from coordinator.fleet.settings import FleetSettings
from coordinator.model.training import train
from coordinator.progress import quietly
from tests.bench import SF9, UNLIMITED
from tests.street import Street

DAYS, FAULTY_FROM, FAULTY_DAYS = 42, 7, 7
FAULTS = {
    "stuck at 0": (lambda value: 0 * value, "stuck"),
    "stuck at its mean": (lambda value: 0 * value + round(value.mean()), "stuck"),
    "counting a quarter": (lambda value: value // 4, "unlike_neighbours"),
    "counting fourfold": (lambda value: value * 4, "unlike_neighbours"),
}


def alerts(model, table: pd.DataFrame, strategy: str, days: int) -> list[tuple[int, int, str]]:
    """The day, node and kind of each start."""
    sites = table["sensor_id"].nunique()
    street, before, found = (
        Street(model, table, sites, SF9 | UNLIMITED, strategy=strategy),
        set(),
        [],
    )
    for day in range(1, days + 1):
        street.run(1)
        healths = diagnose(street.store, FleetSettings(), street.utc)
        now = {(int(name[1:]), each.kind) for name, own in healths.items() for each in own.problems}
        found += [(day, *each) for each in now - before]
        before = now
    return found


def main(name: str) -> None:
    table = counts(name)
    working = table.groupby(table["time"].dt.normalize())["sensor_id"].nunique()
    end = working.index[working >= 0.8 * working.max()].max()
    start = end - pd.Timedelta(days=DAYS)
    later = table[table["time"].between(start, end, "left")]
    later = later[later.groupby("sensor_id")["time"].transform("size") >= 0.95 * 24 * DAYS]
    with quietly():
        model = train(table[table["time"].between(start - pd.Timedelta(days=400), start, "left")])
    sites = sorted(later["sensor_id"].unique())
    for strategy in ("batch", "surprise"):
        kinds = Counter(str(kind) for *_, kind in alerts(model, later, strategy, DAYS))
        rate = kinds.total() / len(sites) * 365 / DAYS
        show(
            f"{name}, {strategy}: alerts a node-year",
            rate,
            "",
            f"{len(sites)} nodes, {dict(kinds)}",
        )
    is_late = later["time"] >= start + pd.Timedelta(days=FAULTY_FROM)
    for shift, (fault, (change, kind)) in enumerate(FAULTS.items()):
        chosen = range(shift, len(sites), 5)
        rows = is_late & later["sensor_id"].isin([sites[i] for i in chosen])
        faulty = later.copy()
        faulty.loc[rows, "value"] = faulty[rows].groupby("sensor_id")["value"].transform(change)
        found = alerts(model, faulty, "surprise", FAULTY_FROM + FAULTY_DAYS)
        days = {
            node: day - FAULTY_FROM
            for day, node, said in found[::-1]
            if said == kind and node in chosen
        }
        show(
            f"  {fault}: found",
            len(days),
            "",
            f"of {len(chosen)}, after {pd.Series(days).median()} days",
        )


if __name__ == "__main__":
    for name in ("berlin_hourly_two_years", "melbourne_pedestrians_2026", "edinburgh_bikes_hourly"):
        main(name)
