"""Advice about roads, and about what is done with a model: totals, place and evaluate."""

from pathlib import Path

import pandas as pd
import pytest
import shapely

from coordinator.tables.outputs.writing import points, write_table
from tests import avenues
from tests.leafcast.advice.following import follows, note, refusal

ROADS = "--roads roads.geojson"


@pytest.fixture(autouse=True)
def town(leafcast):
    """Every road has a count, and `model` knows them."""
    town = avenues.avenues(4, 3)
    avenues.write_roads(town)
    avenues.write_counts(town)
    zone = shapely.box(13, 52, 14, 53)
    write_table(pd.DataFrame({"name": ["all"]}), Path("zones.geojson"), lambda: [zone])
    leafcast(f"train counts.csv {ROADS} -o model")
    return town


def true_sum(town):
    return pytest.approx(town["value"].sum() * avenues.PIECE_METRES / 1000, rel=0.01)


def summed(name="sums.csv"):
    return pd.read_csv(name)["vehicle_km"].sum()


@follows("totals takes --roads FILE")
def test_totals_get_roads_and_one_grouping(leafcast, town):
    told = refusal(leafcast, "totals model -o sums.csv --by highway --zones zones.geojson")
    for option in ("--by", "--zones"):
        told.retry(ROADS, without=option)
        assert summed() == true_sum(town)


@follows("sums without --zones")
def test_sums_get_zones_or_go_to_a_table(leafcast, town):
    told = refusal(leafcast, f"totals model {ROADS} -o sums.geojson")
    told.retry(instead={"sums.geojson": "sums" + told.find(r"geojson (\.\w+)")})
    assert summed() == true_sum(town)
    told.retry("--zones zones.geojson")
    assert "Polygon" in Path("sums.geojson").read_text()


@follows("needs a default model; train without --paper", of="train")
@pytest.mark.parametrize("command", ["totals", "place --count 1 --candidates counts.csv"])
def test_a_default_model_is_trained(leafcast, command):
    leafcast("train counts.csv --paper -o model")
    told = refusal(leafcast, f"{command} model {ROADS} -o out.csv")
    leafcast("train counts.csv -o model")
    told.retry()
    assert len(pd.read_csv("out.csv")) == 1


@follows("every road has a count already", "--count is {}")
def test_sensors_are_placed_among_candidates(leafcast, town):
    town.assign(lat=town["lat"] + 0.0005)[["lat", "lon"]].to_csv("sites.csv", index=False)
    told = refusal(leafcast, f"place model {ROADS} --count 2 -o new.csv")
    told.retry("--candidates sites.csv")
    assert len(pd.read_csv("new.csv")) == 2
    told = refusal(leafcast, f"place model {ROADS} --candidates sites.csv --count 0 -o new.csv")
    for end in told.range():
        told.retry("--count", end)
        assert len(pd.read_csv("new.csv")) == min(int(end), len(town))


@follows("--folds is {}")
def test_both_ends_of_the_folds_are_taken(leafcast):
    told = refusal(leafcast, "evaluate counts.csv --folds 1")
    for end in told.range():
        told.retry("--folds", end)
        assert pd.read_csv("evaluation/scores.csv")["smse"].notna().all()


@follows("has no road class among")
@pytest.mark.parametrize("command", ["import counts.csv", "predict model"])
def test_the_column_of_classes_is_named(leafcast, town, command):
    avenues.write_roads(town.rename(columns={"highway": "rang"}))
    told = refusal(leafcast, f"{command} {ROADS} -o out.csv")
    told.retry("--road-class", told.find(r"among (\w+)"))
    out = pd.read_csv("out.csv")
    assert out["value" if "value" in out else "mean"].tolist() == town["value"].tolist()


@follows("--roads takes a file of roads")
def test_roads_are_lines(leafcast, town):
    write_table(town[["highway"]], Path("dots.geojson"), lambda: points(town))
    refusal(leafcast, "import counts.csv --roads dots.geojson -o out.csv").retry(ROADS)
    assert pd.read_csv("out.csv")["road_class"].tolist() == town["highway"].tolist()


@follows(
    "lists the doubtful matches",
    "which only count with --matches",
    "--matches takes the file that",
    "m from the count; check it, and --roads",
)
def test_a_doubtful_match_is_corrected(leafcast, town):
    def street(told, *options):
        told.retry(*options)
        return pd.read_csv("out.csv")["street"][1]

    town.loc[1, ["name", "value"]] = "Lane E of Avenue 1", 60
    avenues.write_counts(town, "name")
    command = f"import counts.csv {ROADS} -o out.csv"
    listed = note(leafcast, "doubtful matches", command)
    matches = pd.read_csv(name := listed.find(r"(\S+) lists"))
    matches.assign(road=len(town)).to_csv(name, index=False)
    too_far = refusal(leafcast, command, "--matches", name)
    matches.assign(road=matches["other"]).to_csv(name, index=False)
    unused = note(leafcast, "your changes", command)
    assert pd.isna(pd.read_csv("out.csv")["street"][1])
    assert {
        street(listed, "--matches", name),
        street(too_far),
        street(unused, unused.given("--matches")),
        street(refusal(leafcast, command, "--matches", "counts.csv"), "--matches", name),
    } == {"Avenue 1"}


@follows("this command fills a folder", "is not Leafcast's, and would be lost")
def test_outputs_get_names_that_suit_them(leafcast):
    told = refusal(leafcast, "export model -o experts.gpkg")
    told.retry(told.given("-o"))
    assert Path("experts/cells.geojson").exists()
    refusal(leafcast, f"predict model {ROADS} -o .")
    Path("notes.html").write_text("<h1>Mine</h1>")
    told = refusal(leafcast, f"predict model {ROADS} -o notes.csv")
    for _ in range(2):
        told.retry("-o traffic.csv")
    assert Path("notes.html").read_text() == "<h1>Mine</h1>"
