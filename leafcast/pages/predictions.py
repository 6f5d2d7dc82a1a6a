"""The page of `predict`: roads or places, coloured by their prediction."""

import numpy as np
import pandas as pd
import shapely

from coordinator.errors import InputError
from coordinator.mapping.counted import COUNTED
from coordinator.model.model import Model
from coordinator.model.summary import one_line
from coordinator.tables.queries import Queries
from leafcast.pages.drawing import Canvas, colours, legend
from leafcast.pages.maps import Map, scale_of, sites_of
from leafcast.pages.page import Page

MOST_DRAWN = 60_000
_PALETTE = "turbo"


def predictions_page(model: Model, queries: Queries, answers: pd.DataFrame, at: str | None) -> Page:
    shapes = queries.geometry()
    answered = answers["mean"].notna()
    if not answered.any():
        raise InputError(
            "no row lies in the model's area, so there is no map to draw; check the positions"
        )
    # The busiest are drawn last, so they lie on top; past the limit the quietest are left out.
    order = (
        answers["mean"][~shapely.is_missing(shapes)]
        .sort_values(na_position="first", kind="stable")
        .index
    )
    order = order[-MOST_DRAWN:]
    shown = answers.loc[order]
    scale, canvas = scale_of(shown["mean"]), Canvas(shapes[answered.to_numpy()])
    labels = queries.labels()
    for coding in model.codings:
        if not coding.is_optional:
            labels = labels + " (" + queries.table[coding.name].astype("str").fillna("") + ")"
    told = labels + (", " + answers["source"].fillna("") + ":" if queries.network else "")
    digits = 0 if shown["mean"].std() > 20 else 2
    tips = [
        f"{label.strip()} {mean:,.{digits}f}, 90% from {lower:,.{digits}f} to {upper:,.{digits}f}"
        if mean == mean
        else f"{label.strip()} outside the model's area"
        for label, mean, lower, upper in zip(
            told[order], shown["mean"], shown["lower"], shown["upper"], strict=True
        )
    ]
    is_point = shapely.get_dimensions(shapes[order]) == 0
    widths = (
        1
        + 2.5 * np.nan_to_num(np.clip(np.ma.filled(scale(shown["mean"].to_numpy()), 0), 0, 1))
        + 4 * is_point
    ).round(1)
    where = (
        queries.table["lat"].round(4).astype("str")
        + " "
        + queries.table["lon"].round(4).astype("str")
    )
    listed = pd.DataFrame({"place": labels.where(queries.labels() != "", where + labels)}).join(
        answers.filter(["mean", "lower", "upper", "source"])
    )
    width = answers["upper"] - answers["lower"]
    return Page.render(
        "predictions",
        model=one_line(model),
        at=at,
        answered=int(answered.sum()),
        rows=len(answers),
        counted_roads=int((answers["source"] == COUNTED).sum()) if queries.network else 0,
        drawn=len(order),
        view_box=canvas.view_box,
        lines=zip(
            canvas.paths(shapes[order]),
            colours(shown["mean"], scale, _PALETTE),
            widths,
            tips,
            strict=True,
        ),
        counted=canvas.paths(
            shapely.points(sites_of(model)[["lon", "lat"]][:MOST_DRAWN].to_numpy())
        ),
        legend=legend(scale, _PALETTE),
        doubt=Map(queries.table[answered])
        .values(queries.table, width, "Width of the 90% interval")
        .dots(sites_of(model), "black", 2)
        .figure,
        busiest=listed.sort_values("mean", ascending=False).drop_duplicates("place").head(15),
    )
