"""The files of `evaluate`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from coordinator.evaluation.cross_validation import Evaluation
from coordinator.evaluation.methods import LEAFCAST
from coordinator.model.summary import one_line
from coordinator.tables.outputs.atomic import filling
from coordinator.tables.outputs.inputs import reserve
from coordinator.tables.outputs.writing import write_table
from leafcast.pages.maps import ACCENT, INK, Map, new_figure, sites_of
from leafcast.pages.page import Page

_WORST = 10
_WIDE = 30  # counts that differ by more than this factor get logarithmic axes


def check_target(folder: Path) -> None:
    names = ("report.html", "scores.csv", "sites.csv", "bands.csv", "cells.geojson")
    reserve(folder / name for name in names)


def write_evaluation(result: Evaluation, folder: Path) -> None:
    model, scores = result.model, result.scores
    first = scores[scores["case"] == scores["case"].iloc[0]].set_index("method")
    rivals = first[~first.index.str.startswith(LEAFCAST)]
    sites = sites_of(model)
    page = Page.render(
        "evaluation",
        model=one_line(model),
        ours=first.loc[LEAFCAST],
        rival=rivals.sort_values("smse").iloc[0] if "smse" in first else None,
        scores=scores,
        classes=result.classes,
        errors=Map(sites)
        .cells(model, result.cells["mae"], "Mean absolute error")
        .dots(sites, INK)
        .figure,
        bands=result.bands,
        against=_observed_against_predicted(result.sites, model.quantity.is_count),
        misses=_misses(result.sites, model.quantity.is_count),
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


def _misses(sites: pd.DataFrame, is_count: bool) -> Figure:
    """The largest are drawn last."""
    miss, label = sites["miss"], "Predicted less observed"
    if is_count:  # a share of their mean has no outliers, where one of a tiny count would
        miss = 200 * miss / (sites["predicted"] + sites["observed"]).clip(lower=1e-9)
        label += ", % of their mean"
    order = miss.abs().sort_values().index
    return Map(sites).values(sites.loc[order], miss[order], label, signed=True).figure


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
