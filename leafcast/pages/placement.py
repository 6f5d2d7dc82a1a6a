"""The page of `place`."""

import pandas as pd

from coordinator.model.model import Model
from coordinator.tables.queries import Queries
from leafcast.pages.maps import ACCENT, FAINT, INK, Map, new_figure, sites_of
from leafcast.pages.page import Page

_NUMBERED, _LISTED = 10, 200


def placement_page(model: Model, candidates: Queries, chosen: pd.DataFrame) -> Page:
    table = candidates.table
    picked = table.loc[chosen.index]
    where = Map(table[model.tree.area.holds(model.positions(table))])
    if candidates.shapes is not None:
        where.lines(candidates.shapes)
    where.dots(table, FAINT, label="candidates").dots(sites_of(model), INK, 5, "counted")
    where.dots(picked, ACCENT, 36, "chosen")
    for rank, (lat, lon) in enumerate(picked[["lat", "lon"]].head(_NUMBERED).to_numpy(), 1):
        where.axes.annotate(
            str(rank), (lon, lat), (3, 3), textcoords="offset points", weight="bold"
        )
    where.figure.legend(loc="outside upper center", ncols=3, frameon=False)
    gains, axes = new_figure()
    axes.plot([0, *chosen["rank"]], [0, *100 * chosen["total_gain"]], color=ACCENT)
    axes.set(xlabel="Sensors added", ylabel="Expected cut in squared error, %")
    listed = candidates.with_answers(chosen).head(_LISTED)
    return Page.render(
        "placement",
        count=len(chosen),
        gain=chosen["total_gain"].iloc[-1],
        candidates=len(table),
        where=where.figure,
        gains=gains,
        listed=listed[[*chosen.columns, *listed.columns[: -len(chosen.columns)][:8]]],
    )
