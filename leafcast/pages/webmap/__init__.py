"""A map to pan, zoom and search, to which layers are added.

A page takes SCRIPTS and STYLE, inline or by link, places the map with the macro in
templates/webmap.html, and calls `WebMap.open` of webmap.js on it.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bokeh.embed import json_item
from bokeh.models import PanTool, Plot, Range1d, WheelZoomTool, WMTSTileSource
from bokeh.util.paths import static_path
from jinja2.utils import htmlsafe_json_dumps

TILE_HOST = "https://tile.openstreetmap.org"
_HERE = Path(__file__).parent
SCRIPTS = (static_path() / "js" / "bokeh.min.js", _HERE / "webmap.js", _HERE / "points.js")
STYLE = _HERE / "webmap.css"


class Layer(Protocol):
    """Its other half is a class in `WebMap.layerKinds`, in the browser."""

    def draw(self, plot: Plot) -> dict[str, object]:
        """Add its glyphs. Returns its `kind`, its `name`, and what else its other half needs."""


@dataclass
class WebMap:
    """`date` is that of the data. The basemap loads nothing until it is switched on."""

    title: str
    date: str = ""
    layers: list[Layer] = field(default_factory=list)

    def add(self, layer: Layer) -> "WebMap":
        """Above those that it has."""
        self.layers.append(layer)
        return self

    def as_json(self) -> str:
        """For webmap.js, which projects to Web Mercator and frames the layers."""
        zoom = WheelZoomTool(zoom_on_axis=False, speed=1 / 400)
        plot = Plot(
            x_range=Range1d(start=-1e7, end=1e7, min_interval=30),
            y_range=Range1d(start=-1e7, end=1e7),
            sizing_mode="stretch_both",
            toolbar_location=None,
            min_border=0,
            outline_line_color=None,
            background_fill_color="#f6f8f9",
            context_menu=None,
            lod_threshold=None,  # or the few points that matter vanish while it moves
        )
        plot.add_tools(PanTool(), zoom)
        plot.toolbar.active_scroll = zoom
        tiles = WMTSTileSource(url=f"{TILE_HOST}/{{Z}}/{{X}}/{{Y}}.png", max_zoom=19)
        plot.add_tile(tiles, alpha=0.6, visible=False, name="basemap")
        layers = [layer.draw(plot) for layer in self.layers]
        # Not the template's `tojson`: that sorts keys, and Bokeh's references rely on their order.
        return htmlsafe_json_dumps({"plot": json_item(plot), "layers": layers})
