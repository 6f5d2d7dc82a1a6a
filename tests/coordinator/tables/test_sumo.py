"""Against the real SUMO. Its route output and its own Python library are the references."""

import gzip
import shutil
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyproj
import pytest

import leafcast as api
from coordinator.tables.sumo import outputs
from tests.conftest import missing

MAP = """<osm version="0.6">
<node id="1" lat="52.5" lon="13.4"/> <node id="2" lat="52.5" lon="13.404"/>
<node id="3" lat="52.501" lon="13.408"/> <node id="4" lat="52.503" lon="13.404"/>
<node id="5" lat="52.497" lon="13.404"/> <node id="6" lat="52.5003" lon="13.402"/>
<node id="7" lat="52.502" lon="13.403"/>
<way id="10"><nd ref="1"/><nd ref="6"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="primary"/>
  <tag k="name" v="Hauptstraße"/><tag k="lanes" v="4"/><tag k="maxspeed" v="60"/>
  <tag k="sidewalk" v="both"/></way>
<way id="11"><nd ref="2"/><nd ref="4"/><tag k="highway" v="residential"/>
  <tag k="oneway" v="yes"/><tag k="maxspeed" v="30"/></way>
<way id="12"><nd ref="4"/><nd ref="7"/><nd ref="2"/><tag k="highway" v="residential"/>
  <tag k="oneway" v="yes"/><tag k="maxspeed" v="30"/></way>
<way id="13"><nd ref="2"/><nd ref="5"/><tag k="highway" v="footway"/></way>
<way id="14"><nd ref="4"/><nd ref="3"/><tag k="railway" v="tram"/></way>
</osm>"""
FLOWS = """<routes>
<flow id="east" begin="0" end="1500" period="7" from="10#0" to="10#1" departLane="random"/>
<flow id="west" begin="0" end="1500" period="19" from="-10#1" to="-10#0" departLane="random"/>
<flow id="north" begin="0" end="300" period="30" from="10#0" to="11"/>
</routes>"""
MEASURES = """<additional>
<edgeData id="all" file="edges.xml" period="600" withInternal="true"/>
<laneData id="all" file="lanes.xml" period="600"/>
<edgeData id="all" file="sparse.xml" period="600" excludeEmpty="true"/>
<edgeData id="all" file="whole.xml"/> <edgeData id="all" file="brief.xml" period="30"/>
<edgeData id="fine" file="sets.xml" period="600"/> <edgeData id="whole" file="sets.xml"/>
<edgeData id="early" file="phases.xml" end="600"/>
<edgeData id="late" file="phases.xml" begin="600" end="1200"/>
<edgeData id="all" file="aggregated.xml" aggregate="true"/>
<edgeData id="all" file="fumes.xml" type="emissions"/>
<edgeData id="all" file="entered.xml" writeAttributes="entered"/>
<inductionLoop id="e1" lane="10#1_1" pos="100" period="600" file="loops.xml"/>
<inductionLoop id="e2" lane="10#1_2" pos="100" period="600" file="loops.xml"/>
<inductionLoop id="w1" lane="-10#1_1" pos="-100" period="600" file="loops.xml"/>
<e1Detector id="w2" lane="-10#1_2" pos="-100" freq="600" file="more.xml"/>
<inductionLoop id="n1" lane="11_0" pos="-50" period="600" file="loops.xml"/>
<inductionLoop id="n2" lane="11_0" pos="-47" period="600" file="loops.xml"/>
<inductionLoop id="quick" lane="12_0" pos="9" period="60" file="quick.xml"/>
<laneAreaDetector id="area" lane="11_0" pos="5" length="20" file="area.xml"/>
</additional>"""
LOOPS = ("loops.xml", "more.xml", "measures.xml", "city.net.xml")
MONDAY = pd.Timestamp("2024-01-29")


@pytest.fixture(scope="module")
def home():
    # Importing the package would point this process's PROJ at SUMO's data.
    if not (found := find_spec("sumo")):
        missing("eclipse-sumo is not installed")
    return Path(found.origin).parent


@pytest.fixture(scope="module")
def simulated(home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sumo")

    def run(command):
        program, *arguments = command.split()
        settings = {"SUMO_HOME": str(home), "PROJ_DATA": str(home / "data" / "proj")}
        words = [home / "bin" / program, *arguments, "--xml-validation=never"]
        subprocess.run(words, cwd=folder, env=settings, check=True, timeout=60)

    for name, text in (("map.osm", MAP), ("flows.xml", FLOWS), ("measures.xml", MEASURES)):
        (folder / name).write_text(text, "utf-8")
    run("netconvert --osm map.osm --output.street-names --osm.sidewalks -o city.net.xml")
    city = "sumo -n city.net.xml -r flows.xml -a measures.xml --end 2000"
    run(f"{city} --vehroute-output routes.xml --lanedata-output default.xml")
    run(f"{city} --output-prefix clock. --human-readable-time")
    run("netgenerate --grid --grid.number 5 --grid.length 200 -o grid.net.xml")
    flows = (
        f'<flow id="{i}" end="900" number="{20 + 15 * i}" from="A{i}B{i}" to="D{i}E{i}"/>'
        for i in range(4)
    )
    (folder / "rows.xml").write_text(f"<routes>{''.join(flows)}</routes>")
    run("sumo -n grid.net.xml -r rows.xml --edgedata-output grid.xml.gz")
    return folder


@pytest.fixture(autouse=True)
def files(simulated, tmp_path, monkeypatch):
    shutil.copytree(simulated, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sumolib(home, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(home / "tools")])
    return __import__("sumolib")


def driven():
    routes = ElementTree.parse("routes.xml").iter("route")
    return Counter(edge for route in routes for edge in route.get("edges").split())


def sums(counts):
    return counts.groupby("sensor_id")["value"].sum().to_dict()


def metres_apart(row, lon, lat):
    return pyproj.Geod(ellps="WGS84").inv(row["lon"], row["lat"], lon, lat)[2]


@pytest.mark.parametrize(
    "output", ["edges.xml", "lanes.xml", "whole.xml", "default.xml", "clock.edges.xml"]
)
def test_a_road_has_the_vehicles_whose_routes_use_it_either_way(output):
    on = driven()
    assert min(on["10#0"], on["-10#0"], on["11"]) > 0
    assert sums(api.read_counts(output, "city.net.xml")) == {
        "10#0": on["10#0"] + on["-10#0"],
        "10#1": on["10#1"] + on["-10#1"],
        "11": on["11"],
        "12": 0,
    }


def test_mean_keeps_the_directions_apart():
    assert sums(api.read_counts("city.net.xml", "edges.xml", mean=True)) == {"12": 0, **driven()}


def test_import_says_what_it_assumes_and_leaves_out(leafcast):
    told = leafcast("import edges.xml city.net.xml -o a.csv").err
    for words in ("Monday 2024-01-29", "last interval, of 200", "two directions at 2", "junctions"):
        assert words in told
    times = pd.read_csv("a.csv", parse_dates=["time"])["time"].unique()
    assert list(times) == list(pd.date_range(MONDAY, periods=3, freq="10min"))


def test_the_network_may_be_given_as_roads_and_gzipped(leafcast):
    Path("city.net.xml.gz").write_bytes(gzip.compress(Path("city.net.xml").read_bytes()))
    leafcast("import city.net.xml edges.xml -o a.csv")
    leafcast("import edges.xml --roads city.net.xml.gz -o b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_start_dates_the_run_and_per_sums_it():
    counts = api.read_counts("city.net.xml", "edges.xml", start="2025-03-04 06:00", per=30)
    assert set(counts["time"]) == {pd.Timestamp("2025-03-04 06:00")}
    assert sums(counts)["11"] == driven()["11"]


def test_intervals_of_no_whole_minutes_are_pointed_out_until_summed(leafcast):
    assert "sum them with --per" in leafcast("import city.net.xml brief.xml -o a.csv").err
    assert "--per" not in leafcast("import city.net.xml brief.xml --per 5 -o a.csv").err
    assert sums(pd.read_csv("a.csv"))["10#1"] == driven()["10#1"] + driven()["-10#1"]


def test_clock_times_run_past_a_day():
    text = Path("clock.edges.xml").read_text().replace('="00:', '="2:03:')
    Path("late.xml").write_text(text)
    times = api.read_counts("city.net.xml", "late.xml")["time"]
    assert times.min() == MONDAY + pd.Timedelta(days=2, hours=3)


def test_one_interval_gives_no_time():
    assert "time" not in api.read_counts("city.net.xml", "whole.xml")


def test_an_edge_that_is_absent_for_a_while_was_empty(caplog):
    full, sparse = (api.read_counts("city.net.xml", name) for name in ("edges.xml", "sparse.xml"))
    assert sparse[sparse["sensor_id"] == "11"]["value"].tolist() == [10, 0, 0]
    assert sparse["value"].tolist() == full[full["sensor_id"] != "12"]["value"].tolist()
    assert "never lists 1 road (12)" in caplog.text


def test_sheet_chooses_among_ids_and_ids_that_take_turns_are_one_series():
    edges = api.read_counts("city.net.xml", "edges.xml")
    pd.testing.assert_frame_equal(api.read_counts("city.net.xml", "sets.xml", sheet="fine"), edges)
    early = edges[edges["time"] < MONDAY + pd.Timedelta(minutes=20)]
    assert api.read_counts("city.net.xml", "phases.xml")["value"].tolist() == list(early["value"])


def test_output_without_departures_is_pointed_out(caplog):
    assert sums(api.read_counts("city.net.xml", "entered.xml"))["10#0"] == driven()["-10#0"]
    assert "lacks `departed`" in caplog.text


def test_loops_across_a_road_are_one_site_and_loops_in_a_row_are_not():
    on = driven()
    assert sums(api.read_counts(*LOOPS)) == {
        "e1+e2+w1+w2": on["10#1"] + on["-10#1"],
        "n1": on["11"],
        "n2": on["11"],
    }


def test_a_site_with_a_lane_uncounted_is_pointed_out(leafcast):
    told = leafcast("import loops.xml measures.xml --roads city.net.xml -o a.csv").err
    assert "only one direction or some lanes of the road (e1+e2+w1)" in told


def test_places_agree_with_sumolib(sumolib):
    net = sumolib.net.readNet("city.net.xml")
    for _, road in api.read_roads("city.net.xml").iterrows():
        shape = [net.convertXY2LonLat(*xy) for xy in net.getEdge(road["edge"]).getRawShape()]
        np.testing.assert_allclose(road["geometry"].coords, shape, rtol=0, atol=1e-7)
    lane = net.getLane("11_0")
    xy = sumolib.geomhelper.positionAtShapeOffset(lane.getShape(), lane.getLength() - 50)
    site = api.read_counts(*LOOPS).set_index("sensor_id").loc["n1"].iloc[0]
    assert metres_apart(site, *net.convertXY2LonLat(*xy)) < 0.5


def test_roads_are_those_of_the_map():
    columns = ["edge", "street", "road_class", "lanes", "maxspeed", "oneway"]
    assert api.read_roads("city.net.xml")[columns].to_numpy().tolist() == [
        ["10#0", "Hauptstraße", "primary", 4, 60, "no"],
        ["10#1", "Hauptstraße", "primary", 4, 60, "no"],
        ["11", "", "residential", 1, 30, "yes"],
        ["12", "", "residential", 1, 30, "yes"],
    ]


def test_a_count_is_on_the_edge_that_it_names():
    at_junction = pd.DataFrame({"lat": 52.5, "lon": 13.404, "value": 9, "edge": ["11", "10#0"]})
    counts = api.read_counts(at_junction.assign(sensor_id=["a", "b"]), roads="city.net.xml")
    assert counts["road_class"].tolist() == ["residential", "primary"]


def test_origin_is_the_place_of_zero():
    roads = api.read_roads("grid.net.xml", origin=(-33.9, 151.2)).set_index("edge")
    north, east = roads.loc["A0A1"], roads.loc["A0B0"]
    assert north["geometry"].coords[0] == pytest.approx((151.2, -33.9), abs=1e-9)
    assert [metres_apart(each, 151.2, -33.9) for each in (north, east)] == pytest.approx([100, 100])
    assert north["lat"] > -33.9 and east["lon"] > 151.2


def test_a_run_is_trained_predicted_and_summed(leafcast):
    grid = "--roads grid.net.xml --origin -33.9,151.2"
    leafcast(f"train grid.xml.gz {grid} --workers 1 -o model")
    assert "40 of 40 rows predicted, 40 of them counted" in (
        leafcast(f"predict model {grid} -o roads.csv").out
    )
    leafcast(f"totals model {grid} -o totals.csv")
    total = pd.read_csv("totals.csv").iloc[0]
    assert [total["km"], total["vehicle_km"]] == pytest.approx([8, 170 * 0.8], rel=0.01)


def test_new_counters_go_to_uncounted_roads(leafcast):
    counts = api.read_counts("grid.net.xml", "grid.xml.gz", origin="48,11")[::2]
    counts.to_csv("half.csv", index=False)
    leafcast("train half.csv --roads grid.net.xml --origin 48,11 --workers 1 -o model")
    leafcast("place model --roads grid.net.xml --origin 48,11 --count 3 -o new.csv")
    assert len(set(pd.read_csv("new.csv")["edge"]) - set(counts["edge"])) == 3


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("grid.net.xml grid.xml.gz", "--origin LAT,LON"),
        ("grid.net.xml grid.xml.gz --origin 151.2,-33.9", "LAT,LON in degrees"),
        ("grid.net.xml edges.xml --origin 48,11", "edges that grid.net.xml lacks"),
        ("edges.xml", "needs its network"),
        ("edges.xml --roads edges.xml", "starts no SUMO network"),
        ("city.net.xml", "edge output or its loop output"),
        ("city.net.xml edges.xml loops.xml", "one of the two"),
        ("city.net.xml routes.xml", "<routes> starts no"),
        ("city.net.xml absent.xml", "does not exist"),
        ("city.net.xml loops.xml", "additional file that defines them"),
        ("city.net.xml loops.xml clock.loops.xml measures.xml", "back in time"),
        ("city.net.xml loops.xml quick.xml measures.xml", "60, 600 seconds"),
        ("city.net.xml area.xml measures.xml", "no nVehContrib"),
        ("city.net.xml sets.xml", "with --sheet"),
        ("city.net.xml sets.xml --sheet coarse", "no id 'coarse'"),
        ("city.net.xml edges.xml lanes.xml", "one run at a time"),
        ("city.net.xml aggregated.xml", "not aggregated"),
        ("city.net.xml fumes.xml", "counts no vehicles"),
        ("city.net.xml edges.xml --start monday", "--start is no local time"),
    ],
)
def test_what_cannot_be_counted_is_refused(leafcast, given, words):
    leafcast(f"import {given} -o a.csv", code=2).refused(words)


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("a.xml", lambda data: data[:-300], "cut off at line"),
        ("a.xml", lambda data: b"", "is empty"),
        ("a.xml.gz", lambda data: gzip.compress(data)[:-30], "cut off or damaged"),
        ("a.xml", lambda data: data.replace(b"</interval>", b"</edge>"), "not valid XML"),
        ("a.xml", lambda data: data.replace(b"UTF-8", b"runes"), "not valid XML"),
        ("a.xml", lambda data: data.replace(b'entered="0"', b'entered="nan"'), "entered='nan'"),
        ("a.xml", lambda data: data.replace(b'"600.00"', b'"ten"'), "end='ten'"),
        ("a.xml", lambda data: b'<!DOCTYPE a [<!ENTITY b "c">]><meandata/>', "DOCTYPE"),
        ("a.xml", lambda data: b"<meandata>" * 99, "nests over"),
        ("a.xml", lambda data: b'<meandata id="' + b"a" * 11 * 2**20, "over 10 MB"),
        ("a.xml.gz", lambda data: gzip.compress(b"<meandata>" + b" " * 70 * 2**20), "packed size"),
    ],
)
def test_a_spoilt_file_is_refused(leafcast, name, spoil, words):
    Path(name).write_bytes(spoil(Path("edges.xml").read_bytes()))
    leafcast(f"import city.net.xml {name} -o a.csv", code=2).refused(name, words)


def test_too_many_counts_are_refused(leafcast, monkeypatch):
    monkeypatch.setattr(outputs, "MAX_CELLS", 10)
    leafcast("import city.net.xml edges.xml -o a.csv", code=2).refused("the limit")
