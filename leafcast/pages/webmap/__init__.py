"""A map to pan, zoom and search, to which layers are added.

A page takes SCRIPTS and STYLE, inline or by link, places the map with the macro in
templates/webmap.html, and calls `WebMap.open` of static/webmap.js on it. Bokeh takes the gestures
and draws the basemap. The layers paint one bitmap above it, as Bokeh would repaint every road in
every frame.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bokeh.embed import json_item
from bokeh.models import PanTool, Plot, Range1d, WheelZoomTool, WMTSTileSource
from bokeh.util.paths import static_path
from jinja2.utils import htmlsafe_json_dumps

TILE_HOST = "https://tile.openstreetmap.org"
_STATIC = Path(__file__).parent / "static"
_LAST = ("groups.js", "webmap.js")  # as they load, they name the others' classes
_OWN = sorted(_STATIC.glob("*.js"), key=lambda path: (path.name in _LAST, path.name))
SCRIPTS = (static_path() / "js" / "bokeh.min.js", *_OWN)
STYLE = _STATIC / "webmap.css"


class Layer(Protocol):
    """Something to draw on a map. A class in the browser's `WebMap.layerKinds` paints it."""

    def packed(self) -> dict[str, object]:
        """Returns JSON data: its `kind`, its `name`, and what else the browser's class needs."""


@dataclass(frozen=True)
class Timeline:
    """The stops of the slider. `ticks` name some of them on a chart's axis."""

    labels: list[str]
    start: int
    ticks: list[tuple[int, str]]
    whole: str = "Over all times"  # heads the figures that have no time


@dataclass
class WebMap:
    """A map's title, slider and layers. `date` says when its data is from.

    The basemap loads nothing until it is switched on.
    """

    title: str
    date: str = ""
    timeline: Timeline | None = None
    has_osm_roads: bool = False
    focus: list[list[float]] | None = None  # lon and lat of the first view's lower and upper corner
    layers: list[Layer] = field(default_factory=list)

    def add(self, *layers: Layer) -> "WebMap":
        """Puts layers on top of those that the map has, and returns the map."""
        self.layers += layers
        return self

    def as_json(self) -> str:
        """Returns the map as JSON that is safe inside HTML.

        static/webmap.js reads it, projects the layers to Web Mercator and frames them.
        """
        content = {
            "plot": json_item(_plot()),
            "layers": [layer.packed() for layer in self.layers],
            "timeline": self.timeline and vars(self.timeline),
            "hasOsmRoads": self.has_osm_roads,
            "focus": self.focus,
        }
        # Not the template's `tojson`: that sorts keys, and Bokeh's references rely on their order.
        return htmlsafe_json_dumps(content)


def _plot() -> Plot:
    zoom = WheelZoomTool(zoom_on_axis=False, speed=1 / 400)
    plot = Plot(
        x_range=Range1d(start=-1e7, end=1e7, min_interval=30),
        y_range=Range1d(start=-1e7, end=1e7),
        sizing_mode="stretch_both",
        toolbar_location=None,
        min_border=0,
        outline_line_color=None,
        background_fill_color=None,
        border_fill_color=None,
        context_menu=None,
        lod_threshold=None,
    )
    plot.add_tools(PanTool(), zoom)
    plot.toolbar.active_scroll = zoom
    tiles = WMTSTileSource(url=f"{TILE_HOST}/{{Z}}/{{X}}/{{Y}}.png", max_zoom=19)
    plot.add_tile(tiles, alpha=0.5, visible=False, name="basemap")
    return plot
