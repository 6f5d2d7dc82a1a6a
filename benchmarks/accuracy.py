"""Cross-validation on open data, the published tree beside the slides, and placement by replay."""

import sys

import numpy as np
import pandas as pd

from benchmarks.measuring import DATA, counts, show
from coordinator.evaluation.cross_validation import evaluate
from coordinator.evaluation.metrics import smse
from coordinator.evaluation.splits import splits
from coordinator.model.covariates.codings import with_road_attributes
from coordinator.model.paper import train_paper
from coordinator.model.training import train
from coordinator.placement.ranking import place
from coordinator.progress import quietly
from coordinator.tables.counts.reading import read_counts
from coordinator.tables.layout import Layout
from leafcast.terminal import print_table

WITH_CLASS = ("uk_dft_aadf_2015_counted", "madrid_aadt_2024")
REPLAYS = range(1000, 1024)


def rivals() -> None:
    for name in WITH_CLASS:
        print(f"\n{name}")
        print_table(evaluate(counts(name), ["road_class"]).scores)


def roads() -> None:
    layout = Layout(roads=DATA / "roads" / "toronto_downtown.geojson", on_roads=True)
    table = read_counts([DATA / "counts" / "toronto_midblock_volume.csv.gz"], layout)
    print(f"{len(table):,} counts on roads")
    print_table(evaluate(table, with_road_attributes([], table, None)).scores)


def paper() -> None:
    """With the slides' c and tau; the length scale is fitted on each fold's training rows."""
    for name, children, theirs in (
        ("uk_flats_log_price", 100, 0.553),
        ("uk_dft_aadf_2015", 300, 0.865),
    ):
        table, scores = counts(name), []
        for _, known, asked in list(splits(table, 5))[:5]:
            predicted = train_paper(table[known], children, 500).predict(table[asked])["mean"]
            scores.append(
                smse(predicted.fillna(table["value"][known].mean()), table["value"][asked])
            )
        show(
            f"SMSE of --paper on {name}", float(np.mean(scores)), detail=f"the slides have {theirs}"
        )


def placement() -> None:
    """A fifth of the sites is scored on; the others are candidates, their values hidden."""
    for name in WITH_CLASS:
        table, scores = counts(name), []
        for seed in REPLAYS:
            order = table.sample(frac=1, random_state=seed)
            asked, first, pool = np.split(
                np.arange(len(order)), [len(order) // 5, len(order) // 5 + 50]
            )
            asked, first, pool = (order.iloc[each] for each in (asked, first, pool))
            chosen = place(train(first, covariates=["road_class"]), pool.drop(columns="value"), 150)
            row = []
            for added in (pool.loc[chosen.index], pool[:150], pool[:300]):
                known = pd.concat([first, added])
                predicted = train(known, covariates=["road_class"]).predict(asked)["mean"]
                row.append(smse(predicted.fillna(known["value"].mean()), asked["value"]))
            scores.append(row)
        placed, few, many = np.mean(scores, axis=0)
        show(
            f"{name}: SMSE with 150 placed",
            placed,
            f"<= {many:.3f}",
            f"(300 random); 150 random have {few:.3f}",
        )


if __name__ == "__main__":
    with quietly():
        {"rivals": rivals, "roads": roads, "paper": paper, "placement": placement}[sys.argv[1]]()
