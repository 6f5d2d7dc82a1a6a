"""The page of `predict`: roads or places, coloured by their prediction."""

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.mapping.counted import FIGURES
from coordinator.model.model import Model
from coordinator.model.summary import one_line
from coordinator.tables.layout import Layout
from coordinator.tables.queries import Queries
from leafcast.pages.page import Page
from leafcast.pages.prediction_map import PredictionMap
from leafcast.pages.webmap.measures import Measure

_LISTED = 15


def predictions_page(
    model: Model, queries: Queries, answers: pd.DataFrame, layout: Layout, unit: str | None = None
) -> Page:
    if answers["mean"].isna().all():
        raise InputError(
            "no row lies in the model's area, so there is no map to draw; check the positions"
        )
    shown = PredictionMap.of(model, queries, answers, layout, unit)
    places, is_count = shown.places, model.quantity.is_count
    return Page.render(
        "predictions",
        answer=_answer(shown, is_count),
        trust=_trust(places, shown.estimate, is_count),
        shown=shown,
        model=one_line(model),
        is_paper=model.is_paper,
        is_unit_named=bool(unit),
        outside=int(places["mean"].isna().sum()),
        unplaced=int(queries.table["lat"].isna().sum()),
        counted_roads=int(places["is_counted"].sum()),
        busiest=_busiest(places),
    )


def _answer(shown: PredictionMap, is_count: bool) -> str:
    known, estimate, when = shown.places.dropna(subset="mean"), shown.estimate, shown.when
    top, digits = known.loc[known["mean"].idxmax()], estimate.decimals
    figure = f"{top['mean']:,.{digits}f} {estimate.unit}"
    where = f"{top['lat']:.4f}, {top['lon']:.4f}"
    name, sentence = top["place"] or f"at {where}", f"expect {figure} at {top['place'] or where}"
    if len(known) > 1:
        most = "busiest" if is_count else "highest"
        sentence = (
            f"the {most} of {len(known):,} {shown.noun}s is {name}, "
            f"with {figure}; half have no more than {known['mean'].median():,.{digits}f}"
        )
    return f"On {when}, {sentence}." if when else f"{sentence[0].upper()}{sentence[1:]}."


def _trust(places: pd.DataFrame, estimate: Measure, is_count: bool) -> str:
    """The median interval, as a model keeps no score."""
    mean, lower, upper = places[~places["is_counted"]][FIGURES].dropna().to_numpy().T
    if is_count:
        mean, lower, upper = (each[mean > 0] for each in (mean, lower, upper))
    if not len(mean):
        return ""
    below, above = (
        f"{np.median(each / mean):.0%}" if is_count else f"{np.median(each):.{estimate.decimals}f}"
        for each in (mean - lower, upper - mean)
    )
    return (
        f"For a typical estimate, the true figure lies between {below} below it and {above} above, "
        "nine times in ten."
    )


def _busiest(places: pd.DataFrame) -> pd.DataFrame:
    """A street is listed once, by its busiest piece."""
    ranked = places.dropna(subset="mean").sort_values("mean", ascending=False, kind="stable")
    top = ranked[(ranked["place"] == "") | ~ranked["place"].duplicated()].head(_LISTED)
    where = [f"{lat:.4f}, {lon:.4f}" for lat, lon in top[["lat", "lon"]].to_numpy()]
    top = top.assign(place=top["place"].where(top["place"] != "", where))
    listed = top[["place", *FIGURES, "kind", "source"]].rename(columns={"mean": "estimate"})
    return listed.loc[:, (listed != "").any()]
