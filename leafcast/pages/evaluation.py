"""The files of `evaluate`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coordinator.evaluation.cross_validation import Evaluation
from coordinator.evaluation.methods import LEAFCAST
from coordinator.evaluation.metrics import within
from coordinator.model.summary import one_line
from coordinator.plurals import number_of
from coordinator.tables.layout import Layout
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from leafcast.pages import wording
from leafcast.pages.charts import ACCENT, INK, new_figure
from leafcast.pages.context import Streets
from leafcast.pages.misses import held_out_sites
from leafcast.pages.page import Page
from leafcast.pages.webmap import WebMap
from leafcast.pages.webmap.measures import Measure, decimals_for
from leafcast.pages.webmap.scales import Scale
from leafcast.pages.webmap.shapes import Shapes
from leafcast.pages.week import mean_week

_WORST = 10
_WIDE = 30  # counts that differ by more than this factor get logarithmic axes


def check_target(folder: Path) -> None:
    """Reserves the files of `evaluate`, or raises InputError if one would replace an input."""
    names = ("report.html", "scores.csv", "sites.csv", "bands.csv", "cells.geojson")
    reserve(folder / name for name in names)


def answer(result: Evaluation, unit: str | None = None) -> str:
    """Returns a sentence with the typical miss at new sites, and on later days if tested."""
    is_count, scores = result.model.quantity.is_count, result.scores
    misses = scores["typical_percent" if is_count else "typical_miss"][scores["method"] == LEAFCAST]
    new, *later = (within(each, is_count, unit) for each in misses)
    truth = "count" if is_count else "true value"
    sentence = f"At sites that it has not seen, Leafcast is typically {new} of the {truth}"
    return f"{sentence}{f'; at counted sites on later days, {later[0]}' if later else ''}."


def write_evaluation(
    result: Evaluation, folder: Path, layout: Layout, unit: str | None = None
) -> None:
    """Writes report.html, its tables and cells.geojson into a folder."""
    model, scores = result.model, result.scores
    first = scores[scores["case"] == scores["case"].iloc[0]].set_index("method")
    rivals = first[~first.index.str.startswith(LEAFCAST)]
    typical = rivals["typical_percent" if model.quantity.is_count else "typical_miss"]
    page = Page.render(
        "evaluation",
        answer=answer(result, unit),
        model=one_line(model),
        is_count=model.quantity.is_count,
        ours=first.loc[LEAFCAST],
        rival=typical.idxmin(),
        rival_within=within(typical.min(), model.quantity.is_count, unit),
        scores=scores,
        classes=result.classes,
        map=_map(result, Streets.read(layout), wording.unit_of(model, unit)),
        bands=result.bands,
        against=_observed_against_predicted(result.sites, model.quantity.is_count),
        worst=result.sites.head(_WORST),
        sizes=_accuracy_by_bytes(result.sizes),
    )
    with filling(folder, stale=["bands.csv"]) as staged:
        page.write(staged / "report.html")
        write_table(scores, staged / "scores.csv")
        write_table(result.sites, staged / "sites.csv")
        if len(result.bands):
            write_table(result.bands, staged / "bands.csv")
        write_table(result.cells, staged / "cells.geojson", model.cells)


def _observed_against_predicted(sites: pd.DataFrame, is_count: bool) -> Figure:
    figure, axes = new_figure(4.8)
    observed, predicted = sites["observed"], sites["predicted"]
    size = float(np.clip(8000 / len(sites), 2, 20))
    axes.scatter(observed, predicted, size, INK, alpha=0.5, linewidths=0)
    ends = np.array([min(observed.min(), predicted.min()), max(observed.max(), predicted.max())])
    axes.plot(ends, ends, color=ACCENT)
    if is_count and ends[1] > _WIDE * (low := max(observed.quantile(0.01), 1)):
        axes.set(xscale="log", yscale="log", xlim=(low / 2, None), ylim=(low / 2, None))
    axes.set(xlabel="Observed", ylabel="Predicted")
    return figure


def _map(result: Evaluation, streets: Streets | None, unit: str) -> WebMap:
    model, errors = result.model, result.cells["mae"].to_numpy(float)
    decimals = decimals_for(errors, is_count=True)
    by_cell = Measure("Miss by cell", unit, errors, Scale.of(errors, "doubt", decimals), decimals)
    cells = Shapes(
        "cells",
        model.cells(),
        [f"Cell {leaf}" for leaf in result.cells["leaf"]],
        [number_of(int(rows), "held-out value") for rows in result.cells["rows"].fillna(0)],
        [by_cell],
        is_framed=False,
        blank="No held-out site",
    )
    title = f"The miss at each of {len(result.sites):,} counted sites, while it was held out"
    drawn = WebMap(title, wording.dated(model), has_osm_roads=bool(streets and streets.is_osm))
    by_minute = result.spans.groupby("minute")["observed"].sum()
    start = int(by_minute.argmax())
    if model.timing:
        drawn.timeline = mean_week(by_minute.index, start, model.timing)
    is_count = model.quantity.is_count
    sites = held_out_sites(result.sites, is_count, unit, model.covariates, result.spans, start)
    return drawn.add(cells, *(streets.backdrop() if streets else []), sites)


def _accuracy_by_bytes(sizes: pd.DataFrame) -> Figure:
    figure, axes = new_figure(4.8)
    for (method, rows), marker in zip(
        sizes.groupby("method", sort=False), "osD^v<>P", strict=False
    ):
        rows = rows.sort_values("bytes_per_node")
        colour = ACCENT if str(method).startswith(LEAFCAST) else INK
        axes.plot(
            rows["bytes_per_node"],
            rows["smse"],
            marker=marker,
            label=method,
            color=colour,
            ls="-" * (len(rows) > 1),
        )
    axes.set(xscale="log", xlabel="Bytes on each node", ylabel="SMSE (lower is better)")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure
