"""The page of `place`."""

from dataclasses import replace

import pandas as pd

from coordinator.mapping.counted import FIGURES, answer_roads
from coordinator.model.model import Model
from coordinator.plurals import number_of
from coordinator.progress import quietly
from coordinator.tables.queries import Queries
from leafcast.pages import wording
from leafcast.pages.charts import ACCENT, new_figure
from leafcast.pages.page import Page
from leafcast.pages.prediction_map import PredictionMap
from leafcast.pages.webmap.points import BLUE, Category, Point, Points

_LISTED = 200
_CHOSEN = Category("chosen", "New sensors, best first", BLUE, "circle")


def benefit(model: Model, candidates: Queries, chosen: pd.DataFrame) -> str:
    """Returns two sentences: the best place, and how far the chosen sensors cut the error."""
    best = chosen.index[:1]
    where = "at {:.4f}, {:.4f}".format(*candidates.table.loc[best[0], ["lat", "lon"]])
    name = wording.place_names(candidates.original.loc[best]).iloc[0]
    before = chosen["error"].iloc[0] / max(1 - chosen["gain"].iloc[0], 1e-9) ** 0.5
    form = "{:.1%}" if model.quantity.is_count else "{:.3g}"
    return (
        f"The best place for a sensor is {name or where}. With {len(chosen):,} more, the error "
        f"where nothing is counted should fall from {form.format(before)} to "
        f"{form.format(chosen['error'].iloc[-1])}{' of the count' * model.quantity.is_count}."
    )


def gains(chosen: pd.DataFrame) -> str:
    """Returns a sentence on what the first and the last sensor bring, or "" for only one."""
    shares = chosen["gain"] / (chosen["total_gain"].iloc[-1] or 1)
    if len(chosen) == 1:
        return ""
    return (
        f"The first brings {shares.iloc[0]:.0%} of that gain, and the last {shares.iloc[-1]:.0%}."
    )


def placement_page(
    model: Model, candidates: Queries, chosen: pd.DataFrame, unit: str | None = None
) -> Page:
    """Returns the page with the chosen sites on a map, their gains as a curve, and a list."""
    shown = _estimates(model, candidates, unit)
    shown.drawn.title = f"Where to put {number_of(len(chosen), 'new sensor')}"
    figure = f"{{:,.{shown.estimate.decimals}f}}".format
    points = [
        Point(
            f"New sensor {row.rank}{f': {row.place}' * bool(row.place)}",
            row.lat,
            row.lon,
            _CHOSEN.key,
            f"Expected: {figure(row.mean)} {shown.estimate.unit} (90% interval: "
            f"{figure(row.lower)} to {figure(row.upper)}). "
            f"Cuts the squared error by {row.gain:.2%}",
            row.rank,
        )
        for row in chosen.join(shown.places[["place", "lat", "lon", *FIGURES]]).itertuples()
    ]
    shown.drawn.add(Points("chosen", [_CHOSEN], points))
    curve, axes = new_figure()
    axes.plot([0, *chosen["rank"]], [0, *100 * chosen["total_gain"]], color=ACCENT)
    axes.set(xlabel="Sensors added", ylabel="Expected cut in squared error, %")
    axes.locator_params("x", integer=True)
    listed = candidates.with_answers(chosen).head(_LISTED)
    return Page.render(
        "placement",
        benefit=benefit(model, candidates, chosen),
        gains=gains(chosen),
        candidates=len(candidates.table),
        shown=shown,
        curve=curve,
        listed=listed[[*chosen.columns, *listed.columns[: -len(chosen.columns)][:8]]],
    )


def _estimates(model: Model, candidates: Queries, unit: str | None) -> PredictionMap:
    """What the model says of the candidates today, which explains the choice."""
    if model.timing:
        moment, roads = pd.Timestamp(model.timing.usual_moment), candidates.network
        candidates = replace(
            candidates,
            table=candidates.table.assign(time=moment),
            network=roads and replace(roads, table=roads.table.assign(time=moment)),
        )
    with quietly():
        roads = candidates.network
        answers = answer_roads(model, roads) if roads else model.predict(candidates.table)
    return PredictionMap.of(model, candidates, answers, unit)
