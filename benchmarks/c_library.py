"""The C library on an emulated Cortex-M0+: flash, stack and instructions, with real experts."""

import numpy as np
import pandas as pd

from benchmarks.measuring import counts, show
from coordinator.model.paper import train_paper
from coordinator.model.training import train
from coordinator.progress import quietly
from coordinator.tables.roads.attributes import DETAILS, ROAD_CLASS
from tests import cortex

QUERIES = 500
CASES = (
    ("madrid_aadt_2024", []),
    ("madrid_aadt_2024", [ROAD_CLASS]),
    ("london_aadt", [ROAD_CLASS, *DETAILS]),
    ("berlin_hourly_two_years", []),
    ("edinburgh_bikes_hourly", []),
    ("melbourne_pedestrians_2026", []),
)


def beside_sites(table: pd.DataFrame) -> pd.DataFrame:
    """Places with no count, which cost the most; with time, in the year after the counts."""
    rng = np.random.default_rng(0)
    asked = table.sample(QUERIES, random_state=0).drop(columns="sensor_id", errors="ignore")
    asked[["lat", "lon"]] += rng.normal(0, 0.001, (QUERIES, 2))
    if "time" in asked:
        asked["time"] = table["time"].max() + pd.to_timedelta(rng.integers(0, 8760, QUERIES), "h")
    return asked


if __name__ == "__main__":
    for exact in (False, True):
        library = cortex.library(exact)
        show(
            f"Bytes of flash, linked, with LEAFCAST_EXACT {exact:d}",
            library.flash_bytes,
            "" if exact else "<= 8192",
            f"{library.own_bytes} are its own",
        )
    with quietly():
        for name, covariates in CASES:
            model = train(table := counts(name), covariates=covariates)
            instructions, stack_bytes = cortex.costs(model, beside_sites(table))
            largest = cortex.EmulatedExpert(blob := max(model.experts, key=len))
            show(
                f"{name}, {len(covariates)} covariates: most instructions",
                max(instructions),
                "<= 40000" if model.timing else "<= 20000",
                f"median {np.median(instructions):.0f}; stack {stack_bytes} B; "
                f"{largest.instructions} to open {len(blob)} B",
            )
        table = counts("brno_aadt")
        instructions, _ = cortex.costs(train_paper(table), beside_sites(table)[:20])
        show("brno_aadt, --paper: median instructions", float(np.median(instructions)))
