"""The map of `transit loads`."""

from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd

from coordinator.arrays import Floats
from coordinator.transit.loads import Closure, Loads
from coordinator.transit.network import Network
from coordinator.transit.periods import QUARTER, Span, clock
from coordinator.transit.riders.flows import PLATFORM_COUNTS
from leafcast.pages import wording
from leafcast.pages.transit import features, layers, words
from leafcast.pages.webmap import Timeline, WebMap
from leafcast.pages.webmap.measures import Doubt, Measure
from leafcast.pages.webmap.scales import Scale

_OCCUPANCY_BREAKS = [20.0, 40.0, 60.0, 80.0, 100.0]
# Of a closure's largest change: what counts for the colours, and what the first view holds.
_FAINTEST, _FELT = 0.02, 0.2


def loads_map(network: Network, loads: Loads, span: Span) -> WebMap:
    """Build the map of each link's load by quarter hour, with any occupancy and closure."""
    quarters = loads.links["start_minute"] // QUARTER
    first, last = (int(quarters.min()), int(quarters.max())) if len(quarters) else (0, 0)
    rows = features.rows_of(network, loads.links)

    def by_quarter(*columns: str) -> Floats:
        grid = np.zeros((len(network.links), len(columns), last - first + 1))
        grid[rows, :, quarters - first] = loads.links[list(columns)]
        return grid

    grid = by_quarter("load", "lower", "upper")
    closure, closed = loads.closure, np.zeros(len(network.links), bool)
    if closure:
        closed = features.by_link(network, closure.links, "closed") > 0
    start = _opening(grid[:, 0].sum(0), span, closure, slice(first, last + 1))
    decimals, unit = int(grid[:, 0].max() < 100), f"passengers in {QUARTER} minutes"
    scale = Scale.of(grid[:, 0].max(1), decimals=decimals)
    load = Measure("Load", unit, grid[..., start], scale, decimals, grid, empty="No riders")
    measures = [load]
    if "occupancy" in loads.links:
        full, scale = 100 * by_quarter("occupancy"), Scale.at(_OCCUPANCY_BREAKS)
        measures.append(Measure("Occupancy", "% of capacity", full[..., start], scale, 0, full))
    total = features.by_link(network, loads.busiest, "load", "lower", "upper")
    decimals = int(total[:, 0].max() < 100)
    measures.append(Measure("Total", "passengers", total, scale, decimals, is_offered=False))
    when = "On the mean day" + ("" if span.is_all_day else f", in {span}")
    drawn = WebMap(
        "Passengers on each link",
        f"For {words.days(loads.days)}; made {wording.day(date.today())}",
        _timeline(first, last, start, when),
    )
    if closure:
        measures.append(_change(network, closure, decimals))
        drawn.focus = _felt(network, closure)

    def facts(station: "pd.Series") -> list[str]:
        return [f"{when}:", *(f"{station[name]:,.{decimals}f} {name}" for name in PLATFORM_COUNTS)]

    lines, doubt = layers.by_line(network, load), Doubt(load, is_relative=True)
    totals = features.station_totals(network, loads.boardings)
    return drawn.add(
        layers.link_layer(network, [lines, *measures, doubt], closed),
        layers.station_layer(totals, "boardings", facts, closure.stations if closure else ()),
    )


def _opening(totals: Floats, span: Span, closure: Closure | None, shown: slice) -> int:
    """The busiest quarter hour of those asked for, and if possible of the closure's."""
    totals = totals * span.quarters[shown]
    during = totals * closure.hours.quarters[shown] if closure else totals
    return int((during if during.any() else totals).argmax())


def _change(network: Network, closure: Closure, decimals: int) -> Measure:
    change = features.by_link(network, closure.links, "change")
    scale = Scale.signed(change[abs(change) >= _FAINTEST * abs(change).max()])
    unit = f"passengers {words.within(closure.between)}"
    return Measure("Closure", unit, change, scale, decimals, is_signed=True)


def _felt(network: Network, closure: Closure) -> list[list[float]]:
    """The corners around what is closed and what changes much."""
    links, size = closure.links, closure.links["change"].abs()
    felt = links[links["closed"] | (size >= _FELT * size.max())]
    names = [*felt["from"], *felt["to"], *closure.stations]
    places = features.places(network)[network.stations["name"].isin(names)]
    return [places.min(0).tolist(), places.max(0).tolist()]


def _timeline(first: int, last: int, start: int, whole: str) -> Timeline:
    minutes = range(first * QUARTER, (last + 2) * QUARTER, QUARTER)
    clocks = [clock(each) for each in minutes]
    every = 60 * (len(minutes) // 28 + 1)
    ticks = [(at, clocks[at]) for at, each in enumerate(minutes[:-1]) if each % every == 0]
    return Timeline([f"{one} to {other}" for one, other in pairwise(clocks)], start, ticks, whole)
