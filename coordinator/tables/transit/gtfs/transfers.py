"""Where a feed lets riders walk between stations, and where it bars a change."""

from itertools import product

import numpy as np
import pandas as pd

from coordinator.tables.transit.gtfs.files import File
from coordinator.tables.transit.gtfs.stops import Stations

_NOT_POSSIBLE = 3


def read_rules(transfers: File, stations: Stations) -> pd.DataFrame:
    """Return the rows of transfers.txt that are about changing at stations in use."""
    kind = np.nan_to_num(transfers.numbers("transfer_type"))
    rules = pd.DataFrame(
        {"bars": kind == _NOT_POSSIBLE, "minutes": transfers.numbers("min_transfer_time") / 60}
    )
    for side in ("from", "to"):
        rules[f"{side}_stop"] = stop = stations.rows(transfers.text(f"{side}_stop_id"))
        rules[side] = np.where(stop < 0, -1, stations.of_stop[stop])
        rules[f"{side}_route"] = transfers.text(f"{side}_route_id")
    rules["is_general"] = (transfers.text("from_trip_id") == "") & (
        transfers.text("to_trip_id") == ""
    )
    return rules[(kind <= _NOT_POSSIBLE) & (rules[["from", "to"]] >= 0).all(axis=1)]


def walks_of(rules: pd.DataFrame, stations: Stations, hops: pd.DataFrame) -> pd.DataFrame:
    """Return the walks as from, to and minutes: those listed, and those between neighbours.

    Neighbours that a link joins get none. Minutes are NaN where the feed gives none.
    """
    between = rules[rules["from"] != rules["to"]]
    listed = between[~between["bars"]].groupby(["from", "to"], as_index=False)["minutes"].mean()
    near = stations.neighbours(bool(len(listed)))
    settled = pd.concat([between[["from", "to"]], hops[["from", "to"]].drop_duplicates()])
    near = near[~pd.MultiIndex.from_frame(near).isin(pd.MultiIndex.from_frame(settled))]
    return pd.concat([listed, near.assign(minutes=np.nan)]).sort_values(["from", "to"])


def barred_by(rules: pd.DataFrame, stations: Stations, hops: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs of links, before and after, between which nobody may change.

    At every pair of their platforms, the closest rule must bar it.
    """
    ends = hops[["link", "route", "from", "to", "from_stop", "to_stop"]].drop_duplicates()
    rows = []
    for (here, there), local in rules[rules["is_general"]].groupby(["from", "to"]):
        if not local["bars"].any():
            continue
        ranked = sorted(
            local.itertuples(),
            key=lambda rule: (
                bool(rule.from_route) + bool(rule.to_route),
                sum(int(stations.root[stop] != stop) for stop in (rule.from_stop, rule.to_stop)),
            ),
            reverse=True,
        )
        for one, other in product(
            ends[ends["to"] == here].itertuples(), ends[ends["from"] == there].itertuples()
        ):
            bars = (
                rule.bars
                for rule in ranked
                if rule.from_stop in (one.to_stop, stations.root[one.to_stop])
                and rule.to_stop in (other.from_stop, stations.root[other.from_stop])
                and rule.from_route in ("", one.route)
                and rule.to_route in ("", other.route)
            )
            rows.append((one.link, other.link, next(bars, False)))
    turns = pd.DataFrame(rows, columns=["before", "after", "bars"], dtype=int)
    always = turns.groupby(["before", "after"], as_index=False)["bars"].min()
    return always[always["bars"] == 1].drop(columns="bars")
