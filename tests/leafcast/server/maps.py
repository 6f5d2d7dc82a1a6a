"""Looks into the map on a page."""

_PLOT = "Bokeh.documents[0].roots()[0]"


def view(page):
    """West, east, south and north, in Mercator's metres, once the map has been drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(f"[{_PLOT}.x_range, {_PLOT}.y_range].flatMap(it => [it.start, it.end])")


def frame(page):
    """Where it is on the screen, after scrolling there."""
    plot = page.locator(".webmap-plot")
    plot.evaluate("element => element.scrollIntoView({block: 'center'})")
    return plot.bounding_box()


def position(page, label):
    """Of a point, on the screen."""
    x, y = page.evaluate(
        f"""label => {{
            const {{data}} = {_PLOT}.renderers.map(it => it.data_source)
                .find(it => it?.data.label?.includes(label));
            return [data.x, data.y].map(column => column[data.label.indexOf(label)]);
        }}""",
        label,
    )
    box, (west, east, south, north) = frame(page), view(page)
    return (
        box["x"] + box["width"] * (x - west) / (east - west),
        box["y"] + box["height"] * (north - y) / (north - south),
    )
