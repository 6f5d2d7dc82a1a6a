"""The map by itself, in one file on disk."""

import math

import pytest
from jinja2 import Environment, PackageLoader
from playwright.sync_api import expect

from leafcast.pages import webmap
from leafcast.pages.webmap.points import BLUE, RED, Category, Point, Points
from tests.leafcast.pages.maps import frame, position, view
from tests.leafcast.server.fleets import ODD_NAMES

PAGE = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
{% from "webmap.html" import webmap %}<style>{{ style | safe }}</style>{{ webmap(map) }}
{% for script in scripts %}<script>{{ script | safe }}</script>{% endfor %}
<script>WebMap.open(document.querySelector(".webmap"))</script>"""
STEP_DEGREES = 0.004


@pytest.fixture
def opened(tmp_path, visit):
    """A row of points at 60° north, across the 180th meridian."""
    kinds = [Category("odd", "Odd", RED, "cross"), Category("even", "Even", BLUE, "circle")]
    points = [
        Point(name, 60, (359.99 + i * STEP_DEGREES) % 360 - 180, kinds[1 - i % 2].key, f"<b>{i}")
        for i, name in enumerate(ODD_NAMES)
    ]
    templates = Environment(loader=PackageLoader("leafcast.pages"), autoescape=True)
    html = templates.from_string(PAGE).render(
        map=webmap.WebMap("Posts", "2025-03-04").add(Points("posts", kinds, points)),
        style=webmap.STYLE.read_text("utf-8"),
        scripts=[path.read_text("utf-8") for path in webmap.SCRIPTS],
    )
    (path := tmp_path / "map.html").write_text(html, "utf-8")

    def open_page(is_phone=False):
        page = visit(path.as_uri(), is_phone)
        expect(page.locator(".webmap li")).to_have_text(["Odd (4)", "Even (5)"], timeout=30_000)
        return page

    return open_page


def width(page):
    west, east, *_ = view(page)
    return east - west


def assert_true_to_scale(page):
    box, (west, east, south, north) = frame(page), view(page)
    assert (east - west) / (north - south) == pytest.approx(box["width"] / box["height"], rel=0.02)
    bar = page.locator(".webmap-scale")
    number, unit = bar.inner_text().split()
    metres_a_pixel = float(number) * {"m": 1, "km": 1000}[unit] / bar.bounding_box()["width"]
    pixels = position(page, ODD_NAMES[-1])[0] - position(page, ODD_NAMES[0])[0]
    true = 111_320 * math.cos(math.radians(60)) * STEP_DEGREES * (len(ODD_NAMES) - 1)
    assert pixels * metres_a_pixel == pytest.approx(true, rel=0.02)


def test_with_a_mouse(opened):
    page = opened()
    expect(page.locator("figcaption")).to_have_text("Posts 2025-03-04")
    assert_true_to_scale(page)
    for i, name in enumerate(ODD_NAMES):
        page.mouse.move(*position(page, name))
        expect(page.locator(".webmap-tip div")).to_have_text([name, f"<b>{i}"])

    (x, y), whole = position(page, ".."), width(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 80, y + 30, steps=3)
    page.mouse.up()
    assert position(page, "..") == pytest.approx((x + 80, y + 30), abs=2)
    page.mouse.wheel(0, -120)
    page.wait_for_timeout(100)
    assert width(page) < 0.9 * whole
    page.click(".webmap-all")
    assert width(page) == pytest.approx(whole)

    page.mouse.dblclick(*(spot := position(page, "..")))
    assert width(page) == pytest.approx(whole / 2)
    assert position(page, "..") == pytest.approx(spot, abs=2)

    page.fill(".webmap-search input", "ALERT")
    expect(page.locator(".webmap-found button")).to_have_text(ODD_NAMES[3:5])
    page.keyboard.press("Enter")
    expect(page.locator(".webmap-picked div")).to_have_text([ODD_NAMES[3], "<b>3"])
    box = frame(page)
    assert position(page, ODD_NAMES[3])[0] == pytest.approx(box["x"] + box["width"] / 2)

    expect(page.locator(".webmap-credit")).to_be_hidden()
    assert not page.tiles
    with page.expect_response(f"{webmap.TILE_HOST}/**"):
        page.check(":text('Basemap') input")
    expect(page.locator(".webmap-credit")).to_have_text("© OpenStreetMap contributors")
    page.set_viewport_size({"width": 600, "height": 720})
    page.wait_for_timeout(300)
    assert_true_to_scale(page)


def test_with_fingers(opened):
    page = opened(is_phone=True)
    (x, y), whole = position(page, ODD_NAMES[5]), width(page)
    page.touchscreen.tap(x, y + 15)
    expect(page.locator(".webmap-picked div")).to_have_text([ODD_NAMES[5], "<b>5"])
    touch = page.context.new_cdp_session(page)
    for kind, apart in [("touchStart", 20), *(("touchMove", each) for each in range(25, 90, 5))]:
        fingers = [{"x": x + side * apart, "y": y} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert width(page) < 0.7 * whole
    assert page.evaluate("visualViewport.scale") == 1
    assert_true_to_scale(page)
