"""Looks at the map on a page, and uses it as a person does."""

import io
import math
import re
from pathlib import Path

from matplotlib.colors import to_hex
from matplotlib.image import imread

_PLOT = "Bokeh.documents[0].roots()[0]"
_RADIUS = 6378137


def opened(visit, path, is_phone=False):
    page = visit(Path(path).resolve().as_uri(), is_phone)
    rest(page)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    return page


def rest(page):
    """Until the map has been painted."""
    _two_frames(page)
    page.wait_for_selector(".webmap-paint[aria-busy=false]")


def view(page):
    """West, east, south and north, in Mercator's metres."""
    _two_frames(page)
    return page.evaluate(f"[{_PLOT}.x_range, {_PLOT}.y_range].flatMap(it => [it.start, it.end])")


def frame(page):
    """Where it is on the screen, after scrolling there."""
    plot = page.locator(".webmap-plot").first
    plot.evaluate("element => element.scrollIntoView({block: 'center'})")
    return plot.bounding_box()


def on_screen(page, lat, lon):
    x, y = math.radians(lon), math.asinh(math.tan(math.radians(lat)))
    return _pixel(page, _RADIUS * x, _RADIUS * y)


def position(page, label):
    """Of a named point, on the screen."""
    x, y = page.evaluate(
        """label => Object.values(document.querySelector(".webmap").webmap.layers)
            .flatMap(it => it.features ?? []).filter(it => it.label === label)
            .map(it => [it.x, it.y])[0]""",
        label,
    )
    return _pixel(page, x, y)


def find(page, text):
    """Returns what the map then says of it."""
    page.fill(".webmap-search input", text)
    page.keyboard.press("Enter")
    rest(page)
    return page.locator(".webmap-picked")


def switch(page, title):
    page.locator(".webmap-switch").get_by_text(title, exact=True).click()
    rest(page)


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*\.?\d*", text)]


def figures(card):
    """The figure, and the ends of its interval if it has one."""
    ends = card.locator(".webmap-interval").all_inner_texts()
    return numbers(card.locator(".webmap-figure").inner_text())[:1] + numbers("".join(ends))[1:]


def written(page):
    """The names that are drawn on the map."""
    return page.get_attribute(".webmap-paint", "aria-label").split(", ")[1:]


def colour_at(page, x, y):
    shot = page.screenshot(clip={"x": int(x), "y": int(y), "width": 1, "height": 1})
    return to_hex(imread(io.BytesIO(shot))[0, 0])


def colour_in_legend(page, value):
    steps = page.locator(".webmap-steps > span")
    breaks = numbers(" ".join(steps.all_inner_texts()).replace("−", "-"))
    step = steps.nth(sum(value >= each for each in breaks))
    return to_hex([each / 255 for each in numbers(step.evaluate("it => it.style.borderColor"))])


def _two_frames(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def _pixel(page, x, y):
    box, (west, east, south, north) = frame(page), view(page)
    return (
        box["x"] + box["width"] * (x - west) / (east - west),
        box["y"] + box["height"] * (north - y) / (north - south),
    )
