"""Advice about files of journeys, tables by the hour and taps."""

from pathlib import Path

import pandas as pd
import pytest

from sim import metro
from tests.leafcast.advice.following import follows, note, refusal

FIT = "transit fit journeys.csv --links links.csv --stations stations.csv -o model"
LOADS = "transit loads model journeys.csv -o out"
PREDICT = "transit predict model journeys.csv -o out.csv"


@pytest.fixture(autouse=True)
def journeys(leafcast):
    table = metro.journeys(200)[0]
    save(table)
    metro.links().to_csv("links.csv", index=False)
    metro.stations().to_csv("stations.csv", index=False)
    leafcast(FIT)
    return table


@pytest.fixture
def taps(journeys):
    ends = (("origin", "entry_minute", "in"), ("destination", "exit_minute", "out"))
    cards = journeys[["day"]].assign(card=[f"SECRET{i}" for i in journeys.index])
    return pd.concat(
        cards.assign(station=journeys[at], time=journeys[when], tap=tap) for at, when, tap in ends
    )


def save(table, **how):
    table.to_csv("journeys.csv", index=False, **how)


def one_row(head, cells):
    Path("journeys.csv").write_text(f"origin,destination,{head}\nMill,Docks,{cells}\n")


def entries():
    return pd.read_csv("out/stations.csv").query("entries > 0")


def riders():
    return pytest.approx(entries()["entries"].sum(), rel=1e-3)


@follows("seems to have a row for each tap", "describe single taps", "or --taps if each row")
def test_taps_are_declared(leafcast, taps):
    save(taps)
    assert "200 journeys" in refusal(leafcast, FIT).retry("--taps").out
    save(taps.rename(columns={"station": "gate"}))
    assert "200 journeys" in refusal(leafcast, FIT, "--station", "gate").retry("--taps").out
    refusal(leafcast, FIT).retry("--taps", code=2).refused("--station")


@follows("has whole journeys")
def test_journeys_are_no_taps(leafcast):
    assert "200 journeys" in refusal(leafcast, FIT, "--taps").retry(without="--taps").out


@follows("does not hold both in and out", "--tap-values takes")
def test_marks_of_taps_are_named(leafcast, taps):
    save(taps.replace({"tap": {"in": "1", "out": "2"}}))
    assert "200 journeys" in refusal(leafcast, FIT, "--taps").retry("--tap-values 1,2").out
    told = refusal(leafcast, FIT, "--taps", "--tap-values", "1")
    assert "200 journeys" in told.retry("--tap-values", told.find(r": (\S+)$")).out


@follows("has no header; name its", "no single card is followed")
def test_taps_with_no_header_and_their_prediction_show_no_card(leafcast, taps):
    save(taps[["card", "station", "time", "tap"]], header=False)
    told = refusal(leafcast, PREDICT, "--taps")
    header = told.given("--header")
    assert "200 of 200" in told.retry(header).out
    told = refusal(leafcast, PREDICT, "--taps", *header, "--where", "card=x")
    told.retry("--where tap=in --where tap=out", without="--where")
    said = "".join(ran.out + ran.err for ran in leafcast.history)
    assert "SECRET" not in said + Path("out.csv").read_text()


@follows("may be a clock time or", "--times-as takes")
def test_a_bare_number_gets_its_unit(leafcast):
    one_row("entry,exit", "815,830")
    told = refusal(leafcast, LOADS)
    told.retry("--times-as minutes")
    assert entries()["time"].iloc[0][11:16] == "13:30"
    refusal(leafcast, LOADS, "--times-as", "hhmm").retry("--times-as clock")
    assert entries()["time"].iloc[0][11:16] == "08:15"


@follows("--times-as seconds if it counts them", "may number a period")
def test_seconds_and_numbered_periods(leafcast):
    one_row("entry", "29790")
    assert "1 of 1" in refusal(leafcast, PREDICT).retry("--times-as seconds").out
    one_row("period", "8")
    assert "1 of 1" in refusal(leafcast, PREDICT).retry("--times-as hours").out


@follows("has no time of day")
def test_the_time_is_named(leafcast, journeys):
    save(journeys.rename(columns={"entry_minute": "began"}))
    assert "200 journeys" in refusal(leafcast, FIT).retry("--entry began").out


@follows("holds times after the entries")
def test_an_unused_column_may_be_the_exits(leafcast, journeys):
    model = Path("model").read_bytes()
    save(journeys.rename(columns={"exit_minute": "left at"}))
    told = refusal(leafcast, FIT)
    told.retry(told.find(r"give (--exit) "), "left at")
    assert Path("model").read_bytes() == model
    assert "200 journeys" in told.retry("--exit none").out


@follows("counts them, give --count", "counts no rider")
def test_a_column_like_a_count_is_mentioned(leafcast, journeys):
    save(journeys.assign(group_size=3))
    told = note(leafcast, "one rider", LOADS)
    told.retry(told.given("--count"))
    assert riders() == 600
    save(journeys.assign(count=0))
    refusal(leafcast, LOADS).retry("--count none")
    assert riders() == 200


@follows("may count riders; give")
def test_a_table_by_the_hour_needs_its_count(leafcast):
    one_row("hour,Personen", "8,40")
    told = refusal(leafcast, LOADS)
    told.retry("--count", told.find(r"--count (\w+),"))
    assert riders() == 40
    told.retry("--count none")
    assert riders() == 1


@follows("may be thousands or a fraction", "or list it under --missing")
def test_counts_in_doubt(leafcast, journeys):
    save(journeys.assign(count="1,500"), sep=";")
    told = refusal(leafcast, LOADS)
    told.retry("--thousands ,")
    assert riders() == 300_000
    told.retry("--decimal ,")
    assert riders() == 300
    save(journeys.assign(count=["<5", "7"] * 100))
    refusal(leafcast, LOADS).retry("--missing", "<5")
    assert riders() == 700
