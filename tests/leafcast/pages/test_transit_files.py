"""The files of `transit loads` and `transit compare`, as a GIS reads them."""

from pathlib import Path

import pandas as pd
import pyogrio
import pytest
import shapely

from sim import metro
from tests.leafcast.pages.metros import COMPARE, LOADS, fit

LINK, COUNTS = ["line", "from", "to"], ["boardings", "alightings", "changes"]
ALWAYS = {"report.html", "links.geojson", "stations.geojson"} | {
    f"{name}.csv" for name in ("links", "stations", "busiest", "slow", "boardings")
}


@pytest.fixture(autouse=True)
def model(leafcast):
    fit(leafcast, 400)


def features(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    assert about["crs"] == "EPSG:4326"
    return pd.DataFrame(dict(zip(about["fields"], columns, strict=True))), shapely.from_wkb(shapes)


def assert_links(path, table):
    found, shapes = features(path)
    if "peak_at" in found:  # GDAL takes it for a time
        found["peak_at"] = found["peak_at"].map(str, na_action="ignore").str[:5]
    pd.testing.assert_frame_equal(found.drop(columns="colour"), table, check_dtype=False)
    places = metro.stations().set_index("name")[["lon", "lat"]]
    for at, end in enumerate(("from", "to")):
        ends = shapely.get_coordinates(shapely.get_point(shapes, at))
        assert ends == pytest.approx(places.loc[found[end]].to_numpy())
    assert set(found.loc[found["line"] == "Red", "colour"]) == {"#e32017"}
    assert found["colour"].nunique() == found["line"].nunique()


def test_the_geojson_has_the_tables_at_their_places(leafcast):
    leafcast(LOADS, "--close", "Red:Mill:Airport", "--close", "Market")
    closure = pd.read_csv("out/closure.csv")
    assert_links("out/links.geojson", pd.read_csv("out/busiest.csv").merge(closure, on=LINK))
    stations, points = features("out/stations.geojson")
    assert shapely.get_coordinates(points) == pytest.approx(
        metro.stations()[["lon", "lat"]].to_numpy()
    )
    stations = stations.set_index("station")
    sums = pd.read_csv("out/boardings.csv").groupby("station")[COUNTS].sum()
    assert stations.loc[sums.index, COUNTS].to_numpy() == pytest.approx(sums.to_numpy())
    assert stations.loc["Central", "lines"] == "Blue, Red"
    assert stations.index[stations["closed"]].tolist() == ["Market"]
    affected = pd.read_csv("out/affected.csv").query("cut_off > 0")
    assert (
        len(affected)
        and affected[["origin", "destination"]].isin(["Airport", "Market"]).any(axis=1).all()
    )


def test_an_earlier_closure_goes_and_other_files_stay(leafcast):
    leafcast(LOADS, "--close", "Market")
    assert {each.name for each in Path("out").iterdir()} == ALWAYS | {"closure.csv", "affected.csv"}
    Path("out/notes.txt").write_text("mine")
    leafcast(LOADS)
    assert {each.name for each in Path("out").iterdir()} == ALWAYS | {"notes.txt"}
    assert_links("out/links.geojson", pd.read_csv("out/busiest.csv"))


@pytest.mark.parametrize("is_used", [False, True])
def test_a_users_file_is_neither_replaced_nor_removed(leafcast, is_used):
    Path("out").mkdir()
    names = ["report.html", "stations.geojson", "boardings.csv", "closure.csv", "affected.csv"]
    if is_used:
        leafcast(LOADS)
    for name in names if is_used else [*names, "slow.csv"]:
        (path := Path("out", name)).write_text("station,note\n")
        leafcast(LOADS, code=2).refused(name, "would be lost")
        assert path.read_text() == "station,note\n"
        path.unlink()


def test_a_comparison_replaces_its_own_files(leafcast):
    leafcast(COMPARE, "--scale", 5)
    leafcast(COMPARE)
    assert_links("out/changes.geojson", pd.read_csv("out/changes.csv"))
    assert "alightings_after" in pd.read_csv("out/boardings.csv")
