"""A layer of points, each in a category that has a colour and a shape."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

# Okabe and Ito's, which the colour-blind tell apart.
BLUE, ORANGE, RED, PINK, GREY = "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#8b949c"
INK, WHITE = "#22303c", "#ffffff"


@dataclass(frozen=True)
class Category:
    """A kind of point, with its mark and its line in the legend."""

    key: str
    label: str
    colour: str
    shape: Literal["circle", "square", "diamond", "triangle", "cross", "barred"]
    shows_names: bool = False  # beside the marks, where there is room


@dataclass(frozen=True)
class Point:
    """One mark on the map. A search finds its `label`, and `note` and `facts` go with it.

    All three are shown as plain text, never as HTML.
    """

    label: str
    lat: float
    lon: float
    category: str  # its key
    note: str = ""
    number: int | None = None  # written in its mark
    facts: Sequence[str] = ()  # a line each


@dataclass(frozen=True)
class Points:
    """A layer of marks, in which earlier categories lie on top.

    A page that updates itself replaces the points by the layer's `show` in the browser.
    """

    name: str
    categories: Sequence[Category]
    points: Sequence[Point] = ()

    def packed(self) -> dict[str, object]:
        """Returns the categories and points uncompressed, for static/points.js."""
        return {"kind": "points"} | asdict(self)
