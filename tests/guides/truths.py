"""For each guide, what its files must say, given how the examples were generated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest

from leafcast import Fleet, GaussianModelTree
from sim import examples, metro

LINK = ["line", "from", "to"]


def planner():
    truth = examples.counted_city().sites.set_index("sensor_id")
    clean = pd.read_csv("clean.csv", index_col="sensor_id")
    assert clean["value"].eq(truth["value"][clean.index]).all()
    assert clean["road_class"].eq(truth["road_class"][clean.index]).mean() > 0.95

    hidden = pd.read_csv("evaluation/sites.csv", index_col="sensor_id")
    counts = truth["value"][hidden.index]
    smse = ((hidden["predicted"] - counts) ** 2).mean() / counts.var(ddof=0)
    assert pd.read_csv("evaluation/scores.csv")["smse"][0] == pytest.approx(smse, rel=0.05)
    # Each site has 12% of noise of its own, which only a model that saw it could predict.
    assert 0.08 < np.median(np.abs(hidden["predicted"] / counts - 1)) < 0.2

    roads = pyogrio.read_arrow("traffic.geojson", read_geometry=False)[1].to_pandas()
    usual = truth.groupby("road_class")["value"].mean()
    estimated = roads.query("source == 'estimated'").groupby("highway")["mean"].mean()
    assert estimated.to_dict() == pytest.approx(usual.to_dict(), rel=0.15)
    assert (roads["lower"].lt(roads["mean"]) & roads["upper"].gt(roads["mean"])).all()

    totals = pd.read_csv("totals.csv", index_col="highway")
    assert totals["km"].sum() == pytest.approx(0.22 * len(roads), rel=0.05)  # blocks of 220 m
    assert totals.eval("vehicle_km / km").to_dict() == pytest.approx(usual.to_dict(), rel=0.15)

    chosen = pd.read_csv("counters.csv").drop_duplicates(["lat", "lon"])
    assert chosen.merge(roads, on=["lat", "lon"])["source"].tolist() == ["estimated"] * 50

    assert pd.read_csv("faults/faults.csv").empty
    daily = 24 * pd.read_csv("hourly.csv").groupby("sensor_id")["value"].mean()
    annual = pd.read_csv("annual.csv", index_col="sensor_id")["value"]
    assert annual.to_dict() == pytest.approx(daily.to_dict(), rel=0.01)
    change = pd.read_csv("change.csv")
    assert 1 + change["raw_change"].mean() == pytest.approx(examples.GROWTH, abs=0.07)
    assert change["change"].abs().max() < 0.1  # all grew alike


def analyst():
    journeys, riders = metro.journeys(examples.JOURNEYS)
    days = journeys["day"].value_counts()
    weekday = days.drop(["Sat", "Sun"]).mean()
    closure = pd.read_csv("closed/closure.csv", index_col=LINK)
    true_load = riders * weekday / len(journeys)
    assert (closure["before"] - true_load).abs().sum() < 0.1 * true_load.sum()

    # A line's last link carries exactly those who start at its end.
    morning = journeys.query("day not in ('Sat', 'Sun') and 420 <= entry_minute < 600")
    busiest = pd.read_csv("loads/busiest.csv", index_col=LINK)["load"]
    from_docks = morning["origin"].eq("Docks").sum() / 5
    assert busiest["Red", "Docks", "East Gate"] == pytest.approx(from_docks, rel=0.05)
    assert busiest.is_monotonic_decreasing
    assert pd.read_csv("loads/slow.csv").empty

    closed = closure.loc[[("Red", "West Gate", "Central"), ("Red", "Central", "West Gate")]]
    affected = pd.read_csv("closed/affected.csv")
    assert closed["after"].eq(0).all()
    assert affected["diverted"].sum() == pytest.approx(closed["before"].sum(), rel=0.01)
    assert affected["cut_off"].sum() == 0  # the Ring goes round
    cut_off = pd.read_csv("central/affected.csv").query("cut_off > 0")
    assert cut_off[["origin", "destination"]].eq("Central").any(axis=1).all()

    changes = pd.read_csv("saturday/changes.csv")
    share = changes["after"].sum() / changes["before"].sum()
    assert share == pytest.approx(days["Sat"] / weekday, rel=0.03)


def engineer():
    plan = pd.read_csv("plan/summary.csv")
    keeps = plan.eval("battery_days_min >= 730 and delay_minutes <= 60")
    assert plan["within_budget"].eq(keeps).all()
    best = plan.loc[plan["battery_days_min"][keeps].idxmax()]
    assert f'strategy = "{best["strategy"]}"' in Path("plan/fleet.toml").read_text()
    _the_readings_are_those_replayed()
    _retraining_found_the_growth()


def lorawan():
    devices = list(map(json.loads, Path("fleet/devices.json").read_text().splitlines()))
    assert len({each["ids"]["dev_eui"] for each in devices}) == len(pd.read_csv("nodes.csv"))
    _the_readings_are_those_replayed()
    _retraining_found_the_growth()


def operator():
    nodes = Fleet("fleet").status().set_index("node")
    assert nodes["problems"][nodes["problems"] != ""].to_dict() == {"post-01": "stuck"}
    assert nodes["files"].eq("current").all()
    on_trial = nodes.index[nodes["release"] == 2]
    assert 0 < len(on_trial) < len(nodes)
    assert "post-01" not in on_trial


def _replayed():
    later = pd.read_csv("later.csv")
    return later[later["sensor_id"].isin(pd.read_csv("nodes.csv")["sensor_id"])]


def _the_readings_are_those_replayed():
    readings = _replayed().merge(
        pd.read_csv("readings.csv"), "outer", ["sensor_id", "time"], suffixes=("_true", "")
    )
    assert set(readings["source"]) == {"reported", "implied"}
    reported, implied = (readings[readings["source"] == each] for each in ("reported", "implied"))
    assert reported["value"].eq(reported["value_true"]).all()
    assert implied["value_true"].between(implied["at_least"], implied["at_most"]).all()


def _retraining_found_the_growth():
    later = _replayed().astype({"time": "datetime64[s]"})
    first, second = (
        GaussianModelTree.load(f"{name}.leafcast").predict(later).sum()
        for name in ("first", "second")
    )
    assert second / first == pytest.approx(examples.GROWTH, rel=0.1)
