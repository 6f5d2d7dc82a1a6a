"""Which road each count is on: by distance, and by its street's name, its bearing and its size."""

import numpy as np
import pandas as pd

from coordinator.arrays import Floats
from coordinator.tables.roads.attributes import CLASS_RANKS, ONEWAY, ROAD_CLASS, STREET
from coordinator.tables.roads.network import Roads
from coordinator.tables.roads.street_names import StreetNames

REACH_METRES, NAMED_REACH_METRES = 25, 50
FACING_METRES = 40  # between the counts of a road's two directions
SAME_NAME = 0.7
SURE = 0.8
_USUAL_METRES = 6  # between a count and its road
# Each of these is a log of odds.
_FOR_THE_NAME, _FOR_LYING_ACROSS, _FOR_THE_WRONG_WAY = 8, -5, -2
_RANK_SITES = 3  # that a class's rank is worth, beside its own sites
_LEAST_SPREAD, _DEGREES_OF_FREEDOM = 0.35, 6


def candidates(roads: Roads, places: pd.DataFrame) -> pd.DataFrame:
    """`Roads.near` with each pair's `likeness` of names and its `merit`, a log of odds.

    `places` has lat and lon, and may have a `name`, a `bearing` and whether that `is_directed`.
    """
    near = roads.near(places["lat"].to_numpy(), places["lon"].to_numpy(), NAMED_REACH_METRES)
    near = near[roads.originals[near["road"]] == near["road"]]
    own = places.reindex(columns=["name", "bearing", "is_directed"]).iloc[near["place"]]
    streets = roads.text(STREET)
    pairs = list(zip(own["name"].to_numpy(object, na_value=""), streets[near["road"]], strict=True))
    spelling = StreetNames(streets)
    alike = {pair: spelling.likeness(*pair) for pair in set(pairs)}
    likeness = np.array([alike[pair] for pair in pairs])
    turn = np.radians(own["bearing"].to_numpy(float) - near["bearing"].to_numpy())
    is_one_way = (roads.text(ONEWAY)[near["road"]] == "yes") & own["is_directed"].eq(
        True
    ).to_numpy()
    merit = (
        -1.5 * np.log1p((near["metres"] / _USUAL_METRES) ** 2)
        + _FOR_THE_NAME * likeness**2
        + _FOR_LYING_ACROSS * np.nan_to_num(np.sin(turn) ** 2)
        + _FOR_THE_WRONG_WAY * (is_one_way & (np.cos(turn) < -0.5))
    )
    return near.assign(likeness=likeness, merit=merit)


def ranked(roads: Roads, near: pd.DataFrame, sizes: Floats) -> pd.DataFrame:
    """For each place its streets, the likeliest first, with their `chance` and `oddness`.

    `sizes` has each place's count, and `oddness` is how many standard deviations that lies from the
    usual for the road's class. Pieces of one street and class are no rivals: the best stands for
    all.
    """
    near = near.assign(
        kind=roads.text(ROAD_CLASS)[near["road"]], street=roads.text(STREET)[near["road"]]
    )
    near = near.sort_values(["place", "merit", "road"], ascending=[True, False, True])
    near["is_nearest_piece"] = near["metres"] <= near.groupby(["place", "kind", "street"])[
        "metres"
    ].transform("min")
    near = near.drop_duplicates(["place", "kind", "street"])
    near["oddness"] = _oddness(near, sizes)
    near["merit"] -= (
        (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(near["oddness"] ** 2 / _DEGREES_OF_FREEDOM)
    )
    near = near.sort_values(["place", "merit"], ascending=[True, False], kind="stable")
    return near.assign(chance=_chances(near))


def _chances(near: pd.DataFrame) -> "pd.Series":
    odds = np.exp(near["merit"] - near.groupby("place")["merit"].transform("max"))
    return odds / odds.groupby(near["place"]).transform("sum")


def _oddness(near: pd.DataFrame, sizes: Floats) -> Floats:
    """Standard deviations from the usual size for the class, among counts that are in no doubt."""
    if not len(near) or not np.nanmin(sizes, initial=0) >= 0:
        return np.zeros(len(near))
    size = pd.Series(np.log1p(sizes[near["place"]]), near.index)
    rank = near["kind"].map(CLASS_RANKS).astype(float)
    by_class = _chances(near).groupby([near["place"], near["kind"]]).transform("sum")
    sure = (by_class > 0.95) & ~near["place"].duplicated() & size.notna()
    if not sure.any():
        return np.zeros(len(near))
    by_rank = pd.Series(size[sure].mean(), near.index)
    if rank[sure].nunique() > 1:
        known = sure & rank.notna()
        by_rank = (rank * 0 + np.polyval(np.polyfit(rank[known], size[known], 1), rank)).fillna(
            by_rank
        )
    own = (size - by_rank)[sure].groupby(near["kind"]).agg(["sum", "size"])
    shift = near["kind"].map(own["sum"] / (own["size"] + _RANK_SITES)).astype(float).fillna(0)
    miss = size - by_rank - shift
    spread = max(1.48 * miss[sure].abs().median(), _LEAST_SPREAD)
    return np.nan_to_num((miss / spread).abs().to_numpy())
