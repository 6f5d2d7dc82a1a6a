"""The pages of `transit loads` and `transit compare`, against their tables."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.image import imread
from playwright.sync_api import expect

from leafcast.pages.transit.colours import PALETTE
from sim import metro
from tests.leafcast.pages import maps
from tests.leafcast.pages.metros import COMPARE, LOADS, RED, fit
from tests.leafcast.pages.test_predictions import HOSTILE
from tests.leafcast.pages.test_scales import EYES, GROUND, seen

PLACES = metro.stations().set_index("name")
BLACK, RIM = "#000000", "#d7191c"


def beside(page, one, other, right=0.0):
    """The middle of a link on the screen, some pixels right of its way."""
    start, end = (complex(*maps.on_screen(page, *PLACES.loc[each])) for each in (one, other))
    spot = (start + end) / 2 + right * 1j * (end - start) / abs(end - start)
    return spot.real, spot.imag


def share_of(page, colour, x, y, reach=20):
    """How much of a square has this colour, times its side: the width of a line across it."""
    clip = {"x": int(x) - reach, "y": int(y) - reach, "width": 2 * reach, "height": 2 * reach}
    pixels = imread(io.BytesIO(page.screenshot(clip=clip)))[..., :3]
    return (abs(pixels - to_rgb(colour)).max(2) < 0.2).mean() * 2 * reach


def legend_colours(page):
    return {
        each.inner_text(): to_hex(
            np.divide(maps.numbers(each.locator("span").get_attribute("style")), 255)
        )
        for each in page.locator(".webmap-group").all()
    }


def slide_to(page, links, minute):
    page.fill(".webmap-slider", str((minute - links["start_minute"].min()) // 15))
    maps.rest(page)


def test_the_figures_follow_the_slider(leafcast, visit):
    fit(leafcast, links=metro.links())
    metro.links()[["line"]].drop_duplicates().assign(capacity=900).to_csv("seats.csv", index=False)
    leafcast(LOADS, "--scale", 200, "--capacity", "seats.csv")
    page, links = maps.opened(visit, "out/report.html"), pd.read_csv("out/links.csv")
    totals = pd.read_csv("out/busiest.csv").set_index(["from", "to"])
    answer, top = page.inner_text(".answer"), totals.iloc[0]
    assert f"(90% interval: {top['lower']:,.0f} to {top['upper']:,.0f})" in answer
    assert "of its capacity at" in answer
    expect(page.locator(".caveat")).to_contain_text("no timetable")
    expect(page.locator(".webmap-switch button")).to_have_text(
        ["Lines", "Load", "Occupancy", "Uncertainty"]
    )
    assert set(maps.written(page)) == set(PLACES.index)
    for minute in (8 * 60, 17 * 60 + 45):
        slide_to(page, links, minute)
        expect(page.locator(".webmap-clock")).to_contain_text(
            f"{minute // 60:02}:{minute % 60:02} to"
        )
        top = links[links["start_minute"] == minute].nlargest(1, "load").iloc[0]
        expect(page.locator("#now li").first).to_contain_text(f"{top['load']:,.0f}")
        card = maps.find(page, f"{top['from']} to {top['to']}")
        figures = maps.figures(card)
        assert figures == pytest.approx(top[["load", "lower", "upper"]].tolist(), abs=0.501)
        expect(card).to_contain_text(f"Occupancy: {100 * top['occupancy']:,.0f}% of capacity")
        total = maps.numbers(card.get_by_text("Total:").inner_text().replace("90%", ""))
        wanted = totals.loc[(top["from"], top["to"]), ["load", "lower", "upper"]]
        assert total == pytest.approx(wanted.tolist(), abs=0.501)

    # The two directions lie side by side, each on its right.
    for one, other in (top[["from", "to"]], top[["to", "from"]]):
        page.mouse.move(*beside(page, one, other, 3))
        expect(page.locator(".webmap-tip .webmap-name")).to_have_text(f"{one} to {other}")
        expect(page.locator(".webmap-tip .webmap-interval")).to_be_visible()
    page.click(".webmap-close")
    doubt = 100 * (figures[2] - figures[1]) / 2 / figures[0]
    for title, value in (("Load", figures[0]), ("Uncertainty", doubt)):
        maps.switch(page, title)
        page.mouse.move(0, 0)
        colour = maps.colour_in_legend(page, value)
        assert share_of(page, colour, *beside(page, top["from"], top["to"])) > 1

    # A sample that has nobody on a link does not prove it empty.
    slide_to(page, links, minute := links["start_minute"].max())
    unused = totals.index.difference(
        links[links["start_minute"] == minute].set_index(["from", "to"]).index
    )
    expect(page.locator(".webmap-legend")).to_contain_text(f"No riders ({len(unused)})")
    assert maps.figures(maps.find(page, " to ".join(unused[0]))) == [0]


def test_lines_have_their_colours_and_are_as_wide_as_the_key_says(leafcast, visit):
    fit(leafcast)
    leafcast(LOADS, "--scale", 200)
    page, links = maps.opened(visit, "out/report.html"), pd.read_csv("out/links.csv")
    colours = legend_colours(page)
    assert list(colours) == ["Blue", "Red", "Ring", "On foot"]
    assert colours["Red"] == RED and len(set(colours.values())) == 4
    key = page.locator(".webmap-widths > span").last
    per_rider = key.locator("i").bounding_box()["height"] / maps.numbers(key.inner_text())[0]
    for line, ends in (("Red", ["Central", "East Gate"]), ("Blue", ["Central", "South Gate"])):
        own = links[links["from"].isin(ends) & links["to"].isin(ends)]
        loads = own.groupby("start_minute")["load"].sum()
        for minute in (loads.idxmax(), loads.idxmin()):
            slide_to(page, links, minute)
            width = share_of(page, colours[line], *beside(page, *ends), reach=16)
            assert width == pytest.approx(loads[minute] * per_rider, abs=2.5)
    slide_to(page, links, loads.idxmax())
    for is_shown in (False, True):
        page.get_by_role("button", name="Red", exact=True).click()
        maps.rest(page)
        assert (share_of(page, colours["Blue"], *beside(page, *ends)) > 1) == is_shown
    expect(maps.find(page, "Hills to University").locator(".webmap-note")).to_have_text("On foot")
    assert "walk line" not in page.inner_text("body")


def test_a_closure_shows_in_every_view(leafcast, visit):
    fit(leafcast)
    leafcast(LOADS, "--close", "Red:Mill:Airport", "--close", "Market", "--between", "07:00-10:00")
    page, top = maps.opened(visit, "out/report.html"), pd.read_csv("out/affected.csv").iloc[0]
    assert "07:00" <= page.inner_text(".webmap-clock") < "10:00"
    told = page.inner_text("#closed")
    assert "Mill to Airport" in told and "Market station" in told
    assert f"from {top['origin']} to {top['destination']}" in told
    expect(page.locator("#cut-off td").first).to_have_text(top["origin"])
    titles = page.locator(".webmap-switch button").all_inner_texts()
    assert titles == ["Lines", "Load", "Closure", "Uncertainty"]
    for title in titles:
        maps.switch(page, title)
        for entry in ("Closed links (2)", "Closed stations (1)"):
            expect(page.locator(".webmap-legend")).to_contain_text(entry)
        for spot in (beside(page, "Mill", "Airport"), maps.position(page, "Market")):
            assert min(share_of(page, each, *spot, reach=10) for each in (BLACK, RIM)) > 0.5
        assert share_of(page, BLACK, *beside(page, "Mill", "West Gate"), reach=10) == 0
    expect(maps.find(page, "Mill to Airport")).to_contain_text("Red line · Closed")
    expect(maps.find(page, "Market")).to_contain_text("Ring · Closed")


def test_the_slider_opens_while_links_are_closed(leafcast, visit):
    fit(leafcast)
    leafcast(LOADS, "--close", "Central:East Gate", "--close-between", "16:00-19:00")
    assert "16:00" <= maps.opened(visit, "out/report.html").inner_text(".webmap-clock") < "19:00"


def test_many_lines_and_hostile_names_on_a_phone(leafcast, visit):
    links = pd.concat([metro.links(), metro.links()[:10]])
    names = [f"{HOSTILE} {'x' * 60}", *(f"Line {each}" for each in range(1, 25))]
    fit(leafcast, 500, {"Central": HOSTILE}, links.assign(line=names))
    leafcast(LOADS, "--scale", 200, "--close", f"{HOSTILE}:East Gate")
    page = maps.opened(visit, "out/report.html", is_phone=True)
    colours = legend_colours(page)
    assert list(colours) == names and len(set(colours.values())) == 25
    assert page.locator(".webmap-legend").bounding_box()["height"] < 350
    assert HOSTILE in page.inner_text("#closed") and "Line 3 line" not in page.inner_text("body")
    page.touchscreen.tap(*maps.position(page, HOSTILE))
    card = page.locator(".webmap-picked")
    expect(card.locator(".webmap-name")).to_have_text(HOSTILE)
    own = pd.read_csv("out/boardings.csv").query("station == @HOSTILE")
    for name in ("boardings", "alightings", "changes"):
        told = maps.numbers(card.get_by_text(name).inner_text())
        assert told == pytest.approx([own[name].sum()], abs=0.51)


def test_hours_without_riders_name_no_busiest_link(leafcast, visit):
    fit(leafcast, 300)
    leafcast(LOADS, "--between", "03:00-04:00")
    answer = maps.opened(visit, "out/report.html").inner_text(".answer")
    assert answer == "No link carries passengers in 03:00-04:00."


def test_a_comparison_shows_the_change_and_both_periods(leafcast, visit):
    fit(leafcast)
    journeys = pd.read_csv("journeys.csv")
    more = journeys[(journeys["origin"] == "Docks") & journeys["day"].isin(["Wed", "Thu"])]
    pd.concat([journeys, *[more] * 5]).to_csv("journeys.csv", index=False)
    ran = leafcast(COMPARE)
    page, changes = maps.opened(visit, "out/report.html"), pd.read_csv("out/changes.csv")
    assert ran.out.startswith(page.inner_text(".answer"))
    expect(page.locator("#periods")).to_have_text(
        "Before: the mean of Mon, Tue. After: the mean of Wed, Thu."
    )
    expect(page.locator("#rises td").nth(1)).to_have_text("Docks")
    top, card = changes.iloc[0], maps.find(page, "Docks to East Gate")
    wanted = top[["change", "lower", "upper"]].tolist()
    assert maps.figures(card) == pytest.approx(wanted, abs=0.501)
    for title in ("Before", "After"):
        maps.switch(page, title)
        assert maps.figures(card) == pytest.approx([top[title.lower()]], abs=0.501)
    maps.switch(page, "Clear change")
    unclear = ((changes["lower"] <= 0) & (changes["upper"] >= 0)).sum()
    expect(page.locator(".webmap-legend")).to_contain_text(f"No clear change ({unclear})")
    assert " before, " in maps.find(page, "Docks").inner_text()


@pytest.mark.parametrize("eye", EYES)
def test_the_palette_stays_apart(eye):
    pairs = combinations(seen([GROUND, *PALETTE], eye), 2)
    assert min(np.linalg.norm(one - other) for one, other in pairs) > 10
