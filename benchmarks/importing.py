"""`import` of ten million rows, beside pandas reading and writing them."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import show, timed
from coordinator.tables.outputs.writing import write_table
from leafcast.cli import run
from sim.city import GeneratedCity

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        write_table(GeneratedCity(1200).counts(348), source)
        theirs, _ = timed(lambda: pd.read_csv(source).to_csv(target, index=False))
        ours, code = timed(lambda: run(["import", str(source), "-o", str(target)]))
        assert code == 0
        show("import, over pandas", ours / theirs, "<= 3", f"{ours:.0f} s and {theirs:.0f} s")
