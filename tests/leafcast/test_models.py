import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from coordinator.model.training import train
from coordinator.tables.outputs.writing import write_table
from edge import Expert
from leafcast.cli import app
from leafcast.pages.context import counted_sites
from sim.city import GeneratedCity
from tests import samples

GOOD = "lat,lon,value\n52.5,13.4,10\n52.6,13.5,20\n"
HOSTILE = "<img src=x onerror=alert(1)></title></script>"


@pytest.mark.parametrize("lon", [-79.4, -0.05, 13.4, 179.8])
def test_maps_show_counted_sites_where_they_are(lon):
    sites = pd.DataFrame({"lat": [43.6, 43.7], "lon": [lon, lon + 0.1], "value": [10, 20]})
    drawn = shapely.get_coordinates(counted_sites(train(sites), "cars").shapes)
    np.testing.assert_allclose(drawn, sites[["lon", "lat"]], atol=1e-6)


def test_train_predict_export_and_info_agree(leafcast):
    sites = samples.city_sites()
    sites.to_csv("counts.csv", index=False)
    sites.drop(columns="value").assign(sensor_id="007", mean="mine").to_csv(
        "queries.csv", index=False
    )
    leafcast("train counts.csv -o model --experts 6 --max-bytes 600 --covariate road_class")
    leafcast("predict model queries.csv -o out.csv")
    leafcast("export model -o experts")
    out = pd.read_csv("out.csv", dtype={"sensor_id": str})
    assert list(out) == [
        "sensor_id",
        "lat",
        "lon",
        "road_class",
        "lanes",
        "mean_input",
        "mean",
        "lower",
        "upper",
        "leaf",
    ]
    assert (set(out["sensor_id"]), out["lat"].tolist()) == ({"007"}, sites["lat"].tolist())
    for row in out.head(30).itertuples():
        expert = Expert(Path(f"experts/{row.leaf}.expert").read_bytes())
        answer = expert.predict(
            round(row.lat * 1e6), round(row.lon * 1e6), covariates=(row.road_class,)
        )
        assert answer == pytest.approx((row.mean, row.lower, row.upper))
    facts = json.loads(leafcast("info model --json").out)
    assert (facts["experts"], facts["bytes"]["max"]) == (
        6,
        max(each.stat().st_size for each in Path("experts").glob("*.expert")),
    )
    assert "residential" in leafcast("info model").out
    assert pyogrio.read_info("experts/cells.geojson")["geometry_type"] == "Polygon"


def test_the_paper_options_reach_the_model(leafcast):
    samples.field(100).to_csv("counts.csv", index=False)
    leafcast(
        "train counts.csv -o model --paper --children 3 --tau 30 --kernel rbf --length-scale 900"
    )
    options = json.loads(leafcast("info model --json").out)["options"]
    assert options == {"children": 3, "tau": 30, "kernel": "rbf", "length_scale": 900}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lat,lon\n52.5,13.4\n", ["counts.csv", "header", "--value"]),
        ("lat,value\n52.5,3\n", ["counts.csv", "lacks lon", "--position"]),
        (GOOD + "52.7,13.6,many\n", ["counts.csv, row 4", "'many'", "--missing"]),
        (GOOD + "200,13.6,5\n", ["counts.csv, row 4", "latitude", "mend"]),
        (GOOD + "north,13.6,5\n", ["counts.csv, row 4", "'north'"]),
        (GOOD + "52.7,13.6,inf\n", ["counts.csv, row 4"]),
        (GOOD + "52.7,13.6,5,6\n", ["counts.csv, row 4", "more cells"]),
        (GOOD + '52.7,13.6,"5\n', ["counts.csv, row 4", "quote"]),
        ("lat,lon,value\n", ["counts.csv", "no rows"]),
        ("", ["counts.csv", "empty"]),
        ("lat,lon,value\n52.5,13.4,\n", ["counts.csv", "no usable rows"]),
    ],
)
def test_bad_counts_get_one_line_and_overwrite_nothing(leafcast, text, words):
    Path("counts.csv").write_text(text)
    Path("model").write_text("earlier")
    leafcast("train counts.csv -o model", code=2).refused(*words)
    assert Path("model").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("train nothing.csv -o model", "does not exist"),
        ("train counts.csv", "--output"),
        ("train counts.csv -o counts.csv", "is an input"),
        ("train counts.csv -o .", "folder"),
        ("train counts.csv -o model --experts 0", "--experts"),
        ("train counts.csv -o model --experts few", "--experts"),
        ("train counts.csv -o model --max-bytes 10", "--max-bytes"),
        ("train counts.csv -o model --tau 5", "--paper"),
        ("train counts.csv -o model --paper --kernel cosine", "matern52"),
        ("train counts.csv -o model --covariate lnes", "lnes"),
        ("train counts.csv -o model --covariate value", "cannot be a covariate"),
        ("info counts.csv", "damaged"),
        ("predict counts.csv counts.csv -o out.csv", "damaged"),
        ("import counts.csv -o out.ods", ".csv"),
        ("trian", "trian"),
    ],
)
def test_bad_commands_get_one_line(leafcast, command, word):
    Path("counts.csv").write_text(GOOD)
    leafcast(command, code=2).refused(word)


def test_a_model_with_time_needs_a_time(leafcast, saved):
    Path("queries.csv").write_text("lat,lon,road_class\n50,10,primary\n")
    leafcast("predict", saved("hourly"), "queries.csv", "-o", "out.csv", code=2).refused("--at")
    means = []
    for hour in ("03:00", "17:00"):
        leafcast(
            "predict", saved("hourly"), "queries.csv", "-o", "out.csv", "--at", f"2025-06-03 {hour}"
        )
        means.append(pd.read_csv("out.csv")["mean"][0])
    assert means[1] > 5 * means[0]


def test_from_two_files_to_a_map_of_every_road_and_new_sites(leafcast, browse):
    city = GeneratedCity(300, 5)
    table, lines = city.roads()
    write_table(table.assign(name=HOSTILE, ref="007"), Path("roads.geojson"), lambda: lines)
    city.sites.drop(columns="road_class").to_csv("counts.csv", index=False)
    leafcast("train counts.csv --roads roads.geojson -o model")
    leafcast("predict model --roads roads.geojson -o out.geojson")
    meta, roads = pyogrio.read_arrow("out.geojson")
    roads = roads.to_pandas()
    assert (meta["geometry_type"], len(roads), set(roads["ref"])) == (
        "LineString",
        len(table),
        {"007"},
    )
    assert np.all(
        np.diff(roads.groupby("highway")["mean"].mean()[["residential", "secondary", "primary"]])
        > 100
    )
    page = browse("out.html")
    assert HOSTILE in page.inner_text(".answer")
    assert f"Traffic on {len(table):,} roads" in page.inner_text("figcaption")

    leafcast("place model --roads roads.geojson --count 7 -o new.geojson")
    meta, chosen = pyogrio.read_arrow("new.geojson")
    assert (meta["geometry_type"], chosen["rank"].to_pylist()) == ("Point", list(range(1, 8)))
    assert HOSTILE in browse("new.html").inner_text("table")


def test_evaluate_writes_one_table_and_one_page(leafcast, browse):
    samples.city_sites()[:200].to_csv("counts.csv", index=False)
    ran = leafcast("evaluate counts.csv --covariate road_class --folds 2 -o out")
    scores = pd.read_csv("out/scores.csv")
    assert list(scores) == [
        "case",
        "method",
        "smse",
        "mae",
        "percent_rmse",
        "coverage",
        "bytes_per_node",
        "seconds",
        "typical_percent",
    ]
    by_method = scores.set_index("method")["smse"]
    assert (
        by_method["Leafcast"]
        < by_method["Leafcast, positions only"]
        < by_method["Nearest neighbours"]
    )
    page = browse("out/report.html")
    assert all(
        method in ran.out and method in page.inner_text("table") for method in scores["method"]
    )
    assert page.locator("img").count() == 2
    sites, bands = pd.read_csv("out/sites.csv"), pd.read_csv("out/bands.csv")
    assert sorted(sites["observed"]) == sorted(samples.city_sites()["value"][:200])
    assert bands["rows"][:-1].sum() == 200
    band = sites[sites["observed"].between(250, 499)]
    by_hand = 100 * np.sqrt(np.mean(band["miss"] ** 2)) / band["observed"].mean()
    assert bands.set_index("observed")["percent_rmse"]["250 to 500"] == pytest.approx(by_hand)
    assert bands["percent_rmse"].iloc[-1] == pytest.approx(scores["percent_rmse"][0])


def test_help_loads_no_numeric_library():
    script = (
        "import sys; from leafcast.cli import run; run(['--help']); print(*sys.modules, "
        "file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "demo" in done.stdout
    assert not set(done.stderr.split()) & {
        "numpy",
        "pandas",
        "scipy",
        "sklearn",
        "matplotlib",
        "pyarrow",
    }


def test_every_commands_help_has_an_example(leafcast):
    import typer.main

    def paths(group, prefix):
        for name, command in group.commands.items():
            yield from (
                paths(command, f"{prefix}{name} ")
                if hasattr(command, "commands")
                else [prefix + name]
            )

    commands = list(paths(typer.main.get_command(app), ""))
    assert len(commands) > 15
    for command in commands:
        assert f"Example: leafcast {command}" in leafcast(f"{command} --help").out


def test_a_row_with_no_longitude_is_not_answered_at_greenwich():
    sites = pd.DataFrame({"lat": [51.5, 51.52], "lon": [-0.02, 0.02], "value": [10, 20]})
    answers = train(sites).predict(pd.DataFrame({"lat": 51.51, "lon": [0, np.nan]}))
    assert answers["mean"].notna().tolist() == [True, False]


def test_no_table_is_written_under_the_name_of_a_page(leafcast):
    Path("counts.csv").write_text(GOOD)
    leafcast("import counts.csv -o out.html", code=2).refused("name it .csv")
    assert not Path("out.html").exists()
