"""Gives each row of a table the attributes of its road, and lists the matches that are in doubt."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from coordinator.arrays import Bools, Ints
from coordinator.errors import InputError, some
from coordinator.plurals import agreeing, number_of
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.numbers import to_floats
from coordinator.tables.layout import Layout
from coordinator.tables.roads import corrections, matching
from coordinator.tables.roads.attributes import EDGE, ONEWAY, ROAD_CLASS, STREET
from coordinator.tables.roads.matching import FACING_METRES, REACH_METRES, SAME_NAME
from coordinator.tables.roads.network import Roads
from coordinator.tables.sheet import Sheet

LINE_BEARING = "\0bearing"  # of a count that is a line
_ODD, _ODD_FOR_ANOTHER_NAME = 5, 2.5  # standard deviations
_COMPASS = {"n": 0, "ne": 45, "e": 90, "se": 135, "s": 180, "sw": 225, "w": 270, "nw": 315}


@dataclass(frozen=True)
class Joined:
    """A table with its roads' attributes, and what the matching found out about its rows."""

    table: pd.DataFrame
    on_a_road: Bools
    doubtful: pd.DataFrame  # as `corrections` writes them
    opposites: Ints  # (pairs, 2): the first rows of two sites that count a road's two directions


def join(table: pd.DataFrame, roads: Roads, layout: Layout, kept: Collection[str] = ()) -> Joined:
    """Matches each site to a road, and adds that road's attributes to the site's rows.

    A column of the table's own with such a name gets the suffix _input, unless it is to be `kept`.
    """
    roads.need_classes()
    places, which = _places(table)
    near = matching.candidates(roads, places)
    near = near[(near["metres"] <= REACH_METRES) | (near["likeness"] >= SAME_NAME)]
    near = _on_named_edges(near, places, roads)
    options = matching.ranked(roads, near, places["value"].to_numpy(float))
    best = options.drop_duplicates("place").set_index("place").reindex(places.index)
    if best["road"].isna().all():
        raise InputError(
            f"no site lies within {REACH_METRES} m of a road in {roads.sheet.source}; "
            "check that both files show the same place"
        )
    is_misnamed = _is_misnamed(best, places)
    is_unsure = (best["chance"] < matching.SURE) | (best["oddness"] > _ODD)
    is_doubtful = (is_unsure | is_misnamed).to_numpy(bool, copy=True)
    is_off = best["road"].isna()
    have = agreeing(is_off.sum(), "has", "have")
    _tell(places, is_off, f"{have} no road within {REACH_METRES} m, and so no class")
    # Such as a lane that the map lacks, counted beside a main road.
    best.loc[
        is_misnamed & (best["oddness"] > _ODD_FOR_ANOTHER_NAME), ["road", "is_nearest_piece"]
    ] = np.nan, True
    guesses = best["road"].copy()
    # On the road, a model's site tells by its position alone which piece it counted.
    moved = best[best["is_nearest_piece"].eq(False)][["road", "lat", "lon"]]
    if layout.matches:
        chosen = corrections.read(layout.matches, places, roads)
        best.loc[chosen.index, "road"], is_doubtful[chosen.index] = chosen["road"], False
        moved = chosen[chosen["is_changed"]].dropna().combine_first(moved)
    _tell(places, is_doubtful, "may be on another road than the one matched")
    found = roads.attributes.reindex(best["road"].to_numpy()[which]).set_axis(table.index)
    found = found.fillna(dict.fromkeys((ROAD_CLASS, ONEWAY, STREET), ""))
    if STREET in found and STREET in table:
        found[STREET] = found[STREET].where(found[STREET] != "", table[STREET])
    found = found.drop(columns=[name for name in kept if name in table], errors="ignore")
    for name in set(found) & set(table):
        if not table[name].equals(found[name]):
            table = table.assign(**{_free_name(name, table): table[name]})
    position = moved[["lat", "lon"]].combine_first(places[["lat", "lon"]]).iloc[which]
    table = table.assign(**found, **position.set_axis(table.index))
    doubtful = corrections.listed(options[is_doubtful[options["place"]]], guesses, places, roads)
    on_a_road = best["road"].notna().to_numpy()[which]
    table = table.drop(columns=LINE_BEARING, errors="ignore")
    return Joined(table, on_a_road, doubtful, _opposites(places, best["road"], roads, which))


def site_labels(rows: pd.DataFrame) -> str:
    """The first few rows' sites for a message, by name or else by position."""
    if "sensor_id" in rows:
        return some(rows["sensor_id"], 3)
    return some(
        (f"{lat:.5f} {lon:.5f}" for lat, lon in zip(rows["lat"], rows["lon"], strict=True)), 3
    )


def _places(table: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """A row for each site, with all that tells of its road; and each row's site."""
    sheet = Sheet("the counts", table)
    street = sheet.find((f"{STREET}_input", *names.STREET, *names.DESCRIPTION))
    keys = [name for name in ("sensor_id", "lat", "lon") if name in table]
    apart = [street] if street and "sensor_id" not in table else []
    which = table.groupby(keys + apart, sort=False, dropna=False).ngroup().to_numpy()
    sheet = sheet.with_frame(table.iloc[np.unique(which, return_index=True)[1]])
    places = sheet.frame[keys].assign(name=sheet.text(street) if street else "")
    places["value"] = table["value"].groupby(which).mean().array if "value" in table else np.nan
    places[EDGE] = sheet.text(EDGE) if EDGE in table else ""
    places["bearing"] = _directions(sheet)
    places["is_directed"] = places["bearing"].notna()
    if LINE_BEARING in table:
        places["bearing"] = places["bearing"].fillna(sheet.frame[LINE_BEARING])
    return places.reset_index(drop=True), which


def _on_named_edges(near: pd.DataFrame, places: pd.DataFrame, roads: Roads) -> pd.DataFrame:
    """A count that names the edge of a road near it can be on no other."""
    if EDGE not in roads.sheet.frame:
        return near
    named = places[EDGE].to_numpy()[near["place"]]
    is_named = (named != "") & (named == roads.sheet.text(EDGE).to_numpy()[near["road"]])
    return near[is_named | ~near["place"].isin(near["place"][is_named])]


def _directions(sheet: Sheet) -> "pd.Series | float":
    """Degrees from north, from numbers or from such words as NB and Eastbound."""
    if not (column := sheet.find((*names.BEARING, *names.DIRECTION))):
        return np.nan
    text = sheet.text(column).str.lower()
    short = text.str.replace(r"[\W_]|bound|(?<=[nsew])(orth|outh|ast|est|/?b$)", "", regex=True)
    degrees = short.map(_COMPASS).astype(float)
    if names.without_units(column) in names.BEARING:  # a direction of 1 or 2 is no angle
        degrees = degrees.fillna(pd.Series(to_floats(text), text.index))
    return degrees


def _is_misnamed(best: pd.DataFrame, places: pd.DataFrame) -> "pd.Series":
    named = (places["name"] != "") & (best["street"].fillna("") != "")
    agrees = best["likeness"] >= SAME_NAME
    # A name that differs says something only in a file whose names mostly agree.
    return named & (best["likeness"] < SAME_NAME / 2) & (2 * agrees.sum() > named.sum())


def _opposites(places: pd.DataFrame, road: "pd.Series", roads: Roads, which: Ints) -> Ints:
    is_two_way = roads.text(ONEWAY)[road.fillna(0).astype(int)] != "yes"
    sites = places.assign(road=road, row=np.unique(which, return_index=True)[1])
    sites = sites[places["is_directed"] & road.notna() & is_two_way]
    x = roads.metres(sites[["lon", "lat"]].to_numpy())
    a, b = KDTree(x).query_pairs(FACING_METRES, output_type="ndarray").T
    on, bearing, row = (sites[name].to_numpy() for name in ("road", "bearing", "row"))
    facing = (on[a] == on[b]) & (np.cos(np.radians(bearing[a] - bearing[b])) < -0.7)
    pairs = pd.DataFrame({"a": row[a], "b": row[b], "metres": np.hypot(*(x[a] - x[b]).T)})[facing]
    taken: set[int] = set()
    found = []
    for pair in pairs.sort_values(["metres", "a", "b"])[["a", "b"]].to_numpy().tolist():
        if taken.isdisjoint(pair):
            taken.update(pair)
            found.append(pair)
    return np.array(found, int).reshape(-1, 2)


def _free_name(name: str, table: pd.DataFrame) -> str:
    while name in table:
        name += "_input"
    return name


def _tell(places: pd.DataFrame, which: "Bools | pd.Series", what: str) -> None:
    if which.any():
        log.warning(
            f"{which.sum():,} of {number_of(len(places), 'site')} {what} "
            f"({site_labels(places[which])})"
        )
