"""A layer of points, each in a category that has a colour and a shape."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from bokeh.models import ColumnDataSource, HoverTool, Plot, Scatter
from bokeh.models.renderers.renderer import DataRenderer

# Okabe and Ito's, which the colour-blind tell apart.
BLUE, ORANGE, RED, PINK, GREY = "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#8b949c"
_MARKERS = {"cross": "plus"}  # which is turned; Bokeh's own `x` has no body


@dataclass(frozen=True)
class Category:
    """A line of the legend."""

    key: str
    label: str
    colour: str
    shape: Literal["circle", "square", "diamond", "triangle", "cross"]


@dataclass(frozen=True)
class Point:
    """`label` is what a search finds, and `note` is shown with it. Both stay text."""

    label: str
    lat: float
    lon: float
    category: str  # its key
    note: str = ""


@dataclass(frozen=True)
class Points:
    """Earlier categories lie on top. A page that lives replaces the points by `show`."""

    name: str
    categories: Sequence[Category]
    points: Sequence[Point] = ()

    def draw(self, plot: Plot) -> dict[str, object]:
        """A renderer for each category, which draws faster than a colour for each point."""
        renderers = [self._drawn(plot, each) for each in reversed(self.categories)]
        tooltips = [("", "@label"), ("", "@note")]
        plot.add_tools(
            HoverTool(renderers=renderers, tooltips=tooltips, limit=3, attachment="vertical")
        )
        ring = Scatter(x="x", y="y", size=24, fill_color=None, line_color="#22303c", line_width=2)
        plot.add_glyph(ColumnDataSource({"x": [], "y": []}, name=self.name), ring)
        return {"kind": "points"} | asdict(self)

    def _drawn(self, plot: Plot, category: Category) -> DataRenderer:
        source = ColumnDataSource({name: [] for name in ("x", "y", "label", "note")})
        marks = Scatter(
            x="x",
            y="y",
            marker=_MARKERS.get(category.shape, category.shape),
            angle=math.pi / 4 * (category.shape == "cross"),
            fill_color=category.colour,
            line_color="white",
            line_width=0.7,
        )
        return plot.add_glyph(source, marks, name=f"{self.name}/{category.key}")
