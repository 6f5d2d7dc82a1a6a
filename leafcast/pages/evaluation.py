"""The files of `evaluate`."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from coordinator.evaluation.cross_validation import Evaluation
from coordinator.evaluation.methods import LEAFCAST
from coordinator.model.summary import one_line
from coordinator.tables.atomic import filling
from coordinator.tables.writing import write_table
from leafcast.pages.maps import ACCENT, INK, Map, new_figure, sites_of
from leafcast.pages.page import Page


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
        sizes=_accuracy_by_bytes(result.sizes),
    )
    with filling(folder) as staged:
        page.write(staged / "report.html")
        write_table(scores, staged / "scores.csv")
        write_table(result.cells, staged / "cells.geojson", model.cells)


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
