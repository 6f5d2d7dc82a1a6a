import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import leafcast as api
from coordinator.tables.roads import attributes
from coordinator.tables.roads.street_names import StreetNames
from tests import avenues

IMPORT = "import counts.csv --roads roads.geojson -o out.csv"


@pytest.mark.parametrize(
    ("name", "text", "meant"),
    [
        ("road_class", "['secondary', 'primary']", "primary"),
        ("road_class", '["residential", "trunk_link"]', "trunk_link"),
        ("road_class", "tertiary;residential", "tertiary"),
        ("road_class", "A; minor", "A; minor"),
        ("lanes", "['2', '3']", 2.5),
        ("lanes", "[nan, 4]", 4),
        ("lanes", "2;4", 3),
        ("lanes", "2,0", 2),
        ("lanes", "many", np.nan),
        ("maxspeed", "30 mph", 48),
        ("maxspeed", "['20 mph', '30 mph']", 40),
        ("maxspeed", "50 km/h", 50),
        ("maxspeed", "DE:urban", 50),
        ("maxspeed", "DE:rural", 100),
        ("maxspeed", "DE:zone30", 30),
        ("maxspeed", "FR:zone:30", 30),
        ("maxspeed", "GB:nsl_single", 97),
        ("maxspeed", "UK:zone20", 32),
        ("maxspeed", "signals", np.nan),
        ("maxspeed", "0", np.nan),
        ("oneway", "True", "yes"),
        ("oneway", "-1", "yes"),
        ("oneway", "B", "no"),
        ("oneway", "", "no"),
        ("street", """["Queen's Park", 'Bay Street']""", "Bay Street"),
    ],
)
def test_attributes_are_read_as_maps_write_them(name, text, meant):
    np.testing.assert_equal(attributes.read(name, pd.Series([text]))[0], meant)


@pytest.mark.parametrize(
    ("counted", "mapped"),
    [
        ("KING ST W: Bay St - York St", "King Street West"),
        ("King St E at Bay", "King Street East"),
        ("Bay St", "Bay Street"),
        ("Hauptstr.", "Hauptstraße"),
        ("Haupt Strasse", "Hauptstraße"),
        ("BD DE L'ETOILE", "Boulevard de l’Étoile"),
        ("1st St", "1st Street"),
    ],
)
def test_a_name_finds_its_street_however_it_is_spelt(counted, mapped):
    streets = ["King Street West", "King Street East", "Bay Street", "York Street", "Hauptstraße"]
    streets += ["Boulevard de l’Étoile", "1st Street", "11st Street"]
    likeness = {each: StreetNames(streets).likeness(counted, each) for each in streets}
    assert likeness.pop(mapped) == 1 > max(likeness.values())


def test_osmnx_lists_and_tags_of_an_extract_give_plain_attributes(leafcast):
    town = avenues.avenues(1, 2)
    avenues.write_counts(town)
    avenues.write_roads(town)
    document = json.loads(Path("roads.geojson").read_text())
    lists = {"highway": ["tertiary", "primary"], "lanes": ["2", "3"], "name": ["Zoll", "Ährenweg"]}
    document["features"][0]["properties"] |= lists | {"maxspeed": "30 mph", "oneway": True}
    Path("roads.geojson").write_text(json.dumps(document))
    columns = ["road_class", "lanes", "maxspeed", "oneway", "street"]
    assert api.read_counts("counts.csv", roads="roads.geojson")[columns].iloc[0].tolist() == [
        *("primary", 2.5, 48, "yes", "Zoll")
    ]
    assert api.read_roads("roads.geojson")["maxspeed"][0] == "30 mph"
    Path("roads.osm").write_text(
        '<osm version="0.6"><node id="1" lat="52" lon="13"/><node id="2" lat="52.1" lon="13"/>'
        '<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="trunk"/><tag k="name" v="Damm"/>'
        '<tag k="lanes" v="3"/><tag k="lanes:forward" v="2"/><tag k="maxspeed" v="DE:urban"/>'
        '<tag k="oneway" v="yes"/></way></osm>'
    )
    assert api.read_roads("roads.osm")[columns].iloc[0].tolist() == ["trunk", 3, 50, "yes", "Damm"]


def test_a_frame_of_counts_may_hold_lists():
    counts = avenues.avenues(1, 2).assign(highway=[["service", "tertiary"], "primary"])
    model = api.GaussianModelTree(covariates=["highway"]).fit(counts)
    assert set(model.model_.codings[0].classes[:2]) == {"tertiary", "primary"}


def test_roads_in_metres_have_a_system_of_their_own(leafcast):
    town = avenues.avenues(4, 3)
    avenues.write_counts(town)
    avenues.write_roads(town, shapes=avenues.lines(town, in_metres=True))
    leafcast(IMPORT, code=2).refused("roads.geojson", "--roads-crs")
    leafcast(IMPORT, "--roads-crs", avenues.SYSTEM)
    out = pd.read_csv("out.csv")
    assert out[["lat", "street"]].to_numpy().tolist() == town[["lat", "name"]].to_numpy().tolist()


@pytest.fixture
def viaduct(leafcast):
    """A motorway runs 9 m beside the second avenue, whose counts lie nearer to the motorway."""
    town = avenues.avenues(12, 6)
    below = town["name"] == "Avenue 2"
    above = town[below].assign(east=lambda rows: rows["east"] + 9, highway="motorway", name="A 100")
    avenues.write_roads(pd.concat([town, above]))
    town.loc[below, "lat"], town.loc[below, "lon"] = avenues.degrees(
        town["east"][below] + 6, town["north"][below] + 75
    )
    return town.round({"lat": 6, "lon": 6}), below.to_numpy()


def test_a_count_too_small_for_the_motorway_belongs_to_the_street_below(leafcast, viaduct):
    town, below = viaduct
    town.loc[6, "value"] = 90_000
    avenues.write_counts(town)
    leafcast(IMPORT)
    assert pd.read_csv("out.csv")["street"][below].tolist() == ["A 100", *["Avenue 2"] * 5]


def test_a_name_outweighs_distance_and_size(leafcast, viaduct):
    town, below = viaduct
    town = town.assign(value=town["value"].mask(below, 30_000), location_name="AVE 2: Elm - Oak")
    avenues.write_counts(town[below], "location_name")
    leafcast(IMPORT)
    assert set(pd.read_csv("out.csv")["road_class"]) == {"residential"}


@pytest.mark.parametrize(
    ("column", "cells"), [("direction", ["Northbound", "WB"]), ("bearing", [184, 95])]
)
def test_at_a_crossing_the_bearing_decides(leafcast, column, cells):
    lat, lon = avenues.degrees([0, 0, -50, 50], [-50, 50, 0, 0])
    shapes = shapely.linestrings(np.column_stack([lon, lat]).reshape(2, 2, 2))
    roads = avenues.avenues(2, 1).assign(name=["Up", "Across"])
    avenues.write_roads(roads, shapes=shapes)
    lat, lon = avenues.degrees([4, 2], [2, 4])  # each is nearer to the other road
    avenues.write_counts(
        pd.DataFrame({"lat": lat, "lon": lon, "value": 900, column: cells}), column
    )
    leafcast(IMPORT)
    assert pd.read_csv("out.csv")["street"].tolist() == ["Up", "Across"]


@pytest.fixture
def doubts(leafcast, viaduct):
    """Two counts are of a size between the motorway's and the street's."""
    town, _ = viaduct
    town.loc[[6, 7], "value"] = 13_000, 12_900
    avenues.write_counts(town)
    assert "out.matches.csv lists" in leafcast(IMPORT).err
    return pd.read_csv("out.matches.csv").sort_values("value", ascending=False, ignore_index=True)


def test_corrections_decide_the_road_of_the_count_and_of_the_map(leafcast, doubts):
    assert doubts["value"].tolist() == [13_000, 12_900]
    assert doubts["guess_street"].tolist() == ["A 100"] * 2
    doubts.assign(road=[doubts["other"][0], "none"]).round(4).to_csv(
        "out.matches.csv", sep=";", index=False
    )
    corrected = Path("out.matches.csv").read_bytes()
    assert "only count with --matches" in leafcast(IMPORT).err
    leafcast(IMPORT, "--matches", "out.matches.csv")
    assert pd.read_csv("out.csv")["street"][6:8].fillna("").tolist() == ["Avenue 2", ""]
    assert Path("out.matches.csv").read_bytes() == corrected
    leafcast("train counts.csv --roads roads.geojson --matches out.matches.csv -o model")
    leafcast("predict model --roads roads.geojson -o map.csv")
    out = pd.read_csv("map.csv")
    assert out["mean"][6] == 13_000
    assert set(out["source"][out["name"] == "A 100"]) == {out["source"][7]} == {"estimated"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"road": 9999}, "no road's row"),
        ({"lat": None}, "no lat and lon"),
        ({"road": 72}, "over 200 m"),
        ({"road": "left"}, "or none"),
        ({"road": 7, "lat": 52.5206}, "no site"),
        ({"guess_street": "Elm Road"}, "not what roads.geojson has"),
    ],
)
def test_a_correction_that_cannot_be_right_is_refused(leafcast, doubts, change, words):
    doubts.assign(**change).to_csv("mine.csv", index=False)
    leafcast(IMPORT, "--matches", "mine.csv", code=2).refused("mine.csv, row 2", words)


def test_a_list_with_remarks_is_kept(leafcast, doubts):
    doubts.assign(remark="ask the district").to_csv("out.matches.csv", index=False)
    leafcast(IMPORT)
    assert "ask the district" in Path("out.matches.csv").read_text()


def test_a_lane_that_the_map_lacks_is_not_the_main_road_beside_it(leafcast):
    town = avenues.avenues(12, 6)
    avenues.write_roads(town)
    town.loc[2, ["name", "value"]] = "Lane E of Avenue 1", 60
    avenues.write_counts(town, "name")
    leafcast(IMPORT)
    assert pd.read_csv("out.csv")["road_class"][1:4].fillna("").tolist() == [
        "primary",
        "",
        "primary",
    ]
    listed = pd.read_csv("out.matches.csv").iloc[0]
    assert (pd.isna(listed["road"]), listed["other"]) == (True, 3)


def test_the_two_directions_of_a_two_way_road_are_added_up(leafcast):
    town = avenues.avenues(2, 2).assign(oneway=["no", "no", "yes", "yes"])
    avenues.write_roads(town)
    both = pd.concat(
        [town.assign(direction="NB", value=300), town.assign(direction="SB", value=400)]
    )
    avenues.write_counts(both.assign(site=range(8)), "site", "direction")
    assert "2 pairs" in leafcast(IMPORT).err
    assert pd.read_csv("out.csv")["value"].tolist() == [700, 700, 300, 300, 400, 400]


def test_roads_are_selected_by_their_class_as_it_was_read(leafcast):
    town = avenues.avenues(2, 2).assign(
        highway=["['service', 'primary']", "primary", "service", "service"]
    )
    avenues.write_roads(town)
    for column in ("highway", "road_class"):
        assert len(api.read_roads("roads.geojson", where={column: "primary"})) == 2


def test_a_list_of_matches_that_nobody_edited_is_written_again(leafcast, doubts):
    assert "out.matches.csv lists" in leafcast(IMPORT).err
