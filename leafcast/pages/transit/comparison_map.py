"""The map of `transit compare`."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from coordinator.transit.comparison import Comparison
from coordinator.transit.network import Network
from coordinator.transit.riders.flows import PLATFORM_COUNTS
from leafcast.pages import wording
from leafcast.pages.transit import features, layers, words
from leafcast.pages.webmap import WebMap
from leafcast.pages.webmap.measures import Measure
from leafcast.pages.webmap.scales import Scale


def comparison_map(network: Network, comparison: Comparison) -> WebMap:
    """Build the map of each link's change, with its loads before and after."""
    loads = features.by_link(network, comparison.links, "before", "after")
    figures = features.by_link(network, comparison.links, "change", "lower", "upper")
    within, decimals = words.within(comparison.between), int(loads.max() < 100)
    unit, scale = f"passengers {within}", Scale.of(loads, decimals=decimals)
    before = Measure("Before", unit, loads[:, 0], scale, decimals)
    after = Measure("After", unit, loads[:, 1], scale, decimals)
    change = Measure("Change", unit, figures, Scale.signed(figures[:, 0]), decimals, is_signed=True)
    is_clear = (figures[:, 1] > 0) | (figures[:, 2] < 0)
    clear = replace(change, title="Clear change", figures=np.where(is_clear, figures[:, 0], np.nan))

    def facts(station: "pd.Series") -> list[str]:
        return [
            f"{name.title()} {within}: {station[f'{name}_before']:,.{decimals}f} before, "
            f"{station[f'{name}_after']:,.{decimals}f} after"
            for name in PLATFORM_COUNTS
        ]

    measures = (change, clear, before, after, layers.by_line(network, after))
    totals = features.station_totals(network, comparison.boardings)
    return WebMap("The change on each link", f"Made {wording.day(date.today())}").add(
        layers.link_layer(network, measures, blank="No clear change"),
        layers.station_layer(totals, "boardings_after", facts),
    )
