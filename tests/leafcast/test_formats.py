"""Each command's table as GeoPackage and xlsx, and what QGIS makes of it."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib import colors, image

from leafcast import read_roads, write_table
from tests import nodes, samples
from tests.conftest import ROOT, missing
from tests.coordinator.tables.test_outputs import read, style_of

GREY = "#aaaaaa"
ROADS = "model --roads roads.geojson"


@cache
def qgis_python():
    for python in (sys.executable, "/usr/bin/python3"):
        check = [python, "-I", "-c", "import qgis.core"]
        if Path(python).exists() and not subprocess.run(check, capture_output=True).returncode:
            return python
    return None


def in_qgis(*paths):
    if not qgis_python():
        missing("no Python here has QGIS; on Debian, install python3-qgis")
    ran = subprocess.run(
        [qgis_python(), "-I", ROOT / "tests/scripts/in_qgis.py", *paths],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def drawn_colours(path):
    pixels = image.imread(f"{path}.png")[..., :3].reshape(-1, 3)
    return set(map(colors.to_hex, np.unique(pixels, axis=0)))


def test_each_command_writes_both_formats_and_styles_its_own_figure(leafcast):
    leafcast("examples -o .")
    leafcast("train counts.csv --roads roads.geojson -o model")
    extent = shapely.box(*shapely.total_bounds(read_roads("roads.geojson")["geometry"]))
    write_table(pd.DataFrame({"name": ["all"], "geometry": [extent]}), "zones.gpkg")
    pd.read_csv("counts.csv").assign(road_class="primary", gain=1).to_csv("q.csv", index=False)
    periods = "--before 2025-05-05:2025-05-11 --after 2025-05-12:2025-05-18"
    lines = {
        "import hourly.csv": "value",
        "annual hourly.csv": "value",
        f"compare hourly.csv {periods}": "change",
        "predict model q.csv": "mean",
        f"predict {ROADS}": "mean",
        f"place {ROADS} --count 5": "gain",
        f"totals {ROADS} --zones zones.gpkg": "vehicle_km",
    }
    for line, figure in lines.items():
        for suffix in ("csv", "gpkg", "xlsx"):
            leafcast(f"{line} -o out.{suffix}")
        expected = pd.read_csv("out.csv")
        pd.testing.assert_frame_equal(
            pd.read_excel("out.xlsx", engine="openpyxl").drop(columns="time", errors="ignore"),
            expected.drop(columns="time", errors="ignore"),
            check_dtype=False,
        )
        layer = read("out.gpkg")
        assert set(expected) - set(layer) <= {"lat", "lon"}
        np.testing.assert_allclose(layer[figure].astype(float), expected[figure])
        assert style_of("out.gpkg").get("attr") == figure


@pytest.mark.parametrize("suffix", ["gpkg", "geojson"])
@pytest.mark.parametrize("line", ["totals a --roads b --by class", "transit predict a b"])
def test_rows_with_no_place_are_refused_before_anything_is_read(leafcast, line, suffix):
    leafcast(f"{line} -o out.{suffix}", code=2).refused("no place", ".xlsx")


def test_journeys_go_to_a_workbook(leafcast):
    leafcast("examples -o .")
    pd.read_csv("journeys.csv")[:1500].assign(fare="0042").to_csv("few.csv", index=False)
    leafcast("transit fit few.csv --links links.csv --stations stations.csv -o model")
    leafcast("transit predict model few.csv -o out.xlsx")
    table = pd.read_excel("out.xlsx", engine="openpyxl", dtype=object)
    assert set(table["fare"]) == {"0042"} and table["minutes"].between(1, 300).sum() == 1500


@pytest.mark.parametrize("name", ["out.gpkg", "out.xlsx"])
def test_collect_knows_its_own_file_again(leafcast, fleet, name):
    nodes.configure(strategy="stream")
    nodes.write_readings(2)
    nodes.flash(leafcast, "--readings", "readings.csv")
    for node in ("n0", "n1"):
        nodes.wake(node, "--rehearse")
        leafcast("collect -o", name)
    leafcast("collect -o out.csv")
    for source in (name, "out.csv"):
        leafcast(f"import {source} -o {source}.parquet")
    ours, plain = (pd.read_parquet(f"{each}.parquet") for each in (name, "out.csv"))
    assert len(plain) > 48
    pd.testing.assert_frame_equal(ours.iloc[:, :5], plain.iloc[:, :5])


def test_qgis_draws_every_row_in_the_colour_of_its_class(leafcast):
    name = "a \"<b>\" & 'c'"
    table = samples.field(60).rename(columns={"value": name})
    table.loc[:4, name] = [np.nan, np.nan, np.nan, np.nan, np.inf]
    dots = shapely.points(table[["lon", "lat"]])
    areas = shapely.buffer(dots, 0.002)
    lines = shapely.boundary(areas)
    lines[0] = shapely.MultiLineString([lines[0]])
    paths = ["points.gpkg", "lines.gpkg", "areas.gpkg"]
    for path, shapes in zip(paths, (dots, lines, areas), strict=True):
        write_table(table.assign(geometry=shapes), path, name)
    for path, found in zip(paths, in_qgis(*paths), strict=True):
        assert (found["renderer"], found["crs"]) == ("graduatedSymbol", "EPSG:4326")
        assert (len(found["labels"]), found["labels"][-1]) == (7, "No figure")
        assert found["colours"][:5] == [GREY] * 5
        rising = [found["colours"][i] for i in table[name][5:].sort_values().index]
        greens = [colors.to_rgb(each)[1] for each in rising]
        assert greens == sorted(greens, reverse=True) and len(set(greens)) == 6
        assert set(rising[-30:]) <= drawn_colours(path)


def test_qgis_shows_changes_both_ways_and_tables_with_no_figure(leafcast):
    table = samples.field(5).drop(columns="value")
    table = table.assign(sensor_id="007", time=pd.Timestamp("2024-03-31 02:30"))
    write_table(table.assign(change=[-40, -11, 0, 9, 38]), "change.gpkg")
    write_table(table.assign(value=7), "same.gpkg")
    write_table(table.assign(value=np.nan), "none.gpkg")
    change, same, none = in_qgis("change.gpkg", "same.gpkg", "none.gpkg")
    (red, _, blue), *_, (more_red, _, less_blue) = map(colors.to_rgb, change["colours"])
    assert red < blue and more_red > less_blue
    assert (change["fields"]["sensor_id"], change["fields"]["time"]) == ("String", "DateTime")
    assert same["labels"] == ["7"] and None not in same["colours"]
    assert none["colours"] == [GREY] * 5


def test_qgis_draws_a_real_city(leafcast, open_data):
    counts = open_data / "counts/toronto_midblock_volume.csv.gz"
    roads = open_data / "roads/toronto_downtown.geojson"
    leafcast("import --on-roads -o counts.gpkg --roads", roads, counts)
    leafcast("train counts.gpkg -o model --roads", roads)
    leafcast("predict model -o roads.gpkg --roads", roads)
    for found in in_qgis("counts.gpkg", "roads.gpkg"):
        shares = pd.Series(found["colours"]).value_counts(normalize=True, dropna=False)
        assert len(shares) == 6 and shares.between(0.06, 0.3).all()
