"""An output harms neither the spreadsheet that opens it, nor the old file at a power cut."""

import csv
import os

import pandas as pd
import pytest

from coordinator.tables.outputs.atomic import replacing
from coordinator.tables.outputs.writing import write_table


@pytest.mark.parametrize("cell", [" =A1", "\n=A1", "  @SUM(A1)", " -A1", "\t=A1"])
def test_white_space_before_a_formula_does_not_hide_it(tmp_path, cell):
    write_table(pd.DataFrame({"note": [cell]}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["note"], ["'" + cell]]


def test_a_new_file_is_on_the_disk_before_it_takes_the_old_ones_place(tmp_path, monkeypatch):
    path, synced, fsync = tmp_path / "out", [], os.fsync

    def watched(descriptor):
        fsync(descriptor)
        synced.append((os.fstat(descriptor).st_size, path.read_text()))

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", watched)
    with replacing(path) as staged:
        staged.write_text("newer")
    assert (synced, path.read_text()) == ([(5, "old")], "newer")
