"""For end-to-end fleet tests: flashes nodes into folders, and runs them on the Unix port."""

import json
import subprocess
from pathlib import Path

import pandas as pd

from coordinator.model.format import storage
from coordinator.model.training import train
from leafcast import Fleet
from tests import interpreters, samples


def write_nodes(count, names=None):
    sites = samples.hourly().drop_duplicates("sensor_id")[:count]
    names = names or [f"n{i}" for i in range(count)]
    sites[["sensor_id", "lat", "lon", "road_class"]].assign(node_id=names).to_csv(
        "nodes.csv", index=False
    )
    return names


def write_readings(days=3):
    counts = samples.hourly()
    start = samples.FIRST_DAY + pd.Timedelta(days=21)
    week = counts[counts["time"] >= start]
    weeks = pd.concat(
        week.assign(time=week["time"] + pd.Timedelta(weeks=i)) for i in range(days // 7 + 1)
    )
    replayed = weeks[weeks["time"] < start + pd.Timedelta(days=days)]
    replayed = replayed.assign(
        value=replayed["value"] * (1 + 2 * replayed["time"].dt.hour.isin([9, 10]))
    )
    replayed.to_csv("readings.csv", index=False)
    return replayed


def configure(**replacements):
    """Set keys of fleet.toml, whether or not they are commented out."""
    path = Path("fleet/fleet.toml")
    lines = path.read_text().splitlines()
    for key, value in replacements.items():
        at = next(
            i for i, line in enumerate(lines) if line.removeprefix("# ").startswith(f"{key} =")
        )
        lines[at] = f"{key} = {json.dumps(value)}"
    path.write_text("\n".join(lines) + "\n")


def flash(leafcast, *options):
    for name in ("n0", "n1"):
        leafcast(f"flash one --node {name} --to {name}", *options)


def releases():
    return Fleet().status()["release"].fillna(0).tolist()


def second_model(name="two", factor=2):
    counts = samples.history()
    changed = counts.assign(value=(counts["value"] * factor).round())
    storage.save(train(changed, covariates=["road_class"]), Path(name))


def matched(truth, name="out.csv"):
    """The collected rows, each with the `true` value."""
    true = truth[["sensor_id", "time", "value"]].rename(columns={"value": "true"})
    return pd.read_csv(name, parse_dates=["time"]).merge(true, "left")


def catch_up(leafcast, *options, boards=("n0", "n1")):
    leafcast("collect -o out.csv", *options)
    for _ in range(2):
        for name in boards:
            wake(name)
        ran = leafcast("collect -o out.csv")
    return ran


def command(*options, heap="160k"):
    return [interpreters.micropython(), "-X", f"heapsize={heap}", "main.py", *options]


def wake(folder, option="--once", **options):
    said = interpreters.finished(command(option, **options), folder)
    assert "Traceback" not in said, said[said.find("Traceback") :][:1000]
    return said


def start(folder):
    with (Path(folder) / "log").open("a") as log:
        return subprocess.Popen(command(), cwd=folder, stdout=log, stderr=log)
