"""Real MicroPython nodes, flashed into folders."""

import subprocess
from pathlib import Path

import pandas as pd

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
    replayed = counts[
        (counts["time"] >= start) & (counts["time"] < start + pd.Timedelta(days=days))
    ]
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
        lines[at] = f"{key} = {value!r}"
    path.write_text("\n".join(lines) + "\n")


def command(*options, heap="100k"):
    return [interpreters.micropython(), "-X", f"heapsize={heap}", "main.py", *options]


def wake(folder, option="--once", **options):
    said = interpreters.finished(command(option, **options), folder)
    assert "Traceback" not in said, said
    return said


def start(folder):
    with (Path(folder) / "log").open("a") as log:
        return subprocess.Popen(command(), cwd=folder, stdout=log, stderr=log)
