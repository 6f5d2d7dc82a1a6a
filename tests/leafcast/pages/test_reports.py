"""The pages of place, evaluate, demo and simulate, against their tables."""

import math
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from coordinator.evaluation.metrics import typical_miss, within
from sim.city import GeneratedCity
from tests import samples
from tests.leafcast.pages import maps
from tests.leafcast.pages.test_predictions import HOSTILE, write_roads


def test_place_numbers_its_sites(leafcast, saved, visit):
    write_roads(GeneratedCity(24, 2))
    ran = leafcast(
        "place", saved("hourly"), "--roads", "roads.geojson", "--count", 4, "-o", "new.csv"
    )
    page, chosen = maps.opened(visit, "new.html", is_phone=True), pd.read_csv("new.csv")
    assert f"to {chosen['error'].iloc[-1]:.1%} of the count." in page.inner_text(".answer")
    assert page.inner_text(".answer") in ran.out
    assert f"is {chosen['name'][0]}. With 4 more" in ran.out
    expect(page.locator(".webmap-time")).to_be_visible()
    for row in chosen.head(2).itertuples():
        page.touchscreen.tap(*maps.on_screen(page, row.lat, row.lon))
        expect(page.locator(".webmap-name")).to_have_text(f"New sensor {row.rank}: {row.name}")
        expect(page.locator(".webmap-note")).to_contain_text(f"{row.gain:.2%}")


def test_evaluate_opens_with_the_median_miss(leafcast, visit):
    write_roads(GeneratedCity(500, 1))
    counts = samples.city_sites()[:101].drop(columns=["road_class", "lanes"])
    counts.to_csv("counts.csv", index=False)
    ran = leafcast(
        "evaluate counts.csv --roads roads.geojson --folds 2 -o out --unit", "cars a day"
    )
    page, sites = maps.opened(visit, "out/report.html"), pd.read_csv("out/sites.csv")
    by_hand = math.ceil((100 * sites["miss"].abs() / sites["observed"]).median())
    answer = page.inner_text(".answer")
    assert f"typically within {by_hand}% of the count" in answer
    assert ran.out.startswith(answer)
    assert page.inner_text("body").index("SMSE") > page.inner_text("body").index("median miss")
    expect(page.locator(".webmap-credit")).to_be_visible()
    assert maps.written(page)

    worst = sites.iloc[0]
    card = maps.find(page, worst["sensor_id"])
    assert maps.figures(card) == [round(100 * worst["miss"] / worst["observed"])]
    maps.switch(page, "Predicted")
    mean, lower, upper = maps.figures(card)
    assert lower < mean == round(worst["predicted"]) < upper
    expect(card).to_contain_text(f"Counted: {worst['observed']:,.0f} cars a day")
    maps.switch(page, "Miss by cell")
    expect(card).to_be_hidden()
    expect(maps.find(page, "Cell 0")).to_contain_text("held-out values")
    expect(maps.find(page, "rue de lete").locator(".webmap-name")).to_have_text(HOSTILE)
    box = maps.frame(page)  # the street is in its middle, and gives way to its cell
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".webmap-tip .webmap-name")).to_contain_text("Cell")


def test_evaluate_shows_a_held_out_site_s_week(leafcast, visit):
    counts = samples.hourly(sites=8, days=14, minutes=360).drop(columns="road_class")
    counts.to_csv("counts.csv", index=False)
    leafcast("evaluate counts.csv --folds 2 -o out")
    page = maps.opened(visit, "out/report.html", is_phone=True)
    assert "on later days, within" in page.inner_text(".answer")
    card = maps.find(page, "S0003")
    expect(card).to_contain_text("Blue: Predicted. Orange: Counted.")
    maps.switch(page, "Counted")
    page.fill(".webmap-slider", "6")  # the last four days are held out
    expect(page.locator(".webmap-clock")).to_have_text("Fridays, 12:00")
    own = counts[(counts["sensor_id"] == "S0003") & (counts["time"] == "2025-05-16 12:00")]
    assert maps.figures(card) == pytest.approx([own["value"].item()], abs=0.501)


def test_the_typical_miss_of_zeros_and_of_levels():
    assert typical_miss([0, 0.25, 3], [0, 0, 0], is_count=True) == 25
    assert typical_miss([-1, 5, 9, 2], [-1.5, 4, 9, 0], is_count=False) == 1
    assert [within(each, True) for each in (30, 30.01, 0)] == [
        "within 30%",
        "within 31%",
        "within 0%",
    ]
    assert [within(each, False, "°C") for each in (0.3, 1234)] == [
        "within 0.3 °C",
        "within 1,300 °C",
    ]


def test_the_demo_says_the_same_on_its_page_and_in_the_terminal(leafcast, visit):
    samples.city_sites()[:150].to_csv("counts.csv", index=False)
    ran = leafcast("demo --counts counts.csv --no-broker -o out")
    page = maps.opened(visit, "out/report.html", is_phone=True)
    assert "typically within" in page.inner_text(".answer")
    assert ran.out.startswith(page.inner_text(".answer"))
    node = pd.read_csv("out/nodes.csv").iloc[0]
    page.touchscreen.tap(*maps.on_screen(page, node["lat"], node["lon"]))
    expect(page.locator(".webmap-name")).to_have_text(node["node_id"])


def test_simulate_shows_each_node_s_life_and_its_gateway(leafcast, visit):
    Path("plan.toml").write_text(
        'strategies = ["stream"]\n[city]\nsites = 12\ndays = 1\n[nodes]\nradio = "lora"\n'
    )
    leafcast("simulate plan.toml -o out")
    page, node = maps.opened(visit, "out/report.html"), pd.read_csv("out/nodes.csv").iloc[1]
    assert "typically within" in page.inner_text(".answer + p")
    assert "SMSE" not in page.inner_text(".answer")
    card = maps.find(page, node["node_id"])
    expect(card.locator(".webmap-figure")).to_have_text(f"{node['battery_days']:,.0f} days")
    maps.switch(page, "Delivered")
    assert maps.figures(card) == pytest.approx([100 * node["delivered"]], abs=0.051)
    expect(maps.find(page, "gateway").locator(".webmap-name")).to_have_text("Gateway 1")


def test_simulate_gives_no_accuracy_on_the_counts_that_it_trained_on(leafcast):
    samples.city_sites()[:40].to_csv("counts.csv", index=False)
    plan = (
        'strategies = ["batch"]\n[city]\ncounts = "counts.csv"\ndays = 1\n[nodes]\nheld_out = {}\n'
    )
    for share in (0, 0.2):
        Path("plan.toml").write_text(plan.format(share))
        assert ("typically" in leafcast("simulate plan.toml -o out").out) == bool(share)
