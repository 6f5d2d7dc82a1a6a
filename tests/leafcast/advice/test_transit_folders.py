"""Advice on the folders of `transit loads` and `transit compare`."""

from pathlib import Path

import pytest

from sim import metro
from tests.leafcast.advice.following import follows, refusal

LOADS = "transit loads model journeys.csv -o out"
COMPARE = "transit compare model journeys.csv --before Mon --after Tue -o out"


@pytest.fixture(autouse=True)
def model(leafcast):
    metro.journeys(300)[0].to_csv("journeys.csv", index=False)
    metro.links().to_csv("links.csv", index=False)
    metro.stations().to_csv("stations.csv", index=False)
    leafcast("transit fit journeys.csv --links links.csv --stations stations.csv -o model")


def contents():
    return {path: path.read_bytes() for path in Path("out").iterdir()}


@follows("holds the files of")
@pytest.mark.parametrize(("first", "second"), [(LOADS, COMPARE), (COMPARE, LOADS)])
def test_loads_and_a_comparison_do_not_share_a_folder(leafcast, first, second):
    leafcast(first)
    for name in ("report.html", "boardings.csv"):  # in the end no name is common to both
        refusal(leafcast, second)
        Path("out", name).unlink()
    before, told = contents(), refusal(leafcast, second)
    assert told.find("`(.*)`") in first
    told.retry("-o other")
    assert Path("other/report.html").exists() and contents() == before


@follows("is not from `transit compare`")
def test_a_comparison_goes_beside_other_changes(leafcast):
    Path("out").mkdir()
    Path("out/changes.csv").write_text("date,what\n")
    refusal(leafcast, COMPARE).retry("-o other")
    assert Path("other/changes.csv").exists()
    assert contents() == {Path("out/changes.csv"): b"date,what\n"}
