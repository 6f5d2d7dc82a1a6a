from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from coordinator.mapping import totals
from coordinator.model.format import storage
from coordinator.model.training import train
from coordinator.tables.outputs.writing import write_table
from leafcast import GaussianModelTree
from tests import avenues, samples

KM = avenues.PIECE_METRES / 1000
TOTALS = "totals model --roads roads.geojson -o sums.csv"


@pytest.fixture
def town(leafcast):
    town = avenues.avenues()
    avenues.write_roads(town)
    avenues.write_counts(town.sample(90, random_state=0))
    leafcast("train counts.csv --roads roads.geojson -o model")
    return town


def test_the_total_is_the_maps_sum_and_its_parts_add_up(leafcast, town):
    leafcast("predict model --roads roads.geojson -o map.csv")
    leafcast(TOTALS)
    out, whole = pd.read_csv("map.csv"), pd.read_csv("sums.csv").iloc[0]
    assert whole["km"] == pytest.approx(len(town) * KM, rel=1e-3)
    assert whole["vehicle_km"] == pytest.approx(out["mean"].sum() * KM, rel=1e-3)
    assert whole["lower"] < town["value"].sum() * KM < whole["upper"]
    independent = np.hypot.reduce(out["upper"] - out["lower"]) * KM
    assert (
        1.5 * independent
        < whole["upper"] - whole["lower"]
        < (out["upper"] - out["lower"]).sum() * KM
    )
    leafcast(TOTALS, "--by", "highway")
    parts = pd.read_csv("sums.csv", index_col="highway")["vehicle_km"]
    assert parts.to_dict() == pytest.approx(
        (out.groupby("highway")["mean"].sum() * KM).to_dict(), rel=1e-3
    )


def test_a_zone_takes_the_length_within_it_and_a_line_counts_once(leafcast, town):
    lines = avenues.lines(town)
    avenues.write_roads(pd.concat([town, town]), shapes=np.r_[lines, shapely.reverse(lines)])
    boxes = [(-60, -10, 180, 225), (-60, 225, 180, 9000), (-900, -900, -800, -800)]
    corners = [shapely.get_coordinates(shapely.box(*box)).T for box in boxes]
    zones = [shapely.Polygon(np.column_stack(avenues.degrees(*xy)[::-1])) for xy in corners]
    write_table(
        pd.DataFrame({"ward": ["=south", "north", "fields"]}), Path("z.geojson"), lambda: zones
    )
    leafcast(TOTALS, "--zones", "z.geojson")
    sums = pd.read_csv("sums.csv")
    assert sums["ward"].tolist() == ["'=south", "north", "fields"]
    assert sums["km"].tolist() == pytest.approx([2 * 0.225, 2 * (16 * KM - 0.225), 0], rel=2e-3)
    from_python = GaussianModelTree.load("model").totals("roads.geojson", zones="z.geojson")
    np.testing.assert_allclose(from_python["upper"], sums["upper"])


def summed(known, asked):
    names = {"highway": "road_class", "name": "street"}
    model = train(known.rename(columns=names), covariates=["road_class", "lanes", "oneway"])
    asked = asked.rename(columns=names).reset_index(drop=True)
    return totals.Totals(model, asked, model.predict(asked).assign(source="estimated"))


def test_nine_in_ten_intervals_hold_in_districts_with_no_count():
    held = []
    for seed in range(12):
        town = avenues.avenues(36, 8, seed)
        district = town["east"].to_numpy() // (4 * avenues.APART_METRES)
        is_asked = district % 2 == 1
        summing, truth = summed(town[~is_asked], town[is_asked]), town["value"].to_numpy()[is_asked]
        for each in np.unique(district[is_asked]):
            rows = np.flatnonzero(district[is_asked] == each)
            found = summing.over(rows, np.ones(len(rows)))
            held.append(found["lower"] < truth[rows].sum() < found["upper"])
    assert 0.78 < np.mean(held) < 0.98


def test_a_sample_of_pairs_stands_for_them_all(monkeypatch):
    town = avenues.avenues(40, 20)
    summing, rows = summed(town[::9], town), np.arange(len(town))
    exact = summing.over(rows, np.ones(len(rows)))
    monkeypatch.setattr(totals, "_SAMPLE", 250)
    sampled = summing.over(rows, np.ones(len(rows)))
    assert sampled["upper"] - sampled["lower"] == pytest.approx(
        exact["upper"] - exact["lower"], rel=0.15
    )


def test_what_cannot_be_summed_is_refused(leafcast, town):
    leafcast("totals model", code=2).refused("--roads")
    leafcast(TOTALS, "--by", "hihgway", code=2).refused("closest is 'highway'")
    leafcast(TOTALS, "--zones", "roads.geojson", code=2).refused("no polygons")
    storage.save(train(samples.field(60, lat=52.5, lon=13.35)), Path("model"))
    leafcast(TOTALS, code=2).refused("needs counts")
    assert not Path("sums.csv").exists()
