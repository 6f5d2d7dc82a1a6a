"""The readings that a retraining learns from, and how two models compare on others."""

from collections.abc import Collection as Names

import numpy as np
import pandas as pd

from coordinator.fleet.collection import Collection
from coordinator.fleet.store import Store
from coordinator.model.model import Model
from coordinator.model.time.readings import site_names
from coordinator.tables.collected import SOURCE, UNCONFIRMED
from edge.units import DAY_MINUTES

MOST_READINGS = 10_000_000
_LONG_SHARE = 0.4  # of those, for whole histories, which teach the seasons


def for_training(store: Store, model: Model, now: int) -> pd.DataFrame:
    """All readings. Past the limit, every node's last weeks, and some nodes' whole history."""
    assert model.timing
    held: dict[str, int] = {}
    for board in store.boards.all():
        held[board.node] = held.get(board.node, 0) + store.ledger.count(board.id)
    starts = dict.fromkeys(held, 0)
    if sum(held.values()) > MOST_READINGS:
        slots = (1 - _LONG_SHARE) * MOST_READINGS / len(held)
        recent = now // 60 - max(int(slots * model.timing.interval_minutes), 14 * DAY_MINUTES)
        every = -(-sum(held.values()) // int(_LONG_SHARE * MOST_READINGS))
        starts = {name: recent * bool(i % every) for i, name in enumerate(held)}
    return _as_counts(Collection(store).since(starts), model)


def after(store: Store, model: Model, nodes: Names[str], utc: int) -> pd.DataFrame:
    """These nodes' readings since then."""
    return _as_counts(Collection(store).since(dict.fromkeys(nodes, utc // 60)), model)


def joined(model: Model, earlier: pd.DataFrame, collected: pd.DataFrame) -> pd.DataFrame:
    """A reading that the user's own counts hold too is taken from those."""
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
    """Of their squared errors, on roots for counts: the geometric mean over the nodes.

    So one broken sensor, or one motorway, does not decide. An implied reading counts at the value
    that the running release implied, which leans to that release.
    """

    def scale(values: "pd.Series") -> "pd.Series":
        return values.clip(lower=0) ** 0.5 if old.quantity.is_count else values

    value = scale(readings["value"].astype(float))
    ours, theirs = (
        ((scale(model.predict(readings)["mean"]) - value) ** 2).groupby(readings["node_id"]).mean()
        for model in (new, old)
    )
    return float(np.exp(np.log((ours + 1e-12) / (theirs + 1e-12)).mean()))


def _as_counts(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Without what is no fair sample, and with the columns that the model was trained with."""
    assert model.timing
    table = table[table["time"].notna() & (table[SOURCE] != UNCONFIRMED)]
    for name, is_number in model.covariate_kinds.items():
        column = table[name] if name in table else pd.Series(None, table.index, "str")
        table[name] = pd.to_numeric(column, errors="coerce") if is_number else column
    return table.drop(columns=["sensor_id"] * model.timing.sites_by_position)
