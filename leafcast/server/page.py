"""The fleet's page. It holds no data: its scripts ask the API, and go on asking."""

from pathlib import Path

from bokeh.embed import json_item
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from leafcast.pages import webmap
from leafcast.pages.webmap import WebMap
from leafcast.pages.webmap.points import BLUE, GREY, ORANGE, PINK, RED, Category, Points
from leafcast.server import charts
from leafcast.server.bodies import Body

# Worst first. static/health.js sorts the nodes into them.
_HEALTH = (
    Category("overdue", "Not calling", RED, "cross"),
    Category("troubled", "Has a problem", ORANGE, "triangle"),
    Category("unheard", "Not heard yet", GREY, "square"),
    Category("updating", "Updating", PINK, "diamond"),
    Category("well", "Well", BLUE, "circle"),
)
_TYPES = {".js": "text/javascript", ".css": "text/css"}


def front() -> Body:
    """Returns the page's HTML, which is the same for every fleet."""
    loader = ChoiceLoader([PackageLoader("leafcast.server"), PackageLoader("leafcast.pages")])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    html = templates.get_template("fleet.html").render(
        map=WebMap("Nodes by health").add(Points("nodes", _HEALTH)),
        scripts=webmap.SCRIPTS,
        charts=htmlsafe_json_dumps(
            {"readings": json_item(charts.readings()), "battery": json_item(charts.battery())}
        ),
    )
    return Body(html.encode(), "text/html")


def static_files() -> dict[str, Body]:
    """Returns the page's scripts and styles by name, so that no request opens a path on disk."""
    own = (Path(__file__).parent / "static").iterdir()
    return {
        path.name: Body(path.read_bytes(), _TYPES[path.suffix])
        for path in (*webmap.SCRIPTS, webmap.STYLE, *own)
        if path.suffix in _TYPES
    }
