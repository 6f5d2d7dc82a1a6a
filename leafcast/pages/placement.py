"""The page of `place`."""

from dataclasses import replace

import pandas as pd

from coordinator.mapping.counted import answer_roads
from coordinator.model.model import Model
from coordinator.progress import quietly
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries
from leafcast.pages import wording
from leafcast.pages.charts import ACCENT, new_figure
from leafcast.pages.page import Page
from leafcast.pages.prediction_map import PredictionMap
from leafcast.pages.webmap.points import BLUE, Category, Point, Points

_LISTED = 200
_CHOSEN = Category("chosen", "New sensors, best first", BLUE, "circle")


def benefit(model: Model, chosen: pd.DataFrame) -> str:
    before = chosen["error"].iloc[0] / max(1 - chosen["gain"].iloc[0], 1e-9) ** 0.5
    form = "{:.1%}" if model.quantity.is_count else "{:.3g}"
    return (
        f"{wording.counted(len(chosen), 'new sensor')} should cut the usual miss where nothing is "
        f"counted from {form.format(before)} to {form.format(chosen['error'].iloc[-1])}."
    )


def gains(chosen: pd.DataFrame) -> str:
    return (
        f"That is {chosen['total_gain'].iloc[-1]:.1%} of the squared error. The first buys "
        f"{chosen['gain'].iloc[0]:.2%}, and the last {chosen['gain'].iloc[-1]:.2%}."
    )


def placement_page(
    model: Model, candidates: Queries, chosen: pd.DataFrame, layout: Layout, unit: str | None = None
) -> Page:
    shown = _estimates(model, candidates, layout, unit)
    shown.drawn.title = f"Where to put {wording.counted(len(chosen), 'new sensor')}"
    points = [
        Point(
            f"New sensor {row.rank}{f': {row.place}' * bool(row.place)}",
            row.lat,
            row.lon,
            _CHOSEN.key,
            f"Cuts the squared error by {row.gain:.2%}",
            row.rank,
        )
        for row in chosen.join(shown.places[["place", "lat", "lon"]]).itertuples()
    ]
    shown.drawn.add(Points("chosen", [_CHOSEN], points))
    curve, axes = new_figure()
    axes.plot([0, *chosen["rank"]], [0, *100 * chosen["total_gain"]], color=ACCENT)
    axes.set(xlabel="Sensors added", ylabel="Expected cut in squared error, %")
    axes.locator_params("x", integer=True)
    listed = candidates.with_answers(chosen).head(_LISTED)
    return Page.render(
        "placement",
        benefit=benefit(model, chosen),
        gains=gains(chosen),
        candidates=len(candidates.table),
        shown=shown,
        curve=curve,
        listed=listed[[*chosen.columns, *listed.columns[: -len(chosen.columns)][:8]]],
    )


def _estimates(
    model: Model, candidates: Queries, layout: Layout, unit: str | None
) -> PredictionMap:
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
    return PredictionMap.of(model, candidates, answers, layout, unit)
