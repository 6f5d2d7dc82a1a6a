"""Which rows are held out: whole sites, and whole later days."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from coordinator.arrays import Bools, Ints
from coordinator.model.area import Area, metres
from coordinator.model.observations.grouping import group_rows
from coordinator.tables.counts.parts import site_keys

NEW_SITES, LATER_DAYS = "new sites", "later days"
LATER_DAYS_MOST = 14
_SAME_PLACE_METRES = 50


def site_groups(counts: pd.DataFrame) -> Ints:
    """A number for each row, shared by rows that must be held out together.

    Those are the rows of one sensor_id, or one position. With time, counters within 50 m go
    together too, as they watch two sides of one street.
    """
    area = Area.around(counts["lat"], counts["lon"])
    positions = area.positions(counts["lat"], counts["lon"])
    place = group_rows(positions)
    count = place.max() + 1
    pairs = [np.zeros((0, 2), int)]
    if "sensor_id" in counts:
        first = (
            pd.Series(place).groupby(counts["sensor_id"].to_numpy()).transform("first").to_numpy()
        )
        pairs.append(np.column_stack([place, first])[place != first])
    if "time" in counts:
        x = metres(positions[np.unique(place, return_index=True)[1]], area.centre)
        pairs.append(KDTree(x).query_pairs(_SAME_PLACE_METRES, output_type="ndarray"))
    a, b = np.concatenate(pairs).T
    links = sparse.coo_array((np.ones(len(a)), (a, b)), (count, count))
    groups: Ints = connected_components(links, directed=False)[1][place]
    return groups


def random_order(groups: Ints, seed: int) -> Ints:
    """For each row, its group's rank in a random order."""
    return np.random.default_rng(seed).permutation(groups.max() + 1)[groups]


def later_days(counts: pd.DataFrame) -> Bools:
    """Whether each row lies in the last quarter of its site's days, and in the last 14."""
    day = counts["time"].dt.normalize()
    by_site = day.groupby([counts[key] for key in site_keys(counts)])
    last = by_site.transform("max")
    days = (((last - by_site.transform("min")).dt.days + 3) // 4).clip(upper=LATER_DAYS_MOST)
    return np.asarray((last - day).dt.days < days)


def splits(counts: pd.DataFrame, folds: int) -> Iterator[tuple[str, Bools, Bools]]:
    """Yields the name of a case, a mask of the rows to train on, and one of those to ask.

    There is a split for each fold of new sites, and a last one of later days. That asks for no row
    if the counts have no time.
    """
    fold = random_order(site_groups(counts), 0) % folds
    later = later_days(counts) if "time" in counts else np.zeros(len(counts), bool)
    for turn in range(folds):
        held = fold == turn
        yield NEW_SITES, ~held & ~later, held & later if later.any() else held
    yield LATER_DAYS, ~later, later
