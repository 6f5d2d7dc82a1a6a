"""The page of `predict`, against the table that it writes."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from coordinator.mapping.counted import FIGURES
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.writing import write_table
from leafcast.pages import estimates
from leafcast.pages.context import Streets
from leafcast.pages.webmap import TILE_HOST
from leafcast.pages.wording import unit_of
from sim.city import GeneratedCity
from tests import samples
from tests.leafcast.pages import maps

HOSTILE = "</script><b>Rue de l'Été"
AT = "2025-05-28 17:00"


def write_roads(city, class_column="highway"):
    table, lines = city.roads()
    table.loc[table["name"] == "Street 3", "name"] = HOSTILE
    write_table(
        table.rename(columns={"highway": class_column}), Path("roads.geojson"), lambda: lines
    )
    return lines


def along(page, line, share=0.3):
    point = shapely.line_interpolate_point(line, share, normalized=True)
    return maps.on_screen(page, point.y, point.x)


def same(figures, row):
    return figures == pytest.approx(row[FIGURES].tolist(), abs=0.501)


def test_a_planner_explores_the_roads(leafcast, saved, visit):
    lines = write_roads(GeneratedCity(500, 1))
    leafcast(
        "predict",
        saved("class"),
        "--roads",
        "roads.geojson",
        "-o",
        "out.csv",
        "--unit",
        "vans a day",
    )
    table, page = pd.read_csv("out.csv"), maps.opened(visit, "out.html")
    top = table.loc[table["mean"].idxmax()]
    assert f"is {top['name']}, with {top['mean']:,.0f} vans a day" in page.inner_text(".answer")
    expect(page.locator(".webmap-unit")).to_have_text("Estimate, vans a day")
    expect(page.locator(".webmap-credit")).to_be_visible()
    expect(page.locator(".webmap-time")).to_be_hidden()
    assert str(pd.Timestamp.now().year) in page.inner_text(".webmap-date")
    assert 5 < len(maps.written(page)) < table["name"].nunique()

    street = table[table["name"] == HOSTILE]
    busiest = street["mean"].idxmax()
    card = maps.find(page, "rue ete")
    expect(card.locator(".webmap-name")).to_have_text(HOSTILE)
    assert same(maps.figures(card), table.loc[busiest])
    page.click(".webmap-close")
    page.uncheck(":text('Counted sites (') input")

    page.mouse.move(*along(page, lines[busiest]))
    for _ in range(5):
        page.mouse.wheel(0, -200)
        maps.rest(page)
    assert maps.written(page) == [HOSTILE]
    row, spot = table.loc[busiest], along(page, lines[busiest])
    assert maps.colour_at(page, *spot) == maps.colour_in_legend(page, row["mean"])
    page.mouse.move(*spot)
    assert same(maps.figures(page.locator(".webmap-tip")), row)

    maps.switch(page, "Uncertainty")
    doubt = 50 * (row["upper"] - row["lower"]) / row["mean"]
    expect(page.locator(".webmap-unit")).to_have_text("Uncertainty, ± % of the estimate")
    spot = along(page, lines[busiest])
    assert maps.colour_at(page, *spot) == maps.colour_in_legend(page, doubt)
    page.mouse.move(*spot)
    assert maps.numbers(page.inner_text(".webmap-other")) == pytest.approx([doubt], abs=1)

    page.mouse.down()
    page.mouse.move(spot[0] + 40, spot[1] + 25, steps=4)
    page.mouse.up()
    page.mouse.move(0, 0)
    maps.rest(page)
    assert maps.colour_at(page, spot[0] + 40, spot[1] + 25) == maps.colour_in_legend(page, doubt)

    assert not page.tiles
    with page.expect_response(f"{TILE_HOST}/**") as tile:
        page.check(":text('Basemap') input")
    assert not tile.value.request.headers.get("referer")  # which the page then explains
    expect(page.locator(".webmap-refusal")).to_be_visible()


def test_on_a_phone_a_week_of_roads_is_what_predict_says_of_each_hour(leafcast, saved, visit):
    lines = write_roads(GeneratedCity(24, 2), "road_class")
    predict = f"predict {saved('hourly')} --roads roads.geojson --unit bikes -o"
    leafcast(f"{predict} out.csv --at", AT)
    leafcast(f"{predict} sunday.csv --at", "2025-06-01 03:00")
    table, sunday = pd.read_csv("out.csv"), pd.read_csv("sunday.csv")
    page = maps.opened(visit, "out.html", is_phone=True)
    expect(page.locator(".webmap-credit")).to_be_hidden()
    expect(page.locator(".webmap-unit")).to_have_text("Estimate, bikes an hour")
    page.locator(":text('Counted sites (') input").tap()
    card, share = page.locator(".webmap-picked"), table["count_share"]
    for road in (share.idxmax(), share[share < 1].idxmax(), share.idxmin()):
        page.fill(".webmap-slider", str(2 * 24 + 17))
        expect(page.locator(".webmap-clock")).to_have_text("Wed 28 May 2025, 17:00")
        page.touchscreen.tap(*along(page, lines[road], 0.5))
        expect(card.locator(".webmap-name")).to_have_text(table["name"][road])
        expect(card.locator(".webmap-chart")).to_be_in_viewport()
        assert same(maps.figures(card), table.loc[road])
        page.fill(".webmap-slider", str(6 * 24 + 3))
        assert same(maps.figures(card), sunday.loc[road])
    assert len(card.locator("polyline").first.get_attribute("points").split()) == 7 * 24
    card.locator(".webmap-chart").tap(position={"x": 20, "y": 40})
    expect(page.locator(".webmap-clock")).to_contain_text("Mon 26 May")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_page_needs_no_time_and_a_counted_site_shows_its_week(leafcast, saved, visit):
    write_roads(GeneratedCity(24, 2))
    leafcast("predict", saved("hourly"), "--roads", "roads.geojson", "-o", "out.html")
    site = samples.hourly().head(1).assign(time="2025-05-27 08:00").drop(columns="value")
    site.to_csv("site.csv", index=False)
    leafcast("predict", saved("hourly"), "site.csv", "-o", "own.csv")
    page = maps.opened(visit, "out.html")
    assert page.inner_text(".answer").startswith("On Tue 27 May 2025, 08:00, the busiest")
    page.mouse.click(*maps.on_screen(page, *site[["lat", "lon"]].iloc[0]))
    card = page.locator(".webmap-picked")
    expect(card.locator(".webmap-name")).to_have_text("Counted site")
    expect(card.locator(".webmap-chart")).to_contain_text("counts an hour")
    assert same(maps.figures(card), pd.read_csv("own.csv").iloc[0])


def test_rows_with_their_own_times_become_places(leafcast, saved, visit, monkeypatch):
    def mapped(rows):
        rows.drop(columns="value").to_csv("asked.csv", index=False)
        for name in ("out.csv", "out.html"):
            leafcast("predict", saved("hourly"), "asked.csv", "-o", name)
        page, table = maps.opened(visit, "out.html"), pd.read_csv("out.csv")
        assert "Traffic at 24 places" in page.inner_text("figcaption")
        return page, table[table["sensor_id"] == "S0007"]

    counts = samples.hourly()
    page, own = mapped(samples.until(counts, 2))
    assert page.get_attribute(".webmap-slider", "max") == "47"
    page.fill(".webmap-slider", "30")
    assert same(maps.figures(maps.find(page, "S0007")), own.iloc[30])

    scattered = counts.sample(frac=1, random_state=0).groupby("sensor_id")
    page, own = mapped(scattered.head(1))
    expect(page.locator(".webmap-time")).to_be_hidden()
    assert same(maps.figures(maps.find(page, "S0007")), own.iloc[0])

    page, _ = mapped(scattered.head(3))
    assert page.get_attribute(".webmap-slider", "max") == "167"
    assert "too scattered" in page.inner_text("body")

    monkeypatch.setattr(estimates, "MOST_WITH_A_WEEK", 20)
    page, _ = mapped(scattered.head(3))
    expect(page.locator(".webmap-time")).to_be_hidden()
    assert "over 20 places has no slider" in page.inner_text("body")


def test_levels_across_the_180th_meridian_with_strays(leafcast, saved, visit):
    asked = samples.field(40, 1, lon=179.95).drop(columns="value")
    asked.loc[0, "lat"], asked.loc[1, "lat"] = 10, np.nan
    asked.assign(name=[f"post {i}" for i in range(40)]).to_csv("asked.csv", index=False)
    for name in ("out.csv", "out.html"):
        leafcast("predict", saved("signed"), "asked.csv", "-o", name, "--unit", "°C")
    page, table = maps.opened(visit, "out.html"), pd.read_csv("out.csv")
    west, east, *_ = maps.view(page)
    assert east - west < 100_000
    assert "Outside the model's area (1)" in page.inner_text(".webmap-legend")
    assert "1 row has no position" in page.inner_text("body")
    lowest = table.loc[table["mean"].idxmin()]
    card = maps.find(page, lowest["name"])
    assert maps.figures(card) == pytest.approx(lowest[FIGURES].tolist(), abs=0.051)
    expect(card.locator(".webmap-other")).to_contain_text("°C")
    expect(maps.find(page, "post 0")).to_contain_text("Outside the model's area")


@pytest.mark.parametrize("name", ["town.net.xml", "town.net.xml.gz"])
@pytest.mark.parametrize(("kind", "is_osm"), [("highway.primary", True), ("main", False)])
def test_a_sumo_network_is_credited_by_its_types(tmp_path, name, kind, is_osm):
    net = f"""<net><location netOffset="0,0" projParameter="!"/>
    <edge id="a" from="x" to="y" type="{kind}"><lane id="a_0" speed="9" shape="0,0 90,0"/></edge>
    <junction id="x" x="0" y="0"/><junction id="y" x="90" y="0"/></net>""".encode()
    (path := tmp_path / name).write_bytes(gzip.compress(net) if name.endswith("gz") else net)
    assert Streets.read(Layout(roads=path, origin="50,10")).is_osm == is_osm


def test_places_on_each_other_by_mouse_and_keys(leafcast, saved, visit):
    sites = samples.hourly().drop_duplicates("sensor_id").drop(columns=["value", "time"])
    twin = sites.head(1).assign(sensor_id="Łódź St.")
    pd.concat([sites, twin]).assign(time="2025-12-24 08:00").to_csv("asked.csv", index=False)
    for name in ("out.csv", "out.html"):
        leafcast("predict", saved("hourly"), "asked.csv", "-o", name, "--unit", "vans a day")
    page, own = maps.opened(visit, "out.html"), pd.read_csv("out.csv").iloc[-1]
    assert "vans an hour" in page.inner_text(".answer")
    trust = page.inner_text(".answer + p")
    assert f"{own['lower'] / own['mean']:.0%} and {own['upper'] / own['mean']:.0%} of the" in trust
    assert "knows no seasons" in trust
    name = maps.find(page, "lodz st").locator(".webmap-name")
    assert "Łódź St." in maps.written(page)
    page.mouse.click(*maps.on_screen(page, own["lat"], own["lon"]))
    expect(name).to_have_text(sites["sensor_id"].iloc[0])
    west, east, *_ = maps.view(page)
    page.locator(".webmap-all").focus()
    for key in ("ArrowRight", "+", "Escape"):
        page.keyboard.press(key)
    after = maps.view(page)
    assert after[1] - after[0] == pytest.approx((east - west) / 2)
    assert sum(after[:2]) > west + east
    expect(name).to_be_hidden()


def test_a_collection_of_lines_and_a_last_row_with_only_a_name(leafcast, saved):
    lat, lon = samples.field(1, 1, lon=179.95)[["lat", "lon"]].iloc[0]
    line = f"GEOMETRYCOLLECTION (LINESTRING ({lon} {lat}, {lon} {lat + 0.001}))"
    Path("asked.csv").write_text(f'name,wkt,kind\nHigh Street,"{line}",a\nLow Street,,\n')
    assert "1 of 2 rows" in leafcast("predict", saved("signed"), "asked.csv", "-o", "o.html").out


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("veh/d", "veh an hour"),
        ("daily riders", "riders an hour"),
        ("cars/vans", "cars/vans an hour"),
        ("people in cars", "people in cars an hour"),
        ("Kfz pro Stunde", "Kfz pro Stunde"),
    ],
)
def test_the_period_of_a_unit_is_the_model_s(given, said):
    assert unit_of(samples.model("hourly"), given) == said
