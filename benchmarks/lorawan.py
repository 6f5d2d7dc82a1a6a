"""A year of weekly releases, and lost frames, on nodes that run `edge` around one gateway."""

import sys

import numpy as np
import pandas as pd

from benchmarks.measuring import counts, show
from coordinator.model.model import Model
from coordinator.model.retraining import retrain
from coordinator.model.training import train
from coordinator.progress import quietly
from tests.street import Street

WEEK = pd.Timedelta(weeks=1)
SF9 = {"region": "EU868", "data_rate": 3}


def weekly_models(table: pd.DataFrame, start: pd.Timestamp, weeks: int) -> list[Model]:
    models = [train(table[table["time"] < start])]
    for week in range(1, weeks):
        models.append(retrain(models[-1], table[table["time"] < start + week * WEEK]))
    return models


def played(table: pd.DataFrame, models: list[Model], nodes: int, **options: object) -> Street:
    known = table["sensor_id"][table["time"] <= models[0].timing.last_time]
    later = table[(table["time"] > models[0].timing.last_time) & table["sensor_id"].isin(known)]
    street = Street(models[0], later, nodes, **{"lorawan": SF9, "strategy": "surprise"} | options)
    for model in models[1:]:
        street.run(7)
        street.deploy(model)
    street.run(7)
    return street


def report(name: str, street: Street) -> None:
    print(f"\n{name}")
    days = street.days_to_be_current()
    share = np.nansum(days <= 2, 1) / np.maximum((~np.isnan(days)).sum(1), 1)
    frames = [
        sum(utc <= at < utc + 7 * 86400 for at in lamp.pieces)
        for utc, _ in street.issued[1:]
        for lamp in street.lamps
    ]
    due, unknown, wrong = street.knowledge()
    show("nodes current within two days", (days <= 2).sum() / (~np.isnan(days)).sum(), ">= 0.9")
    show("weeks in which 90% were", (share >= 0.9).sum(), detail=f"of {len(share)}")
    show(
        "downlinks for a week's release, median",
        np.median(frames),
        "<= 2",
        f"mean {np.mean(frames):.2f}",
    )
    show("most downlinks to a node in 24 hours", street.most_downlinks(), "<= 10")
    show("most seconds up from a node in 24 hours", street.most_seconds_up(), "<= 30")
    show("the gateway's worst hour, seconds", street.gateways_worst_hour(), "<= 36")
    show("share of readings unknown a week later", unknown / due, "<= 0.01", f"of {due:,}")
    show("wrong readings", wrong, "0")


def accuracy(table: pd.DataFrame, models: list[Model], start: pd.Timestamp) -> None:
    """Each week's model on the week after it, against experts that are wholly new."""
    squared = np.zeros(2)
    for week, model in enumerate(models):
        age = table["time"] - (start + week * WEEK)
        coming = table[(age >= 0 * WEEK) & (age < WEEK)]
        whole = train(table[age < 0 * WEEK], like=model, calendar=model.timing.calendar)
        for i, each in enumerate((model, whole)):
            squared[i] += ((each.predict(coming)["mean"] - coming["value"]) ** 2).sum()
    show("root mean square error, amended over wholly new", (squared[0] / squared[1]) ** 0.5)


if __name__ == "__main__":
    table = counts(sys.argv[1] if sys.argv[1:] else "berlin_hourly_two_years")
    with quietly():
        start = table["time"].max().normalize() - 52 * WEEK
        models = weekly_models(table, start, 52)
        accuracy(table, models, start)
        sites = table["sensor_id"].nunique()
        report("200 nodes, SF9", played(table, models, 200))
        report("10% lost each way", played(table, models, sites, loss=0.1))
        smallest = {"region": "US915", "data_rate": 0}
        report("the same in 11 bytes", played(table, models, sites, loss=0.1, lorawan=smallest))
