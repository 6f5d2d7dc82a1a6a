"""The page of `predict`: roads or places, coloured by their prediction."""

import numpy as np
import pandas as pd

from coordinator.errors import InputError
from coordinator.mapping.counted import FIGURES
from coordinator.model.model import Model
from coordinator.model.summary import one_line
from coordinator.tables.queries import Queries
from leafcast.pages import wording
from leafcast.pages.page import Page
from leafcast.pages.prediction_map import PredictionMap
from leafcast.pages.webmap.measures import Measure

_LISTED = 15
_A_SEASON = pd.Timedelta(days=45)


def predictions_page(
    model: Model, queries: Queries, answers: pd.DataFrame, unit: str | None = None
) -> Page:
    """Returns the page with the map, how far to trust it, and the busiest places.

    Raises InputError if no row has an answer.
    """
    if answers["mean"].isna().all():
        raise InputError(
            "no row lies in the model's area, so there is no map to draw; check the positions"
        )
    shown = PredictionMap.of(model, queries, answers, unit)
    places, is_count = shown.places, model.quantity.is_count
    return Page.render(
        "predictions",
        answer=_answer(shown, is_count),
        trust=_trust(places, shown.estimate, is_count),
        season=_season(model, queries),
        shown=shown,
        model=one_line(model),
        is_paper=model.is_paper,
        is_unit_named=bool(unit),
        outside=int(places["mean"].isna().sum()),
        unplaced=int(queries.table["lat"].isna().sum()),
        counted=int(places["is_counted"].sum()),
        has_time=bool(model.timing),
        busiest=_busiest(places),
    )


def _answer(shown: PredictionMap, is_count: bool) -> str:
    known, estimate, when = shown.places.dropna(subset="mean"), shown.estimate, shown.when
    top, digits = known.loc[known["mean"].idxmax()], estimate.decimals
    figure = f"{top['mean']:,.{digits}f} {estimate.unit}"
    where = f"{top['lat']:.4f}, {top['lon']:.4f}"
    name, sentence = top["place"] or f"at {where}", f"expect {figure} at {top['place'] or where}"
    if len(known) > 1 and known["mean"].round(digits).nunique() == 1:
        sentence = f"expect {figure} at all {len(known):,} {shown.noun}s"
    elif len(known) > 1:
        most = "busiest" if is_count else "highest"
        sentence = (
            f"the {most} of {len(known):,} {shown.noun}s is {name}, "
            f"with {figure}; half have no more than {known['mean'].median():,.{digits}f}"
        )
    return f"On {when}, {sentence}." if when else f"{sentence[0].upper()}{sentence[1:]}."


def _trust(places: pd.DataFrame, estimate: Measure, is_count: bool) -> str:
    """The median interval, as a model keeps no score. Counted places would flatter it."""
    known = places.dropna(subset="mean")
    known = known[known["mean"] > 0] if is_count else known
    if known.empty:
        return ""
    are_counted = known["is_counted"].all()
    mean, lower, upper = known[known["is_counted"] == are_counted][FIGURES].to_numpy().T
    if is_count:
        span = "between {:.0%} and {:.0%} of".format(*np.median([lower, upper] / mean, axis=1))
    else:
        below, above = np.median([mean - lower, upper - mean], axis=1)
        span = f"from {below:.{estimate.decimals}f} below to {above:.{estimate.decimals}f} above"
    where = "At a typical counted place" if are_counted else "At a typical place with no count"
    return (
        f"{where if len(mean) > 1 else 'There'}, the true figure lies {span} the estimate, "
        "nine times in ten."
    )


def _season(model: Model, queries: Queries) -> str:
    if not model.timing or model.timing.has_year:
        return ""
    last = pd.Timestamp(model.timing.last_time)
    if not (queries.table["time"] - last).max() > _A_SEASON:
        return ""
    return (
        f"The model knows no seasons, so traffic is taken to be as it was by {wording.day(last)}."
    )


def _busiest(places: pd.DataFrame) -> pd.DataFrame:
    """A street is listed once, by its busiest piece."""
    ranked = places.dropna(subset="mean").sort_values("mean", ascending=False, kind="stable")
    top = ranked[(ranked["place"] == "") | ~ranked["place"].duplicated()].head(_LISTED)
    where = [f"{lat:.4f}, {lon:.4f}" for lat, lon in top[["lat", "lon"]].to_numpy()]
    top = top.assign(place=top["place"].where(top["place"] != "", where))
    listed = top[["place", *FIGURES, "kind", "source", "time"]].rename(columns={"mean": "estimate"})
    return listed.loc[:, (listed != "").any()]
