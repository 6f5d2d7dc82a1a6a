"""The lines and the stations of a transit map."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.tables.transit.plan import WALK
from coordinator.transit.network import Network
from leafcast.pages.transit import features, words
from leafcast.pages.transit.colours import line_colours
from leafcast.pages.webmap.groups import Group, Grouped
from leafcast.pages.webmap.measures import Doubt, Measure
from leafcast.pages.webmap.points import WHITE, Category, Point, Points
from leafcast.pages.webmap.shapes import Shapes

_OPEN = Category("station", "Stations", WHITE, "circle", shows_names=True)
_CLOSED = Category("closed", "Closed stations", "#d7191c", "barred", shows_names=True)


def by_line(network: Network, width: Measure) -> Grouped:
    """Make the view that colours links by their line, and draws them as wide as `width`."""
    colours = line_colours(network)
    lines = sorted(colours, key=_legend_order)
    groups = [
        Group(words.line_name(line) if line == WALK else line, colours[line], line == WALK)
        for line in lines
    ]
    return Grouped("Lines", width, groups, pd.Index(lines).get_indexer(network.links["line"]))


def link_layer(
    network: Network,
    measures: Sequence[Measure | Doubt | Grouped],
    closed: Bools | None = None,
    blank: str = Shapes.blank,
) -> Shapes:
    """Make the layer of links, which offers these measures and bars the closed ones."""
    links, barred = network.links, [] if closed is None else np.flatnonzero(closed).tolist()
    notes = [words.line_name(line) for line in links["line"]]
    for link in barred:
        notes[link] += " · Closed"
    return Shapes(
        "links",
        features.segments(network),
        (links["from"] + " to " + links["to"]).tolist(),
        notes,
        measures,
        tracks=network.start * len(network.names) + network.end,
        blank=blank,
        barred=barred,
        barred_legend="Closed links",
    )


def station_layer(
    totals: pd.DataFrame,
    weight: str,
    facts: Callable[["pd.Series"], list[str]],
    closed: Sequence[str] = (),
) -> Points:
    """Make the layer of stations, each of which shows its `facts` when it is tapped.

    Those with the most of `weight` come first, so that theirs are the names that get room.
    """
    points = []
    for _, row in totals.sort_values(weight, ascending=False, kind="stable").iterrows():
        name, is_closed = row["station"], row["station"] in closed
        note = (row["lines"] or "No line") + " · Closed" * is_closed
        category = _CLOSED if is_closed else _OPEN
        points.append(Point(name, row["lat"], row["lon"], category.key, note, facts=facts(row)))
    return Points("stations", [_CLOSED, _OPEN], points)


def _legend_order(line: str) -> tuple[bool, str]:
    """Line 2 comes before line 10, and walks come last."""
    return line == WALK, re.sub(r"\d+", lambda digits: digits[0].zfill(9), line.casefold())
