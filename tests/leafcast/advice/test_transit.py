"""Advice of the transit commands."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest

from sim import metro
from tests.leafcast.advice.following import follows, note, refusal
from tests.leafcast.test_transit import FEED

NETWORK = "--links links.csv --stations stations.csv"
FIT = f"transit fit journeys.csv {NETWORK} -o model"
LOADS = "transit loads model journeys.csv -o out"
PREDICT = "transit predict model journeys.csv -o out.csv"


@pytest.fixture(autouse=True)
def journeys(leafcast):
    table = metro.journeys(300)[0]
    table.to_csv("journeys.csv", index=False)
    metro.links().to_csv("links.csv", index=False)
    metro.stations().to_csv("stations.csv", index=False)
    leafcast(FIT)
    return table


def load():
    return pd.read_csv("out/links.csv")["load"].sum()


@follows("give the network as")
def test_the_network_is_given_either_way(leafcast):
    told = refusal(leafcast, "transit fit journeys.csv -o model")
    assert "12 stations" in told.retry(NETWORK).out
    with zipfile.ZipFile("feed.zip", "w") as archive:
        for name, text in FEED.items():
            archive.writestr(f"{name}.txt", text)
    rows = "".join(f"Alder,Cedar,{480 + i},{490 + i + i % 3}\n" for i in range(50))
    Path("journeys.csv").write_text("origin,destination,entry,exit\n" + rows)
    assert "50 journeys, 7 stations" in told.retry("--gtfs feed.zip").out


@follows("--method belongs to the published algorithm")
def test_a_method_gets_paper_or_goes(leafcast):
    default, told = Path("model").read_bytes(), refusal(leafcast, FIT, "--method", "vi")
    told.retry("--paper")
    assert Path("model").read_bytes() != default
    told.retry(without="--method")
    assert Path("model").read_bytes() == default


@follows("name it with --{}, or give --header")
def test_columns_are_named(leafcast, journeys):
    model = Path("model").read_bytes()
    journeys.rename(columns={"origin": "A"}).to_csv("journeys.csv", index=False)
    told = refusal(leafcast, FIT)
    told.retry(told.find(r"name it with (\S+),"), "A")
    assert Path("model").read_bytes() == model
    journeys.to_csv("journeys.csv", index=False, header=False)
    refusal(leafcast, FIT).retry("--header", ",".join(journeys))
    assert Path("model").read_bytes() == model


@follows("--aliases FILE settles them")
@pytest.mark.parametrize("command", [FIT, PREDICT, LOADS])
def test_aliases_settle_unknown_stations(leafcast, journeys, command):
    right = leafcast(command).out
    journeys.replace("Central", "Centre").to_csv("journeys.csv", index=False)
    told = note(leafcast, "unknown stations", command)
    assert told.ran.out != right
    Path("aliases.csv").write_text(
        "alias,name\n" + ",".join(told.find(r"'(\w+)' \(closest: (\w+)"))
    )
    assert told.retry("--aliases aliases.csv").out == right


@follows("--scale is {}", "--between takes a span", "--days can name")
def test_loads_take_the_values_that_are_shown(leafcast):
    leafcast(LOADS)
    sample, told = load(), refusal(leafcast, LOADS, "--scale", 0)
    told.retry("--scale", told.find(r"such as (\d+)"))
    assert load() == pytest.approx(20 * sample, rel=0.02)
    told = refusal(leafcast, LOADS, "--between", "morning")
    assert "links in 07:00-10:00" in told.retry("--between", told.find(r"such as (\S+),")).out
    told = refusal(leafcast, LOADS, "--days", "Easter")
    days = told.find("can name (.*)")
    assert f"the mean of {days}:" in told.retry(["--days", days]).out


@follows("--close takes LINE:FROM:TO", "check --close")
def test_a_stretch_is_closed(leafcast):
    for wrong in ("Red", "Red:Hills:Docks"):
        told = refusal(leafcast, LOADS, "--close", wrong)
        assert "no path" in told.retry("--close Red:Mill:Airport", without="--close").out


@follows("is not from `transit loads`")
def test_loads_go_beside_another_network(leafcast):
    Path("out").mkdir()
    Path("out/links.csv").write_text("line,from,to\n")
    refusal(leafcast, LOADS).retry("-o loads")
    assert pd.read_csv("loads/links.csv")["load"].sum() > 0
    assert Path("out/links.csv").read_text() == "line,from,to\n"
