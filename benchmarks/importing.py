"""`import` of ten million rows, and of 20,000 columns, beside pandas reading and writing them."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import show, timed
from coordinator.tables.outputs.writing import write_table
from leafcast.cli import run
from sim.city import GeneratedCity


def compare(name: str, goal: str, source: Path, *options: str) -> None:
    target = source.with_name("out.csv")
    theirs, _ = timed(lambda: pd.read_csv(source).to_csv(target, index=False))
    ours, code = timed(lambda: run(["import", str(source), "-o", str(target), *options]))
    assert code == 0
    show(f"import of {name}, over pandas", ours / theirs, goal, f"{ours:.1f} s and {theirs:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source, sites = Path(folder, "in.csv"), Path(folder, "sites.csv")
        write_table(GeneratedCity(1200).counts(348), source)
        compare("many rows", "<= 3", source)
        city = GeneratedCity(19_999)
        write_table(city.sites, sites)
        wide = city.counts(1).pivot(index="time", columns="sensor_id", values="value")
        wide.head(3).add_prefix("counter_").to_csv(source)
        compare("many columns", "", source, "--wide", "--locations", str(sites))
