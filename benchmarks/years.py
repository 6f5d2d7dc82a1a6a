"""`train` on two years of hourly counts at 1,000 sites, beside pandas reading the file.

python -m benchmarks.years [site|time] [text|numbers]: the order of the rows, and the sites' names.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import csv

from benchmarks.measuring import peak_bytes, show, timed
from coordinator.arrays import Floats
from sim.city import FIRST_DAY, GeneratedCity

SITES, DAYS = 1000, 730
_ZONE = "Europe/Berlin"


def hourly(city: GeneratedCity) -> Floats:
    """(sites, hours by the clock), with seasons and faults; NaN in the gaps."""
    rng, sites = np.random.default_rng(1), len(city.sites)
    values = city.counts(DAYS)["value"].to_numpy().reshape(sites, -1)
    summer = np.cos(2 * np.pi * (np.arange(24 * DAYS) / 24 - 70) / 365.25)
    values = np.rint(values * np.exp(rng.uniform(0.05, 0.3, (sites, 1)) * summer))

    def spells(count: int, days: int) -> list[Floats]:
        starts = rng.integers([sites, 24 * DAYS], size=(count, 2))
        return [values[site, at : at + rng.integers(1, 24 * days)] for site, at in starts]

    for step in spells(sites // 50, DAYS):
        step[:] = np.rint(step * 0.6)
    for dead in spells(sites // 20, 10):
        dead[:] = 0
    for stuck in spells(sites // 20, 10):
        stuck[:] = stuck[0]
    for gap in spells(2 * sites, 10):
        gap[:] = np.nan
    values[rng.random(values.shape) < 1e-6] = 65_535
    values[rng.random(values.shape) < 0.002] = np.nan
    return values


def write(path: Path, by_time: bool, are_numbers: bool, sites: int = SITES) -> None:
    city = GeneratedCity(sites)
    clock = pd.date_range(FIRST_DAY, periods=24 * DAYS, freq="h", tz=_ZONE).tz_localize(None)
    values = hourly(city)[:, (clock - FIRST_DAY) // pd.Timedelta(hours=1)]
    site, hour = np.nonzero(np.isfinite(values.T))[::-1] if by_time else np.nonzero(values >= 0)
    names = np.arange(sites) + 1 if are_numbers else city.sites["sensor_id"]
    columns = {
        "sensor_id": pyarrow.array(names).take(site),
        "lat": city.sites["lat"].to_numpy()[site],
        "lon": city.sites["lon"].to_numpy()[site],
        "time": pyarrow.array(clock.strftime("%Y-%m-%d %H:%M")).take(hour),
        "value": values[site, hour].astype(int),
    }
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        csv.write_csv(
            pyarrow.table(columns),
            file,
            csv.WriteOptions(include_header=False, quoting_style="none"),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "counts.csv")
        write(source, "time" in sys.argv, "numbers" in sys.argv)
        theirs, rows = timed(lambda: len(pd.read_csv(source)))
        command = ["leafcast", "train", source, "-o", Path(folder, "model")]
        ours, (peak, _) = timed(lambda: peak_bytes(*command))
    detail = f"{ours:.1f} s and {theirs:.1f} s"
    show(f"train on {rows:,} rows, over pandas reading them", ours / theirs, "<= 5", detail)
    show("peak memory of all processes, GB", peak / 1e9, "< 4")
