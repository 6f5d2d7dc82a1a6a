"""Cities whose counts come with their roads' attributes and names."""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.measuring import counts, show
from coordinator.evaluation.levels import Levels
from coordinator.evaluation.methods import random_forest
from coordinator.evaluation.metrics import smse
from coordinator.evaluation.splits import splits
from coordinator.mapping.counted import ESTIMATED
from coordinator.mapping.totals import Totals
from coordinator.model.training import train
from coordinator.progress import quietly
from coordinator.tables.roads.attributes import DETAILS, ROAD_CLASS
from leafcast.terminal import print_table

CITIES = ("brno", "london", "lyon", "toulouse")
ATTRIBUTES = [ROAD_CLASS, *DETAILS]
FOLDS, DISTRICTS = 4, 24


def city(name: str) -> pd.DataFrame:
    return counts(f"{name}_aadt").fillna({ROAD_CLASS: ""})


def streets() -> None:
    rows = []
    for name in CITIES:
        table, parts = city(name), []
        for _, known, asked in list(splits(table, FOLDS))[:FOLDS]:
            known, asked = table[known], table[asked]
            answers = train(known, covariates=ATTRIBUTES).predict(asked)
            parts.append(answers.assign(forest=random_forest(known, asked, ATTRIBUTES).mean))
        found, value = pd.concat(parts).loc[table.index], table["value"]
        row = {"city": name, "coverage": value.between(found["lower"], found["upper"]).mean()}
        for method in ("mean", "forest"):
            row[method] = smse(found[method], value)
            row[f"log_{method}"] = smse(np.log(found[method]), np.log(value))
        rows.append(row)
    print_table(pd.DataFrame(rows))


def districts() -> None:
    """All the counts of a district are held out, and each stands for a kilometre of road."""
    held = []
    for name in CITIES:
        table = city(name)
        clusters = KMeans(DISTRICTS, n_init=1, random_state=0)
        district = clusters.fit_predict(Levels(table).metres(table))
        for fold in range(FOLDS):
            is_asked = district % FOLDS == fold
            model, asked = train(table[~is_asked], covariates=ATTRIBUTES), table[is_asked]
            answers = model.predict(asked).assign(source=ESTIMATED)
            summing = Totals(model, asked, answers)
            for each in np.unique(district[is_asked]):
                rows = np.flatnonzero((district[is_asked] == each) & answers["mean"].notna())
                found = summing.over(rows, np.ones(len(rows)))
                held.append(found["lower"] <= asked["value"].iloc[rows].sum() <= found["upper"])
    show("Totals that their interval holds", float(np.mean(held)), detail=f"of {len(held)}")


if __name__ == "__main__":
    with quietly():
        {"streets": streets, "districts": districts}[sys.argv[1]]()
