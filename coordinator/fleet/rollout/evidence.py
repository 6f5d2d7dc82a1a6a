"""The readings that a retraining learns from, and how two models compare on others."""

from collections.abc import Collection as Names
from itertools import accumulate

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import stdtr

from coordinator.arrays import Floats
from coordinator.fleet.readings.collection import Collection
from coordinator.fleet.store import Store
from coordinator.model.model import Model
from coordinator.model.time.series import site_names
from coordinator.tables.counts.collected import (
    AT_LEAST,
    AT_MOST,
    IMPLIED,
    RAW_SECONDS,
    RAW_START,
    RAW_VALUE,
    SOURCE,
    UNCONFIRMED,
)
from edge.units import DAY_MINUTES

MOST_READINGS = 5_000_000
_LONG_SHARE = 0.4  # of those, for whole histories, which teach the seasons
_MOST_BATCHES, _LEAST_BATCH = 10, 250_000
_FREEDOM = 4
_POISSON_NOISE = 0.5  # of a count's root


def for_training(store: Store, model: Model, now: int) -> pd.DataFrame:
    """Returns the fleet's readings as counts to train on.

    Beyond MOST_READINGS, those are every node's last weeks, and some nodes' whole history.
    """
    assert model.timing
    held: dict[str, int] = {}
    for board in store.boards.all():
        held[board.node] = held.get(board.node, 0) + store.ledger.count(board.id)
    starts, total = dict.fromkeys(held, 0), sum(held.values())
    if total > MOST_READINGS:
        slots = (1 - _LONG_SHARE) * MOST_READINGS / len(held)
        recent = now // 60 - max(int(slots * model.timing.interval_minutes), 14 * DAY_MINUTES)
        every = -(-total // int(_LONG_SHARE * MOST_READINGS))
        starts = {name: recent * bool(i % every) for i, name in enumerate(held)}
    # A few nodes at a time, as the whole table takes many times the memory of what is kept of it.
    batches: dict[int, dict[str, int]] = {}
    for name, before in zip(held, accumulate(held.values()), strict=True):
        batches.setdefault(before // max(total // _MOST_BATCHES, _LEAST_BATCH), {})[name] = starts[
            name
        ]
    tables = (Collection(store).since(each) for each in batches.values() or [starts])
    return pd.concat([_as_counts(each, model) for each in tables], ignore_index=True)


def after(store: Store, model: Model, nodes: Names[str], utc: int) -> pd.DataFrame:
    """Returns these nodes' readings from the UTC second `utc` on, as counts for the model."""
    return _as_counts(Collection(store).since(dict.fromkeys(nodes, utc // 60)), model)


def joined(model: Model, earlier: pd.DataFrame, collected: pd.DataFrame) -> pd.DataFrame:
    """Returns the user's `earlier` counts, and the `collected` readings that they lack."""
    if earlier.empty or "time" not in earlier:
        return collected
    by_position = "sensor_id" not in earlier

    def keys(table: pd.DataFrame) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([site_names(table, by_position), table["time"]])

    is_known = np.zeros(len(collected), bool)
    overlaps = (collected["time"] <= earlier["time"].max()).to_numpy()
    is_known[overlaps] = keys(collected[overlaps]).isin(keys(earlier))
    return pd.concat([earlier, collected[~is_known]], ignore_index=True)


def error_ratio(new: Model, old: Model, readings: pd.DataFrame) -> float:
    """Returns the new model's squared error divided by the old one's, on roots for counts.

    An implied value is the running release's own guess, and would favour it. So each model is
    scored by the likelihood of the bounds, under a Student's t around it, whose tails keep a broken
    sensor from deciding. Bounds tell less than values, and draw the ratio toward 1.
    """
    is_implied = (readings[SOURCE] == IMPLIED).to_numpy()
    # So each reading is a pair of bounds, even an exact one.
    half_step = 0.5 if old.quantity.is_count else 0.5 * 10.0**-old.quantity.decimals
    low, high = (
        np.where(is_implied, readings[bound], readings["value"]) + side * half_step
        for bound, side in ((AT_LEAST, -1), (AT_MOST, 1))
    )
    means = np.array([each.predict(readings)["mean"].to_numpy(float) for each in (new, old)])
    if old.quantity.is_count:
        low = np.where(low < 0, -np.inf, np.sqrt(np.abs(low)))
        high, means = np.sqrt(np.maximum(high, 0)), np.sqrt(np.maximum(means, 0))
    inside = ~np.isnan(means).any(0)
    least = _POISSON_NOISE / 2 if old.quantity.is_count else half_step
    ours, theirs = (_misfit((low - mean)[inside], (high - mean)[inside], least) for mean in means)
    return round(float(np.exp(2 * (ours - theirs) / max(inside.sum(), 1))), 3)


def _misfit(low: Floats, high: Floats, least: float) -> float:
    """Minus the log likelihood of these bounds on errors, at the best scale from `least` up."""
    is_above = low > 0  # mirrored, as the lower tail keeps its digits
    low, high = np.where(is_above, -high, low), np.where(is_above, -low, high)

    def cost(log_scale: float) -> float:
        scale = np.exp(log_scale)
        chances = stdtr(_FREEDOM, high / scale) - stdtr(_FREEDOM, low / scale)
        return float(-np.log(chances + 1e-300).sum())

    bounds = np.log(least), np.log(least + np.abs(high).max(initial=least))
    return float(minimize_scalar(cost, bounds=bounds, method="bounded").fun)


def _as_counts(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Without what is no fair sample, and with the columns that the model was trained with."""
    assert model.timing
    table = table[table["time"].notna() & (table[SOURCE] != UNCONFIRMED)]
    for name, is_number in model.covariate_kinds.items():
        column = table[name] if name in table else pd.Series(None, table.index, "str")
        table[name] = pd.to_numeric(column, errors="coerce") if is_number else column
    unused = [RAW_VALUE, RAW_START, RAW_SECONDS, *["sensor_id"] * model.timing.sites_by_position]
    return table.drop(columns=unused)
