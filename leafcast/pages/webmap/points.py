"""A layer of points, each in a category that has a colour and a shape."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

# Okabe and Ito's, which the colour-blind tell apart.
BLUE, ORANGE, RED, PINK, GREY = "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#8b949c"
INK, WHITE = "#22303c", "#ffffff"


@dataclass(frozen=True)
class Category:
    """A line of the legend."""

    key: str
    label: str
    colour: str
    shape: Literal["circle", "square", "diamond", "triangle", "cross", "barred"]
    shows_names: bool = False  # beside the marks, where there is room


@dataclass(frozen=True)
class Point:
    """`label` is what a search finds, and `note` and `facts` are shown with it. All stay text."""

    label: str
    lat: float
    lon: float
    category: str  # its key
    note: str = ""
    number: int | None = None  # written in its mark
    facts: Sequence[str] = ()  # a line each


@dataclass(frozen=True)
class Points:
    """Earlier categories lie on top. A page that lives replaces the points by `show`."""

    name: str
    categories: Sequence[Category]
    points: Sequence[Point] = ()

    def packed(self) -> dict[str, object]:
        return {"kind": "points"} | asdict(self)
