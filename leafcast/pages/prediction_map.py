"""The map of a model's answers, which `predict` shows and `place` draws its choice on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator.mapping.counted import COUNTED, FIGURES
from coordinator.model.model import Model
from coordinator.plurals import number_of
from coordinator.tables.queries import Queries
from coordinator.tables.roads.attributes import ROAD_CLASS
from leafcast.pages import wording
from leafcast.pages.context import Streets, counted_sites, decimals_of
from leafcast.pages.estimates import Estimates
from leafcast.pages.webmap import WebMap
from leafcast.pages.webmap.measures import Doubt, Measure
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes, StreetNames
from leafcast.pages.week import moment_text, timeline_of

_PLACES_FOR_A_SCALE = 5000


@dataclass(frozen=True)
class PredictionMap:
    """A map of predictions, with the figures and words that a page's text needs of it."""

    drawn: WebMap
    places: pd.DataFrame  # by the queries' rows: their words, and their figures at `when`
    estimate: Measure
    noun: str
    when: str  # the slider's start; empty without one
    remark: str

    @classmethod
    def of(
        cls, model: Model, queries: Queries, answers: pd.DataFrame, unit: str | None
    ) -> "PredictionMap":
        """Draws the answers to the queries, with their streets and the counted sites."""
        found, streets = Estimates.of(model, queries, answers), Streets.around(queries)
        places = _places(model, queries, answers, found, streets)
        is_count, unit = model.quantity.is_count, wording.unit_of(model, unit)
        decimals = decimals_of(model)
        shown = found.figures[:, :1]
        if found.in_time is not None:  # the first view weighs as much as all other times together
            some = slice(None, None, len(shown) // _PLACES_FOR_A_SCALE + 1)
            shown = np.hstack(
                [shown[some].repeat(found.in_time.shape[2], 1), found.in_time[some, 0]]
            )
        scale = Scale.of(shown, decimals=decimals)
        estimate = Measure("Estimate", unit, found.figures, scale, decimals, found.in_time)
        noun, where = ("road", "on") if queries.network else ("place", "at")
        subject = "Traffic" if is_count else "Estimates"
        drawn = WebMap(
            f"{subject} {where} {number_of(len(places), noun)}",
            wording.dated(model),
            has_osm_roads=bool(streets and streets.is_osm),
        )
        when, remark = "", found.remark
        if model.timing and found.times is not None:
            when = moment_text(found.times[found.start], model.timing)
            drawn.timeline = timeline_of(found.times, found.start, model.timing)
            drawn.title += f", {when}" * (found.in_time is None)
        shapes, labels = queries.geometry()[found.rows], places["place"].tolist()
        if (
            streets
            and queries.roads
            and not (queries.network and len(shapes) == len(streets.lines))
        ):
            drawn.add(*streets.backdrop())
        else:
            drawn.add(StreetNames(shapes, labels, places["mean"].to_numpy()))
        has_strays = answers["mean"].iloc[found.rows].isna().any() and not (
            model.timing and queries.table["time"].isna().any()
        )
        estimates = Shapes(
            "estimates",
            shapes,
            labels,
            places["note"].tolist(),
            [estimate, Doubt(estimate, is_count)],
            noun=f"Unnamed {noun}",
            blank="Outside the model's area" if has_strays else "No figure at this time",
        )
        drawn.add(estimates, counted_sites(model, unit, found.times, found.start))
        if estimate.series and (tolerance := estimate.series.tolerance):
            remark += (
                f" To keep this file small, figures for other times than {when} are rounded by up "
                f"to {tolerance:.0%}."
            )
        return cls(drawn, places, estimate, noun, when, remark.strip())


def _places(
    model: Model, queries: Queries, answers: pd.DataFrame, found: Estimates, streets: Streets | None
) -> pd.DataFrame:
    table, answers = queries.table.iloc[found.rows], answers.iloc[found.rows]
    labels = wording.place_names(queries.original.iloc[found.rows])
    kinds = dict.fromkeys([ROAD_CLASS, *(each.name for each in model.codings if each.classes)])
    optional = {each.name for each in model.codings if each.is_optional} - {ROAD_CLASS}
    kind = wording.joined(
        table.index, *(table[name] for name in kinds if name in table and name not in optional)
    )
    source = pd.Series("", table.index)
    if queries.network and streets:
        own = pd.Series(streets.names).iloc[queries.network.asked[found.rows]].set_axis(table.index)
        labels, source = own.where(own != "", labels), answers["source"]
    elif model.timing:
        source = source.mask(model.knows_sites(table), COUNTED)
    year = wording.text(answers.get("count_year", pd.Series("", table.index)))
    told = wording.joined(table.index, source, year, between=" in ")
    when = pd.Series("", table.index)
    if model.timing and found.times is None:
        when = table["time"].dt.strftime("%a %d %b %Y, %H:%M")
    places = table[["lat", "lon"]].assign(
        place=labels,
        kind=kind,
        note=wording.joined(table.index, kind, told, when),
        is_counted=source == COUNTED,
        source=told,
        time=when,
    )
    places[FIGURES] = found.figures
    return places
