"""Of all the paths that a search finds, keeps the few that a rider would consider."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coordinator.arrays import Bools
from coordinator.transit.paths import Paths, change_minutes, codes_of

_MOST_PATHS = 6
_DETOUR_SHARE, _DETOUR_MINUTES = 0.3, 6  # how much longer than the best a path may be
_WAY = ["pair", "stations"]  # paths that agree in these differ only in lines and changes


def pruned(paths: Paths) -> Paths:
    """Return the sensible paths, sorted by pair and then by cost, with their twins counted."""
    cost = paths.cost
    best = pd.Series(cost).groupby(paths.pair).transform("min").to_numpy()
    least = paths.network.reach.least_detour_minutes
    near = np.flatnonzero(cost <= best + np.maximum(best * _DETOUR_SHARE + _DETOUR_MINUTES, least))
    paths = paths[near]
    table = _traits(paths).assign(cost=cost[near])
    table = table[~_have_loops(paths) | (cost == best)[near]].drop_duplicates("key")
    table = _first_few(_distinct(table.sort_values(["pair", "cost"], kind="stable"), paths))
    twins = table.groupby([*_WAY, "changes"])["cost"].transform("size")
    return replace(paths[table.index.to_numpy()], twins=twins.to_numpy())


def _traits(paths: Paths) -> pd.DataFrame:
    """A row for each path. `stations` and `lines` are sums, which are equal for the same ones."""
    network, boards = paths.network, paths.is_change.copy()
    boards[paths.starts[:-1]] = True
    return pd.DataFrame(
        {
            "pair": paths.pair,
            "key": paths.key,
            "changes": paths.changes,
            "stations": paths.total(codes_of(network)[1][network.end[paths.link]]),
            "lines": paths.total(boards * (network.line[paths.link] + 1.0) ** 3),
        }
    )


def _have_loops(paths: Paths) -> Bools:
    """Whether each path comes to some station twice."""
    size, every = len(paths.network.names), np.arange(len(paths))
    stations = np.r_[paths.network.end[paths.link], paths.pair // size]
    visits = np.sort(np.r_[paths.owner, every] * size + stations)
    return np.isin(every, visits[1:][np.diff(visits) == 0] // size)


def _distinct(table: pd.DataFrame, paths: Paths) -> pd.DataFrame:
    """Where lines share track, no one changes without need, and where they do hardly matters."""
    alike = table.groupby(_WAY)
    has_fewest = table["changes"] == alike["changes"].transform("min")
    if not paths.network.service:
        return table[has_fewest].drop_duplicates([*_WAY, "lines"])
    may_save_a_wait = table["cost"] < alike["cost"].transform("min") + change_minutes(paths.network)
    table = table[has_fewest | may_save_a_wait]
    # The place of a change decides which line is full, so the first and the last are kept too.
    place = paths.total(paths.is_change * (np.arange(len(paths.link)) - paths.starts[paths.owner]))
    places = table.assign(place=place[table.index]).groupby([*_WAY, "changes"])["place"]
    is_outermost = table.index.isin(np.r_[places.idxmin(), places.idxmax()])
    return table[~table.duplicated([*_WAY, "lines"]) | is_outermost]


def _first_few(table: pd.DataFrame) -> pd.DataFrame:
    """Other ways come before other lines along the same way, which get two more places."""
    is_variant = table.groupby(_WAY).cumcount() > 0
    ranked = table.assign(is_variant=is_variant).sort_values(["pair", "is_variant"], kind="stable")
    rank = ranked.groupby("pair").cumcount().reindex(table.index)
    return table[rank < _MOST_PATHS + 2 * is_variant]
