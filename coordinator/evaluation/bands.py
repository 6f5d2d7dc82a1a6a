"""Held-out errors by how busy a site is, as traffic engineers report them."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats
from coordinator.evaluation.metrics import geh, percent_rmse

_STEPS = np.outer(10.0 ** np.arange(16), [1, 2.5, 5]).ravel()[3:]
_FEWEST_SHARE, _FEWEST_ROWS = 0.02, 5  # in the lowest band and the highest


def by_band(rows: pd.DataFrame, interval_minutes: int | None) -> pd.DataFrame:
    """A row of scores for each band of observed values, and a last one for all.

    `rows` has `value`, `mean` and `covered`. With the interval of the counts, it adds the share
    within GEH 5.
    """
    edges = _edges(rows["value"].to_numpy(float))
    names = [f"{low:,.0f} to {high:,.0f}" for low, high in zip([0, *edges], edges, strict=False)]
    names.append(f"{edges[-1] if len(edges) else 0:,.0f} and more")
    bands = rows.groupby(np.searchsorted(edges, rows["value"], side="right"))
    groups = [*((names[band], each) for band, each in bands), ("all", rows)]
    found = [{"observed": name} | _scores(each, interval_minutes) for name, each in groups]
    return pd.DataFrame(found)


def _edges(values: Floats) -> Floats:
    ordered, fewest = np.sort(values), max(_FEWEST_ROWS, int(_FEWEST_SHARE * len(values)))
    below = np.searchsorted(ordered, _STEPS)
    edges: Floats = _STEPS[(below >= fewest) & (len(values) - below >= fewest)]
    return edges


def _scores(rows: pd.DataFrame, interval_minutes: int | None) -> dict[str, float]:
    mean, value = rows["mean"], rows["value"]
    found = {
        "rows": len(rows),
        "mean_observed": value.mean(),
        "mean_predicted": mean.mean(),
        "percent_rmse": percent_rmse(mean, value),
        "coverage": rows["covered"].mean(),
    }
    if interval_minutes:
        found["within_geh_5"] = (geh(mean, value, interval_minutes) < 5).mean()
    return found
