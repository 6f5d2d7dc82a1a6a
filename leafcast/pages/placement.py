"""The page of `place`."""

import pandas as pd

from coordinator.model.model import Model
from coordinator.tables.queries import Queries
from leafcast.pages.maps import ACCENT, FAINT, INK, Map, new_figure, sites_of
from leafcast.pages.page import Page

_NUMBERED, _LISTED = 10, 200


def benefit(model: Model, chosen: pd.DataFrame) -> str:
    gain, error = chosen[["total_gain", "error"]].iloc[-1]
    before = chosen["error"].iloc[0] / max(1 - chosen["gain"].iloc[0], 1e-9) ** 0.5
    form = "{:.1%}" if model.quantity.is_count else "{:.3g}"
    return (
        f"{len(chosen):,} sensors are expected to cut the squared error by {gain:.1%}, and the "
        f"usual miss where nothing is counted from {form.format(before)} to {form.format(error)}. "
        f"The first buys {chosen['gain'].iloc[0]:.2%}, and the last {chosen['gain'].iloc[-1]:.2%}."
    )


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
        benefit=benefit(model, chosen),
        candidates=len(table),
        where=where.figure,
        gains=gains,
        listed=listed[[*chosen.columns, *listed.columns[: -len(chosen.columns)][:8]]],
    )
