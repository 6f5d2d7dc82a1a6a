"""The generated metro with one coloured line and a walk, fitted."""

import pandas as pd

from sim import metro

LOADS = "transit loads model journeys.csv -o out"
COMPARE = "transit compare model journeys.csv --before Mon,Tue --after Wed,Thu -o out"
RED = "#e32017"


def fit(leafcast, count=1500, renamed=None, links=None):
    if links is None:
        walk = pd.DataFrame([("walk", "Hills", "University", 9)], columns=metro.links().columns)
        links = pd.concat([metro.links(), walk])
    tables = {
        "journeys": metro.journeys(count)[0],
        "links": links.assign(colour=links["line"].map({"Red": RED})),
        "stations": metro.stations(),
    }
    for name, table in tables.items():
        table.replace(renamed or {}).to_csv(f"{name}.csv", index=False)
    leafcast("transit fit journeys.csv --links links.csv --stations stations.csv -o model")
